"""Lets one thread wait for the changes that others have begun. No change ever waits here."""

from collections.abc import Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager


class ChangesUnderway:
    def __init__(self) -> None:
        self._open: set[Future[None]] = set()

    def add(self, change: Future[None]) -> None:
        self._open.add(change)
        change.add_done_callback(self._open.discard)

    @contextmanager
    def change(self) -> Iterator[None]:
        self.add(done := Future[None]())
        try:
            yield
        finally:
            done.set_result(None)

    def begun(self) -> Collection[Future[None]]:
        return self._open.copy()

    def have_ended(self, seconds: float | None = None) -> bool:
        """Waits for those that have begun by now."""
        return not wait(self.begun(), seconds).not_done
