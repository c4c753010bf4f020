"""The order of spans whose clocks may disagree: a link orders two spans before their times do."""

import heapq
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from butfor.contract import attributes
from butfor.server.model.span import Span


@dataclass(slots=True)
class _Clock:
    """The spans of one service in one trace, and how far its time is known to lag."""

    waiting: deque[int] = field(default_factory=deque)
    lag: int = 0


def _causes(spans: Sequence[Span]) -> list[list[int]]:
    """For each span, those that it links to, and the decision whose id it carries."""
    places = {span.ref: place for place, span in enumerate(spans)}
    decisions = {
        (span.details.get(attributes.ACTION_ID), span.details[attributes.DECISION_ID]): place
        for place, span in enumerate(spans)
        if span.details.get(attributes.ACTION_STAGE) == "authorize" and attributes.DECISION_ID in span.details
    }
    found = [[places[link] for link in span.links if link in places] for span in spans]
    for place, span in enumerate(spans if decisions else ()):
        key = span.details.get(attributes.ACTION_ID), span.details.get(attributes.DECISION_ID, "")
        if span.details.get(attributes.ACTION_STAGE) == "execute" and key in decisions:
            found[place].append(decisions[key])
    return found


def _starts(spans: Sequence[Span], parents: Sequence[int | None], causes: list[list[int]]) -> list[int]:
    """No span starts before its parent, nor before a cause that has the same clock."""
    starts: list[int] = []
    for place, span in enumerate(spans):
        near = (spans[cause] for cause in causes[place] if _clock_of(spans[cause]) == _clock_of(span))
        parent = parents[place]
        is_same_clock = parent is not None and _clock_of(spans[parent]) == _clock_of(span)
        floors = [starts[parent]] if parent is not None and is_same_clock else []
        starts.append(max([span.start_ns, *floors, *(cause.start_ns + 1 for cause in near)]))
    return starts


def _clock_of(span: Span) -> tuple[str, str]:
    return span.trace_id, span.service


def _by_one_clock(spans: Sequence[Span], parents: Sequence[int | None]) -> list[int]:
    starts: list[int] = []
    for span, parent in zip(spans, parents, strict=True):
        starts.append(span.start_ns if parent is None else max(span.start_ns, starts[parent]))
    return sorted(range(len(spans)), key=starts.__getitem__)


def causal_order(spans: Sequence[Span], parents: Sequence[int | None]) -> list[int]:
    """The places of the spans, earliest first. Each span stands after its parent in `spans`."""
    has_causes = any(span.links or attributes.DECISION_ID in span.details for span in spans)
    if not has_causes and len(set(map(_clock_of, spans))) == 1:
        return _by_one_clock(spans, parents)
    causes = _causes(spans)
    starts = _starts(spans, parents, causes)
    clocks: dict[tuple[str, str], _Clock] = defaultdict(_Clock)
    for place in sorted(range(len(spans)), key=starts.__getitem__):
        clocks[_clock_of(spans[place])].waiting.append(place)
    ready = sorted((starts[clock.waiting[0]], clock.waiting[0]) for clock in clocks.values())
    held: dict[int, list[int]] = defaultdict(list)  # by the span that they wait for
    times: dict[int, int] = {}

    while ready or held:
        is_cycle = not ready
        if is_cycle:
            awaited = next(iter(held))
            ready = sorted((starts[place], place) for place in held.pop(awaited))
        time, place = heapq.heappop(ready)
        span, parent = spans[place], parents[place]
        clock = clocks[_clock_of(span)]
        others = [cause for cause in causes[place] if _clock_of(spans[cause]) != _clock_of(span)]
        needed = (one for one in (parent, *others) if one is not None and one not in times)
        if not is_cycle and (first := next(needed, None)) is not None:
            held[first].append(place)
            continue
        # A span that seems to start before its cause has a slow clock. It is taken to follow its end.
        floors = [
            times[c] + max(1, spans[c].end_ns - spans[c].start_ns) for c in others if times.get(c, 0) > time
        ]
        floor = max([time, *floors, 0 if parent is None else times.get(parent, 0)])
        clock.lag = floor - starts[place]
        if floor > time and not is_cycle:
            heapq.heappush(ready, (floor, place))
            continue
        times[clock.waiting.popleft()] = floor
        for follower in [*held.pop(place, ()), *([clock.waiting[0]] if clock.waiting else [])]:
            heapq.heappush(ready, (starts[follower] + clocks[_clock_of(spans[follower])].lag, follower))
    return list(times)
