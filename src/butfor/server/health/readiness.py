"""Whether senders should be sent here."""

import threading
import time
from contextlib import suppress

from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import write_durably
from butfor.server.store.stores import Stores

_TRIAL_BYTES = 2**20
_BETWEEN_TRIALS_SECONDS = 1.0


class Readiness:
    def __init__(self, stores: Stores) -> None:
        self.is_stopping = False
        self._stores = stores
        self._trying = threading.Lock()
        self._next_trial = 0.0

    def obstacle(self) -> str | None:
        """It never waits. An unready server gets no spans to show a recovery, so it tries the store."""
        writer = self._stores.writer
        if self.is_stopping:
            return "The server is stopping."
        try:
            writer.require_room()
        except StoreUnavailableError as error:
            return f"{error}."
        if not (failure := writer.error):
            return None
        if time.monotonic() >= self._next_trial and self._trying.acquire(blocking=False):
            threading.Thread(target=self._try_the_store, name="try the store", daemon=True).start()
        return f"{failure}."

    def _try_the_store(self) -> None:
        stores, path = self._stores, self._stores.folder.scratch / "trial"
        try:
            with suppress(OSError, StoreUnavailableError):
                write_durably(path, bytes(_TRIAL_BYTES), stores.folder.scratch)
                path.unlink()
                stores.engine.rows("SELECT received_ns FROM spans LIMIT 1", {})
                stores.writer.error = None
        finally:
            self._next_trial = time.monotonic() + _BETWEEN_TRIALS_SECONDS
            self._trying.release()
