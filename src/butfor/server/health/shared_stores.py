"""Whether this process can reach the three stores of its cluster. It finds out with no traffic."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import func, select

from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DiskUse
from butfor.server.store.stores import Stores

StoreName = Literal["PostgreSQL", "ClickHouse", "S3"]

BETWEEN_CHECKS_SECONDS = 2.0
PATIENCE_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class SharedStore:
    name: StoreName
    holds: str
    used_bytes: int | None  # None for a bucket, which would have to be listed whole
    free_bytes: int | None
    fault: str | None  # as the answering process finds


class StoreWatch:
    """A thread for each store, so that one that hangs is named and hides no other."""

    def __init__(self, name: StoreName, check: Callable[[], object], is_closing: threading.Event) -> None:
        self._name, self._check, self._is_closing = name, check, is_closing
        self._fault: str | None = None
        self._asked_at = math.inf
        self.answered_at = -math.inf  # when the last check that passed was begun
        threading.Thread(target=self._watch, name=f"watch {name}", daemon=True).start()

    def fault(self) -> str | None:
        if time.monotonic() > self._asked_at + PATIENCE_SECONDS:
            return f"{self._name} does not answer."
        return self._fault

    def _watch(self) -> None:
        while not self._is_closing.wait(BETWEEN_CHECKS_SECONDS):
            self._asked_at = time.monotonic()
            try:
                self._check()
                self._fault, self.answered_at = None, self._asked_at
            except StoreUnavailableError as error:
                self._fault = f"{error}."
            except Exception as error:  # which must not end the watch
                self._fault = f"{self._name} could not be checked ({type(error).__name__})."
            self._asked_at = math.inf


class SharedStores:
    def __init__(self, stores: Stores, is_closing: threading.Event) -> None:
        self._records = stores.records
        checks: dict[StoreName, Callable[[], object]] = {
            "PostgreSQL": stores.peers.catch_up,
            "ClickHouse": stores.engine.check,
            "S3": stores.blobs.check,
        }
        self._watches = {name: StoreWatch(name, check, is_closing) for name, check in checks.items()}

    def faults(self) -> dict[StoreName, str | None]:
        """It never waits."""
        return {name: watch.fault() for name, watch in self._watches.items()}

    def have_answered_since(self, moment: float) -> bool:
        return all(watch.answered_at > moment for watch in self._watches.values())

    def shown(self, spans: DiskUse) -> list[SharedStore]:
        with self._records.reading() as connection:
            of_records = connection.scalar(select(func.pg_database_size(func.current_database())))
        faults = self.faults()
        return [
            SharedStore("ClickHouse", "spans", spans.used_bytes, spans.free_bytes, faults["ClickHouse"]),
            SharedStore("PostgreSQL", "records", of_records, None, faults["PostgreSQL"]),
            SharedStore("S3", "large content", None, None, faults["S3"]),
        ]
