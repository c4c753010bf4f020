import time


class Clock:
    """Runs at the speed of real time from `start_ns`, and can skip a wait instead of sitting through it."""

    def __init__(self, start_ns: int) -> None:
        self._offset_ns = start_ns - time.monotonic_ns()

    def now_ns(self) -> int:
        return time.monotonic_ns() + self._offset_ns

    def skip(self, seconds: float) -> None:
        self._offset_ns += int(seconds * 1e9)
