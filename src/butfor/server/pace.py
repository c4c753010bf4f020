"""The time that requests leave to jobs. Python runs one thread at a time, so they lose what a job takes."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

LULL_SECONDS = 0.05

_QUEUE_MEMORY = 0.1  # the weight of the latest export
_QUEUEING = 0.3  # of exports, when senders go as fast as the server lets them
_QUEUE_LULL_SECONDS = 0.5
_HEAVY_BYTES_A_SECOND = 200_000  # less than this the jobs get through in their shares
_RATE_SECONDS = 2.0

Demand = Literal["none", "requests", "queue"]


class Pace:
    """Only the event loop changes it."""

    def __init__(
        self, is_queueing: Callable[[], bool] = bool, accepted_bytes: Callable[[], int] = int
    ) -> None:
        self._is_queueing, self._accepted_bytes = is_queueing, accepted_bytes
        self._in_hand = {False: 0, True: 0}  # these two by whether they are exports
        self._ended_at = {False: -math.inf, True: -math.inf}
        self._queued = 0.0  # the share of the latest exports that found others waiting
        self._counted_at, self._counted_bytes, self._is_heavy = -math.inf, 0, False

    @contextmanager
    def serving(self, is_export: bool = False) -> Iterator[None]:
        """Around each request."""
        if is_export:
            self._note_export()
        self._in_hand[is_export] += 1
        try:
            yield
        finally:
            self._in_hand[is_export] -= 1
            self._ended_at[is_export] = time.monotonic()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Within a request, for as long as it only waits for another server."""
        self._in_hand[False] -= 1
        try:
            yield
        finally:
            self._in_hand[False] += 1

    def demand(self) -> Demand:
        """Heavy traffic always has a request in hand. It is given way to only once its senders queue."""
        if self._queued > _QUEUEING and self._has_had(True, _QUEUE_LULL_SECONDS):
            return "queue"
        if self._has_had(False, LULL_SECONDS) or (not self._is_heavy and self._has_had(True, LULL_SECONDS)):
            return "requests"
        return "none"

    def _has_had(self, is_export: bool, seconds: float) -> bool:
        return self._in_hand[is_export] > 0 or time.monotonic() - self._ended_at[is_export] < seconds

    def _note_export(self) -> None:
        self._queued += _QUEUE_MEMORY * (self._is_queueing() - self._queued)
        now, accepted = time.monotonic(), self._accepted_bytes()
        if (seconds := now - self._counted_at) >= _RATE_SECONDS:
            self._is_heavy = accepted - self._counted_bytes > seconds * _HEAVY_BYTES_A_SECOND
            self._counted_at, self._counted_bytes = now, accepted
