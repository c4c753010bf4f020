"""Lets one thread wait for the changes that others have begun. No change ever waits here."""

from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager


class ChangesUnderway:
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

    def have_ended(self, seconds: float | None = None) -> bool:
        """Waits for those that have begun by now."""
        return not wait(self._open.copy(), seconds).not_done
