"""Finds the spans of other traces that may have recorded the same model call, by the id of its response."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store.spans import SpanStore, StoredTrace

MAX_TWINS = 16  # a response id on more spans than this is a constant, as from a mock, and names no call

_SPARE_ROWS = 100  # for spans that were sent again
_MOST_ROWS = 20_000
_MOST_SEARCHES = 4


@dataclass(frozen=True, slots=True)
class Twins:
    by_trace: dict[str, list[Span]]
    constants: set[str]  # response ids


def find_twins(store: SpanStore, scope: Scope, stored: Mapping[str, StoredTrace]) -> Twins:
    own: dict[str, list[Span]] = defaultdict(list)
    for trace in stored.values():
        for span in trace.spans:
            if span.response_id:
                own[span.response_id].append(span)
    calls = {key: spans for key, spans in own.items() if len(spans) <= MAX_TWINS}
    for _ in range(_MOST_SEARCHES):  # the rows of a constant may have taken the places of the others
        calls, sought = {key: list(own[key]) for key in calls}, len(calls)
        limit = min(sought * (MAX_TWINS + 1) + _SPARE_ROWS, _MOST_ROWS)
        for span in store.with_responses(scope, list(calls), stored.keys(), limit):
            calls.get(span.response_id, []).append(span)
        calls = {key: spans for key, spans in calls.items() if len(spans) <= MAX_TWINS}
        if len(calls) == sought:
            break
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for spans in (spans for spans in calls.values() if len(spans) > 1):
        for trace_id in {span.trace_id for span in spans} & stored.keys():
            by_trace[trace_id] += [span for span in spans if span.trace_id != trace_id]
    return Twins(by_trace, own.keys() - calls.keys())
