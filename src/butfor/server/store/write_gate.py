"""Lets a snapshot hold back the engine's writes for a moment."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 1.0


class WriteGate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._writers = 0
        self._is_shut = False

    @contextmanager
    def passing(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_shut)
            self._writers += 1
        try:
            yield
        finally:
            with self._changed:
                self._writers -= 1
                self._changed.notify_all()

    @contextmanager
    def shut(self) -> Iterator[None]:
        """For one caller at a time. While a slow write lasts the gate opens again, so that ingest goes on."""
        with self._changed:
            self._is_shut = True
            while not self._changed.wait_for(lambda: not self._writers, _PATIENCE_SECONDS):
                self._open()
                self._changed.wait_for(lambda: not self._writers, _PATIENCE_SECONDS)
                self._is_shut = True
        try:
            yield
        finally:
            with self._changed:
                self._open()

    def _open(self) -> None:
        self._is_shut = False
        self._changed.notify_all()
