"""When a large trace that keeps growing is read again.

Its run is derived from all its spans, so doing that for each request would take quadratic time. It rests
for longer the larger it is, which keeps its share of the time constant.
"""

import time
from collections.abc import Mapping

LARGE_SPANS = 2_000
REST_SECONDS_A_SPAN = 0.0005  # about ten times what deriving takes


class LargeTraces:
    def __init__(self) -> None:
        self.owed: set[str] = set()  # those whose runs lack some of their rows
        self.owed_from_ns = 0  # the arrival of the first such row, at the earliest
        self._resting_until: dict[str, float] = {}

    def derived(self, spans_by_trace: Mapping[str, int]) -> None:
        now = time.monotonic()
        self._resting_until = {key: until for key, until in self._resting_until.items() if until > now} | {
            trace_id: now + spans * REST_SECONDS_A_SPAN
            for trace_id, spans in spans_by_trace.items()
            if spans >= LARGE_SPANS
        }

    def put_off(self, trace_ids: set[str]) -> set[str]:
        """Those that have to wait, and are owed from now on."""
        resting = set(filter(self._is_resting, trace_ids))
        self.owed |= resting
        return resting

    def due(self) -> set[str]:
        return {trace_id for trace_id in self.owed if not self._is_resting(trace_id)}

    def _is_resting(self, trace_id: str) -> bool:
        return self._resting_until.get(trace_id, 0) > time.monotonic()
