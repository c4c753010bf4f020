"""Tasks with their content, kept for a while because the same good runs are compared with many others."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from cachetools import LRUCache
from msgspec import json

from butfor.contract.attributes import ACTION_ID
from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.pricing import PriceBook
from butfor.server.investigation.task_members import Members, Neighbourhood
from butfor.server.investigation.traces import Traces, contents_of
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Observation, Review, Task
from butfor.server.store.stores import Stores

_CACHED_CHARACTERS = 12_000_000  # with what the analysis derives, each takes about twelve bytes
_CHARACTERS_A_SPAN = 1000  # stands for what a span takes beside its texts


def _size(members: Members, raws: dict[SpanRef, RawSpan]) -> int:
    found = [raw for spans in members.values() for span in spans if (raw := raws.get(span.ref))]
    return sum(_CHARACTERS_A_SPAN + len(json.encode((raw.attributes, raw.events))) for raw in found)


def _task(members: Members, raws: dict[SpanRef, RawSpan], prices: PriceBook) -> Task:
    calls = [span for spans in members.values() for span in spans if span.response_id]
    task = Task([], {})
    for trace_id, spans in members.items():
        trace = assemble(spans, prices, [span for span in calls if span.trace_id != trace_id])
        task.traces.append(trace)
        task.contents |= contents_of(trace, spans, raws)
    task.traces.sort(key=lambda trace: (trace.start_ns, trace.trace_id))
    return task


def _verdict(reviews: Sequence[Review | None]) -> Review | None:
    return "bad" if "bad" in reviews else "good" if "good" in reviews else None


class Tasks:
    def __init__(self, stores: Stores, traces: Traces) -> None:
        self._stores = stores
        self._traces = traces
        self._cache: LRUCache[Hashable, tuple[Task, int]] = LRUCache(
            _CACHED_CHARACTERS, lambda entry: entry[1]
        )
        self._lock = threading.Lock()

    def of_traces(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, Task]:
        """The task of each of the traces that is stored, with its review and its observations."""
        around = Neighbourhood(self._stores.spans, scope)
        around.explore(trace_ids)
        members = {trace_id: around.members(trace_id) for trace_id in trace_ids if trace_id in around.traces}
        tasks = self._with_content(scope, members, around)
        reviews = self._stores.preferences.reviews(
            scope, {key for found in members.values() for key in found}
        )
        observations = self._observations(scope, tasks)
        for trace_id, task in tasks.items():
            borrowed = {
                key for key, spans in members[trace_id].items() if len(spans) < len(around.traces[key].spans)
            }
            tasks[trace_id] = replace(
                task,
                review=_verdict([reviews.get(key) for key in members[trace_id].keys() - borrowed]),
                borrowed_from=borrowed,
                lends_to=around.served_by(trace_id),
                observations=observations[trace_id],
            )
        return tasks

    def _observations(self, scope: Scope, tasks: dict[str, Task]) -> dict[str, list[Observation]]:
        """Those of an action are found by its id, and those of a stock tool by the span of its first call."""
        action_ids = {trace_id: _action_ids(task) for trace_id, task in tasks.items()}
        all_action_ids = {action_id for found in action_ids.values() for action_id in found}
        traces = {trace.trace_id for task in tasks.values() for trace in task.traces}
        by_subject: dict[str | SpanRef, list[Observation]] = defaultdict(list)
        for observation in self._stores.observations.of_actions_and_calls(scope, all_action_ids, traces):
            by_subject[observation.calls[0] if observation.calls else observation.action_id].append(
                observation
            )
        observations = {}
        for trace_id, task in tasks.items():
            tenants = {"", *(trace.tenant for trace in task.traces)}
            of_actions = (o for action_id in action_ids[trace_id] for o in by_subject.get(action_id, ()))
            of_calls = (o for ref in task.contents for o in by_subject.get(ref, ())) if by_subject else ()
            observations[trace_id] = [*(o for o in of_actions if o.tenant in tenants), *of_calls]
        return observations

    def _with_content(
        self, scope: Scope, members: dict[str, Members], around: Neighbourhood
    ) -> dict[str, Task]:
        prices = self._traces.price_book(scope)
        keys = {trace_id: (scope, prices, _version(found, around)) for trace_id, found in members.items()}
        with self._lock:
            tasks = {key: entry[0] for key in keys.values() if (entry := self._cache.get(key))}
        missing = {key: members[trace_id] for trace_id, key in keys.items() if key not in tasks}
        raws = self._stores.spans.raw_spans(scope, {key for found in missing.values() for key in found})
        for key, found in missing.items():
            tasks[key] = _task(found, raws, prices)
            if (size := _size(found, raws)) <= _CACHED_CHARACTERS:
                with self._lock:
                    self._cache[key] = tasks[key], size
        return {trace_id: tasks[key] for trace_id, key in keys.items()}


def _action_ids(task: Task) -> list[str]:
    spans = (node.span for trace in task.traces for node in trace.nodes)
    return sorted({span.details.get(ACTION_ID, "") for span in spans} - {""})


def _version(members: Members, around: Neighbourhood) -> Hashable:
    return frozenset(
        (
            *(trace_id, around.traces[trace_id].last_received_ns),
            *(min(span.span_id for span in spans), len(spans), sum(bool(span.details) for span in spans)),
        )
        for trace_id, spans in members.items()
    )
