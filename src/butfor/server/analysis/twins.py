"""Find the model calls that another trace recorded too.

Each of the two traces decides alone, so the rule names the same duplicate from either side.
"""

from bisect import bisect_left
from collections.abc import Iterable

from butfor.server.analysis.duplicates import CLOCK_SLACK_NS, completed
from butfor.server.model.span import Span
from butfor.server.model.trace import Node

_MODEL_CALLS = ("llm", "embedding")
# How many twins before and after a call are tried, which keeps the work linear when an id repeats.
_NEIGHBOURS = 16


def mark_twins(nodes: list[Node], twins: Iterable[Span]) -> None:
    by_response: dict[str, list[Span]] = {}
    for twin in sorted(twins, key=lambda twin: (twin.start_ns, twin.trace_id, twin.span_id)):
        if twin.response_id and twin.kind in _MODEL_CALLS:
            by_response.setdefault(twin.response_id, []).append(twin)
    for node in nodes:
        candidates = by_response.get(node.span.response_id)
        if not candidates or node.duplicate_of or node.span.kind not in _MODEL_CALLS:
            continue
        nearest = bisect_left(candidates, node.span.start_ns, key=_start)
        for twin in candidates[max(nearest - _NEIGHBOURS, 0) : nearest + _NEIGHBOURS]:
            if _repeats(node.span, twin):
                node.duplicate_of = twin.ref
                break
            if _repeats(twin, node.span):
                node.span = completed(node.span, twin)


def _start(span: Span) -> int:
    return span.start_ns


def _duration(span: Span) -> int:
    return span.end_ns - span.start_ns


def _rank(span: Span) -> tuple[int, bool, str]:
    return _duration(span), bool(span.parent_id), span.trace_id


def _repeats(inner: Span, outer: Span) -> bool:
    """Local model servers, caches and mocks repeat ids, so the times and the counts must agree as well."""
    if inner.trace_id == outer.trace_id or _rank(inner) > _rank(outer):
        return False
    if inner.tokens and outer.tokens and inner.tokens.output != outer.tokens.output:
        return False
    if inner.service != outer.service:  # a gateway, which has a clock of its own
        return inner.start_ns < outer.end_ns and outer.start_ns < inner.end_ns
    if inner.emitter and inner.emitter == outer.emitter:
        return False
    if inner.start_ns < outer.start_ns - CLOCK_SLACK_NS or inner.end_ns > outer.end_ns + CLOCK_SLACK_NS:
        return False
    # A layer that lost the context starts a trace. Any other needs nearly the same times.
    return not inner.parent_id or _duration(inner) >= 0.9 * _duration(outer)
