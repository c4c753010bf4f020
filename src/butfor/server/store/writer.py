"""Group commit: whatever arrives while one insert is on its way to disk goes into the next."""

import logging
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from prometheus_client import Histogram

from butfor.server.model.scope import Scope
from butfor.server.store.arrival_clock import ArrivalClock
from butfor.server.store.engine import Engine
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import ROWS, Peers
from butfor.server.store.rows import COLUMNS

logger = logging.getLogger(__name__)

_MAX_GROUP_BYTES = 48 * 2**20
_MAX_LINGER_SECONDS = 0.5
_GLANCE_SECONDS = 0.02
_COMMIT_SECONDS = Histogram(
    "butfor_commit_duration_seconds",
    "Of each insert of spans, with its fsync.",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
)


@dataclass(slots=True)
class _Batch:
    project: str
    rows: Sequence[bytes]
    done: Future[None] = field(default_factory=Future)


class SpanWriter:
    def __init__(self, engine: Engine, clock: ArrivalClock, peers: Peers, min_free_bytes: int) -> None:
        self._engine = engine
        self._clock = clock
        self._min_free_bytes = min_free_bytes
        self._waiting: queue.SimpleQueue[_Batch | None] = queue.SimpleQueue()
        self._underway = peers.underway(ROWS)
        self.expected = 0  # requests that are being prepared, as the receiver counts them
        self.error: str | None = None  # of the latest commit
        self._thread = threading.Thread(target=self._run, name="butfor-writer", daemon=True)
        self._thread.start()

    def write(self, scope: Scope, rows: Sequence[bytes]) -> Future[None]:
        """The future ends when the rows are durable and readable. Until their turn it can be cancelled."""
        batch = _Batch(scope.project, rows)
        self._underway.add(batch.done)
        self._waiting.put(batch)
        return batch.done

    def underway(self) -> AbstractContextManager[None]:
        """Around the making and writing of rows, so that `drain` can wait for them."""
        return self._underway.change()

    def drain(self) -> None:
        """Returns once all rows that were underway have been committed, or never will be."""
        self._underway.have_ended()
        self._underway.have_ended()  # a write can outlast the request that has given up on it
        self._clock.settle()

    def committed_through(self, scope: Scope) -> int:
        """No row of the project will ever again get this time of arrival or an earlier one."""
        return self._clock.committed_through(scope.project)

    def not_before(self, received_ns: int) -> None:
        """Before the first write. Erased rows no longer show which times were given."""
        self._clock.not_before(received_ns)

    def require_room(self) -> None:
        """The reserve lets merges, and so deletions, go on when the disk is otherwise full."""
        if (free := self._engine.free_bytes()) < self._min_free_bytes:
            raise StoreUnavailableError(
                f"The disk is full: {free >> 20} MiB are free, "
                f"and Butfor leaves {self._min_free_bytes >> 20} MiB unused"
            )

    def _run(self) -> None:
        while first := self._waiting.get():
            self._commit(
                [batch for batch in self._gather(first) if batch.done.set_running_or_notify_cancel()]
            )
            del first  # or its rows would stay in memory until the next request

    def _gather(self, first: _Batch) -> list[_Batch]:
        """Each insert has a fixed cost, and each part has to be merged, so fewer are much cheaper.

        Waiting ends when half the requests in hand have joined, which leaves the other half to be
        prepared during the insert. A lone request never waits.
        """
        group, size = [first], sum(map(len, first.rows))
        deadline = time.monotonic() + _MAX_LINGER_SECONDS
        while size < _MAX_GROUP_BYTES:
            is_worth_waiting = self.expected > len(group) and time.monotonic() < deadline
            try:
                batch = self._waiting.get(is_worth_waiting, _GLANCE_SECONDS)
            except queue.Empty:
                if is_worth_waiting:
                    continue
                break
            if batch is None:
                self._waiting.put(None)
                break
            group.append(batch)
            size += sum(map(len, batch.rows))
        return group

    def _commit(self, group: list[_Batch]) -> None:
        if not any(batch.rows for batch in group):
            for batch in group:
                batch.done.set_result(None)
            return
        rows: list[bytes] = []
        last_places = {}
        for batch in filter(lambda batch: batch.rows, group):
            rows += batch.rows
            last_places[batch.project] = len(rows) - 1
        try:
            with _COMMIT_SECONDS.time(), self._clock.turn(last_places) as turn:
                pieces: list[bytes] = []
                for received_ns, row in enumerate(rows, turn.first_ns):
                    pieces += (b"\n[%d," % received_ns, row)
                self._engine.insert("spans", COLUMNS, b"".join(pieces), turn.fence)
        except Exception as error:
            if self.error != str(error):
                logger.exception("Spans could not be stored.", extra={"event": "commit_failed"})
            self.error = failure = str(error)
            for batch in group:
                batch.done.set_exception(StoreUnavailableError(failure))
            return
        self.error = None
        for batch in group:
            batch.done.set_result(None)

    def close(self) -> None:
        """Commit what is waiting, then stop."""
        self._waiting.put(None)
        self._thread.join()
