"""Jobs that work through each project in a thread of their own, and give way to requests."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from butfor.server.model.scope import Scope
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.records import Records

logger = logging.getLogger(__name__)

_REST_AFTER_FAILURE_SECONDS = 10.0
_LULL_SECONDS = 0.05
_REST_PER_QUIET_SECOND = 0.2
_LONGEST_REST_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    work: Callable[[Scope], Iterator[None]]  # in short pieces, with a yield after each
    share_while_busy: float = 0.05
    rest_seconds: float = 1.0
    urgent: Callable[[], Collection[str]] = tuple  # the projects that must not wait, however quiet they are


class Turns:
    """Whose turn it is for one job. The longer a project has been quiet, the less often it is looked at."""

    def __init__(self, stirred_at: Mapping[str, float]) -> None:
        self._stirred_at = stirred_at
        self._last_turn: dict[str, float] = {}

    def take(self, project_id: str, now: float) -> bool:
        last_turn = self._last_turn.get(project_id, -math.inf)
        quiet_seconds = last_turn - self._stirred_at[project_id]
        if now - last_turn < min(quiet_seconds * _REST_PER_QUIET_SECOND, _LONGEST_REST_SECONDS):
            return False
        self._last_turn[project_id] = now
        return True


class Background:
    """Python runs one thread at a time, so whatever a job takes, requests lose."""

    def __init__(self, records: Records, last_arrival: Callable[[Scope], int]) -> None:
        self._records, self._last_arrival = records, last_arrival
        self._arrival_seen: dict[str, int] = {}
        self._stirred_at: dict[str, float] = {}
        self._threads: list[threading.Thread] = []
        self._closing = threading.Event()
        self._requests = 0
        self._last_request_ended = 0.0

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Around each request, on the event loop."""
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self._last_request_ended = time.monotonic()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Within a request, for as long as it only waits for another server."""
        self._requests -= 1
        try:
            yield
        finally:
            self._requests += 1

    def stir(self, project_id: str) -> None:
        """Something has happened there that may give a job work."""
        self._stirred_at[project_id] = time.monotonic()

    def start(self, job: Job) -> None:
        self._threads.append(threading.Thread(target=self._run, args=(job,), name=job.name, daemon=True))
        self._threads[-1].start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def _run(self, job: Job) -> None:
        rest, turns = job.rest_seconds, Turns(self._stirred_at)
        while not self._closing.wait(rest):
            rest = _REST_AFTER_FAILURE_SECONDS
            try:
                for project_id in job.urgent():
                    self.stir(project_id)
                for project_id in self._records.project_ids():
                    self._notice_arrivals(project := Scope(project_id, "admin"))
                    if turns.take(project_id, time.monotonic()):
                        self._pace(project_id, job.work(project), job.share_while_busy)
                rest = job.rest_seconds
            except StoreUnavailableError as error:
                logger.warning("The job “%s” has to wait. %s.", job.name, error)
            except Exception:
                logger.exception("The job “%s” failed", job.name)

    def _notice_arrivals(self, project: Scope) -> None:
        if (arrival := self._last_arrival(project)) != self._arrival_seen.get(project.project):
            self.stir(project.project)
            self._arrival_seen[project.project] = arrival

    def _pace(self, project_id: str, pieces: Iterator[None], share: float) -> None:
        began = time.thread_time()
        for _ in pieces:
            self.stir(project_id)  # one job's results are another's work
            resume = time.monotonic() + (time.thread_time() - began) / share
            while self._is_busy() and time.monotonic() < resume and not self._closing.wait(_LULL_SECONDS):
                pass
            if self._closing.is_set():
                return
            began = time.thread_time()

    def _is_busy(self) -> bool:
        return self._requests > 0 or time.monotonic() - self._last_request_ended < _LULL_SECONDS
