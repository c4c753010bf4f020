"""Asks for the lookups that are due, makes them and reports. Each source has a thread of its own."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from butfor.reconcilers.configuration import Reconciler
from butfor.reconcilers.reading import Caller, failure
from butfor.reconcilers.records import Found
from butfor.reconcilers.work import Assignment, Claimed, Declaration, Reading

logger = logging.getLogger(__name__)

_REST_SECONDS = 0.5
_REST_AFTER_TROUBLE_SECONDS = 3
_BATCH_SECONDS = 3  # what is not begun by then is handed back, well before its lease ends
_STOP_SECONDS = 5


class Desk(Protocol):
    """The server, in this process or through its API."""

    def claim(self, declarations: Sequence[Declaration]) -> Claimed: ...

    def report(self, readings: Sequence[Reading]) -> None: ...


class SourceWorker:
    def __init__(self, desk: Desk, reconcilers: Sequence[Reconciler]) -> None:
        self._desk = desk
        self._reconcilers = {(one.declaration.target, one.declaration.name): one for one in reconcilers}
        self.source = reconcilers[0].source
        self._caller: Caller[Found] = Caller(self.source)
        self._failures: dict[tuple[str, str], str | None] = {}

    def work(self) -> bool:
        """One batch. Gives whether there may be more to do at once."""
        claimed = self._desk.claim([one.declaration for one in self._reconcilers.values()])
        waiting, until = claimed.assignments, time.monotonic() + _BATCH_SECONDS
        readings: list[Reading] = []
        while waiting and time.monotonic() < until:
            size = self.source.settings.concurrency
            readings += self._read(waiting[:size])
            waiting = waiting[size:]
        if readings := readings + [Reading(ticket=one.ticket) for one in waiting]:
            self._desk.report(readings)
        return claimed.more or bool(waiting)

    def _read(self, assignments: Sequence[Assignment]) -> list[Reading]:
        calls = [
            partial(self.source.read, self._reconcilers[one.target, one.name].lookup, one.values)
            for one in assignments
        ]
        return list(map(self._reading, assignments, self._caller.together(calls)))

    def _reading(self, assignment: Assignment, found: Found | BaseException) -> Reading:
        key = assignment.target, assignment.name
        if isinstance(found, Found):
            self._failures[key] = None
            return Reading(ticket=assignment.ticket, records=found.records, truncated=found.truncated)
        error = failure(self.source, found, assignment.values)
        if not self._failures.get(key):
            logger.warning("The reconciler of %s fails. %s", assignment.name, error)
        self._failures[key] = error
        return Reading(ticket=assignment.ticket, error=error)


class Workers:
    def __init__(self, desk: Desk, reconcilers: Sequence[Reconciler]) -> None:
        sources = dict.fromkeys(one.source for one in reconcilers)
        self._workers = [SourceWorker(desk, [r for r in reconcilers if r.source is s]) for s in sources]
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=(worker,), name="butfor-reconciler", daemon=True)
            for worker in self._workers
        ]

    def work_until_idle(self) -> None:
        for worker in self._workers:
            while worker.work():
                pass

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """A lookup that is cut off here is handed out again when its lease ends."""
        self._stopping.set()
        until = time.monotonic() + _STOP_SECONDS
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(max(until - time.monotonic(), 0))
        for worker in self._workers:
            worker.source.close()

    def _run(self, worker: SourceWorker) -> None:
        trouble, rest = "", 0.0
        while not self._stopping.wait(rest):
            try:
                trouble, rest = "", 0 if worker.work() else _REST_SECONDS
            except Exception as error:  # the server may be restarting
                if trouble != str(error) and not self._stopping.is_set():
                    logger.warning("Lookups in %s are waiting. %s", worker.source.name, error)
                trouble, rest = str(error), _REST_AFTER_TROUBLE_SECONDS
