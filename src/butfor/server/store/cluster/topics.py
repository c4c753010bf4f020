"""A count of the changes to each table or topic, by which a process learns what it must forget."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from butfor.server.store.cluster.coordination import Coordination
from butfor.server.store.errors import StoreUnavailableError

COUNT_CHANGES = """
INSERT INTO cluster_topics SELECT unnest(%s::text[]), 1
ON CONFLICT (name) DO UPDATE SET changes = cluster_topics.changes + 1 RETURNING changes
"""

_PATIENCE_SECONDS = 5


@dataclass(slots=True)
class _Listener:
    topic: str
    notice: Callable[[], object]
    noticed: int


class Topics:
    def __init__(self, coordination: Coordination) -> None:
        self._coordination = coordination
        self._listeners: list[_Listener] = []
        self._catching_up = threading.RLock()
        self._current_as_of = time.monotonic()
        self.counts = self._at_start = self._read()  # all of which have been noticed
        self._announced: dict[str, int] = {}

    def _read(self) -> dict[str, int]:
        return dict(self._coordination.rows("SELECT name, changes FROM cluster_topics"))

    def listen(self, topic: str, notice: Callable[[], object]) -> None:
        """Counting from the start covers a change between the filling of a cache and this call."""
        self._listeners.append(_Listener(topic, notice, self._at_start.get(topic, 0)))

    def announce(self, topic: str) -> int:
        ((count,),) = self._coordination.rows(COUNT_CHANGES, [topic])
        self._announced[topic] = count
        return int(count)

    def version(self, topic: str) -> int:
        return max(self.counts.get(topic, 0), self._announced.get(topic, 0))

    def catch_up(self) -> None:
        """Those who wait meanwhile share the next reading."""
        asked_at = time.monotonic()
        if not self._catching_up.acquire(timeout=_PATIENCE_SECONDS):
            raise StoreUnavailableError("The record store does not answer")
        try:
            if self._current_as_of <= asked_at:
                began_at, counts = time.monotonic(), self._read()
                for listener in self._listeners:
                    if listener.noticed != (count := counts.get(listener.topic, 0)):
                        listener.notice()
                        listener.noticed = count
                self.counts, self._current_as_of = counts, began_at
        finally:
            self._catching_up.release()
