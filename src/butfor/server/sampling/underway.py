"""The requests that may be attaching something to a run, such as a review, a score or a case."""

from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager


class ChangesUnderway:
    """No request waits here. One that begins after a run was withdrawn no longer finds it."""

    def __init__(self) -> None:
        self._open: set[Future[None]] = set()

    @contextmanager
    def change(self) -> Iterator[None]:
        done: Future[None] = Future()
        self._open.add(done)
        try:
            yield
        finally:
            self._open.discard(done)
            done.set_result(None)

    def have_ended(self, seconds: float) -> bool:
        """Waits for those that have begun by now."""
        return not wait(self._open.copy(), seconds).not_done
