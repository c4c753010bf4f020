"""Jobs that work through each project in a thread of their own, and give way to requests."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from butfor.server.model.scope import Scope
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.records import Records

logger = logging.getLogger(__name__)

# A job does its work in short pieces, and yields after each.
Job = Callable[[Scope], Iterator[None]]

_REST_SECONDS = 1.0
_REST_AFTER_FAILURE_SECONDS = 10.0
_LULL_SECONDS = 0.05
_SHARE_WHILE_BUSY = 0.05


class Background:
    """Python runs one thread at a time, so whatever a job takes, requests lose."""

    def __init__(self, records: Records) -> None:
        self._records = records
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

    def start(self, name: str, job: Job, share_while_busy: float = _SHARE_WHILE_BUSY) -> None:
        arguments = (name, job, share_while_busy)
        self._threads.append(threading.Thread(target=self._run, args=arguments, name=name, daemon=True))
        self._threads[-1].start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def _run(self, name: str, job: Job, share: float) -> None:
        rest = _REST_SECONDS
        while not self._closing.wait(rest):
            rest = _REST_AFTER_FAILURE_SECONDS
            try:
                for project_id in self._records.project_ids():
                    self._pace(job(Scope(project_id, "admin")), share)
                rest = _REST_SECONDS
            except StoreUnavailableError as error:
                logger.warning("The job “%s” has to wait. %s.", name, error)
            except Exception:
                logger.exception("The job “%s” failed", name)

    def _pace(self, pieces: Iterator[None], share: float) -> None:
        began = time.thread_time()
        for _ in pieces:
            resume = time.monotonic() + (time.thread_time() - began) / share
            while self._is_busy() and time.monotonic() < resume and not self._closing.wait(_LULL_SECONDS):
                pass
            if self._closing.is_set():
                return
            began = time.thread_time()

    def _is_busy(self) -> bool:
        return self._requests > 0 or time.monotonic() - self._last_request_ended < _LULL_SECONDS
