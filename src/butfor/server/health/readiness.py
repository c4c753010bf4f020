"""Whether requests should be sent here."""

import threading
import time
from contextlib import suppress

from butfor.server.health.shared_stores import SharedStores
from butfor.server.parts import Parts
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DataFolder, write_durably

_TRIAL_BYTES = 2**20
_BETWEEN_TRIALS_SECONDS = 1.0


class Readiness:
    def __init__(self, parts: Parts, shared: SharedStores | None) -> None:
        self.is_stopping = False
        self._stores, self._shared = parts.stores, shared
        self._takes_spans = "ingest" in parts.settings.roles
        self._trying = threading.Lock()
        self._next_trial = 0.0
        self._failed_at: float | None = None

    def obstacle(self) -> str | None:
        """It never waits. An unready server gets no spans to show a recovery, so it tries the store."""
        writer = self._stores.writer
        if self.is_stopping:
            return "The server is stopping."
        if self._shared and (fault := next(filter(None, self._shared.faults().values()), None)):
            return fault
        if not self._takes_spans:  # a full disk can be read, and emptied
            return None
        try:
            writer.require_room()
        except StoreUnavailableError as error:
            return f"{error}."
        if writer.error and self._shared:
            self._trust_the_checks(self._shared)
        if not (failure := writer.error):
            self._failed_at = None
            return None
        folder = self._stores.folder
        if folder and time.monotonic() >= self._next_trial and self._trying.acquire(blocking=False):
            threading.Thread(
                target=self._try_the_store, args=(folder,), name="try the store", daemon=True
            ).start()
        return f"{failure}."

    def _trust_the_checks(self, shared: SharedStores) -> None:
        self._failed_at = failed_at = self._failed_at or time.monotonic()
        if shared.have_answered_since(failed_at):
            self._stores.writer.error = None

    def _try_the_store(self, folder: DataFolder) -> None:
        stores, path = self._stores, folder.scratch / "trial"
        try:
            with suppress(OSError, StoreUnavailableError):
                write_durably(path, bytes(_TRIAL_BYTES), folder.scratch)
                path.unlink()
                stores.engine.rows("SELECT received_ns FROM spans LIMIT 1", {})
                stores.writer.error = None
        finally:
            self._next_trial = time.monotonic() + _BETWEEN_TRIALS_SECONDS
            self._trying.release()
