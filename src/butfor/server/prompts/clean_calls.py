"""Under heavy traffic the monitor follows the explanations, and reads no call again that was clean there."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from butfor.server.investigation.readings import Reading
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.time import SECOND
from butfor.server.prompts import signs

_MOST_CALLS = 100_000
_PATIENCE_NS = 600 * SECOND
_HEAVY_FOR_SECONDS = 30


class CleanCalls:
    def __init__(self) -> None:
        # By project, trace id and span id: the arrival through which the call's rows were read.
        self._read_through: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        self._offered_at: dict[str, float] = {}

    def horizon(self, project: Scope, explained_ns: int) -> float:
        """The arrival beyond which it pays to wait."""
        is_heavy = time.monotonic() < self._offered_at.get(project.project, -math.inf) + _HEAVY_FOR_SECONDS
        return max(explained_ns, time.time_ns() - _PATIENCE_NS) if is_heavy else math.inf

    def take(self, project: Scope, reading: Reading, monitored_ns: int) -> Iterator[None]:
        if reading.arrived_ns > time.time_ns() - _PATIENCE_NS:
            self._offered_at[project.project] = time.monotonic()
        known = self._read_through[project.project]
        if reading.arrived_ns <= monitored_ns or len(known) > _MOST_CALLS:
            return
        for trace, contents in reading.plain_traces():
            for span in (node.span for node in trace.nodes if node.span.kind == "llm"):
                with suppress(Exception):  # the monitor then reads it, and says what went wrong
                    if (passages := signs.passages_of(contents[span.ref])) and not any(
                        signs.suspects(passages)
                    ):
                        known[span.trace_id, span.span_id] = reading.through_ns
            yield

    def doubtful(self, project: Scope, spans: Iterable[Span], through_ns: int) -> list[Span]:
        """Those not known to be clean with all their rows through that arrival. Each is asked about once."""
        known = self._read_through[project.project]
        return [span for span in spans if known.pop((span.trace_id, span.span_id), 0) < through_ns]

    def let_go(self, project: Scope, monitored_ns: int) -> None:
        """Of calls that the monitor had passed before they were taken."""
        known = self._read_through[project.project]
        for key in [key for key, through_ns in known.copy().items() if through_ns <= monitored_ns]:
            known.pop(key, None)
