"""Tasks with their content, reviews and observations: what an explanation starts from."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from itertools import count

from msgspec import json

from butfor.contract.attributes import ACTION_ID
from butfor.language.memos import forget_memos
from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.pricing import PriceBook
from butfor.server.investigation.recent_rows import RecentRows
from butfor.server.investigation.task_cache import CachedTask, TaskCache
from butfor.server.investigation.task_members import Members, Neighbourhood
from butfor.server.investigation.traces import Traces, contents_of, take_lost_context
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.task import Observation, Review, Task
from butfor.server.model.trace import Trace
from butfor.server.store.observations import call_tag
from butfor.server.store.runs import HAS_LOST_SPANS
from butfor.server.store.stores import Stores

_CHARACTERS_A_SPAN = 1000  # stands for what a span takes beside its texts
_readings = count(1)


class _Builder:
    """Builds tasks, and each trace once however many of them hold it."""

    def __init__(self, raws: dict[SpanRef, RawSpan], prices: PriceBook) -> None:
        self._raws = raws
        self._prices = prices
        self._built: dict[Hashable, tuple[Trace, dict[SpanRef, Content], int]] = {}

    def task(self, members: Members) -> Task:
        calls: dict[str, list[Span]] = defaultdict(list)
        for spans in members.values():
            for span in spans:
                if span.response_id:
                    calls[span.response_id].append(span)
        task = Task([], {}, reading=next(_readings))
        for trace_id, spans in members.items():
            own = dict.fromkeys(span.response_id for span in spans)
            twins = [twin for key in own for twin in calls.get(key, ()) if twin.trace_id != trace_id]
            trace, contents, size = self._trace(spans, twins)
            task.traces.append(trace)
            task.contents |= contents
            task.characters += size
        task.traces.sort(key=lambda trace: (trace.start_ns, trace.trace_id))
        return task

    def _trace(self, spans: list[Span], twins: list[Span]) -> tuple[Trace, dict[SpanRef, Content], int]:
        same = id(spans), tuple(map(id, twins))
        if same not in self._built:
            trace = assemble(spans, self._prices, twins)
            raws = [raw for span in spans if (raw := self._raws.get(span.ref))]
            size = sum(_CHARACTERS_A_SPAN + len(json.encode((raw.attributes, raw.events))) for raw in raws)
            self._built[same] = trace, contents_of(trace, spans, self._raws), size
        return self._built[same]


def _verdict(reviews: Sequence[Review | None]) -> Review | None:
    return "bad" if "bad" in reviews else "good" if "good" in reviews else None


class Tasks:
    def __init__(self, stores: Stores, traces: Traces) -> None:
        self._stores = stores
        self._traces = traces
        self.recent = RecentRows(stores.spans, stores.writer)
        self._cache = TaskCache(self.recent)

    def forget(self) -> None:
        """Empty all that is kept in memory of any project's tasks. Call it once stored rows are gone."""
        self._cache.forget()
        self.recent.forget()
        forget_memos()

    def of_traces(self, scope: Scope, trace_ids: Sequence[str], keep: bool = True) -> dict[str, Task]:
        """The task of each of the traces that is stored, with its review and its observations.

        Tasks hold content whatever the scope's rights: all readers must be given the same cause.
        """
        scope = scope.with_every_right()
        prices, through_ns = self._traces.price_book(scope), self._stores.writer.committed_through(scope)
        era = self._cache.era
        tasks = self._cache.unchanged(scope, prices, trace_ids, through_ns)
        if missing := [trace_id for trace_id in trace_ids if trace_id not in tasks]:
            entries = self._read(scope, missing, prices, through_ns)
            self._cache.keep(scope, prices, entries if keep else {}, era)
            tasks |= {trace_id: entry.task for trace_id, entry in entries.items()}
        own = {key: task.own_trace_ids for key, task in tasks.items()}
        reviews = self._stores.preferences.reviews(scope, {key for found in own.values() for key in found})
        return {
            trace_id: replace(tasks[trace_id], review=_verdict([reviews.get(key) for key in own[trace_id]]))
            for trace_id in trace_ids
            if trace_id in tasks and not self._traces.is_withdrawn(scope, trace_id)
        }

    def _read(
        self, scope: Scope, trace_ids: list[str], prices: PriceBook, through_ns: int
    ) -> dict[str, CachedTask]:
        around = Neighbourhood(self._stores.spans, scope)
        raws = around.begin_with(trace_ids)
        members = around.members_of_each(trace_ids)
        joined = {key for found in members.values() for key in found}.difference(trace_ids)
        raws |= self._stores.spans.raw_spans(scope, joined)
        builder = _Builder(raws, prices)
        first_with: dict[Hashable, str] = {}
        built_as: dict[str, str] = {}
        tasks = {}
        for trace_id, found in members.items():
            lends_to = around.served_by(trace_id)
            borrowed = {key for key, spans in found.items() if len(spans) < len(around.traces[key].spans)}
            same = trace_id if borrowed or lends_to else frozenset(found)
            built_as[trace_id] = first_with.setdefault(same, trace_id)
            if built_as[trace_id] == trace_id:
                tasks[trace_id] = replace(
                    builder.task(found),
                    borrowed_from=borrowed,
                    lends_to=lends_to,
                    is_cut=trace_id in around.cut,
                )
        self._note_thinned(scope, tasks.values())
        entries = {}
        # An observation that states no tenant is not among a tenant's rows, and may still be its own.
        observed = self._observations(scope, tasks) if around.may_be_observed or scope.tenant else {}
        for trace_id in tasks:
            observations = observed.get(trace_id, [])
            footprint = around.footprint(members[trace_id])
            footprint.ids.update(map(call_tag, members[trace_id]))
            size = tasks[trace_id].characters + len(json.encode([one.records for one in observations]))
            entries[trace_id] = CachedTask(
                replace(tasks[trace_id], observations=observations), size, footprint, through_ns
            )
        return {trace_id: entries[first] for trace_id, first in built_as.items()}

    def _note_thinned(self, scope: Scope, tasks: Collection[Task]) -> None:
        if not tasks or not self._stores.cursors.get(scope, HAS_LOST_SPANS):
            return
        traces = [trace for task in tasks for trace in task.traces]
        trace_ids, task_ids = {trace.trace_id for trace in traces}, {trace.task_id for trace in traces} - {""}
        lost = self._stores.dropped_runs.among(scope, trace_ids, task_ids)
        lost_traces, lost_tasks = (
            {run.trace_id: run for run in lost},
            {(run.tenant, run.task_id) for run in lost},
        )
        for trace in traces:
            if run := lost_traces.get(trace.trace_id):
                take_lost_context(trace, run)
        for task in tasks:
            task.is_thinned = any(
                trace.trace_id in lost_traces
                or (trace.task_id and (trace.tenant, trace.task_id) in lost_tasks)
                for trace in task.traces
            )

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


def _action_ids(task: Task) -> list[str]:
    spans = (node.span for trace in task.traces for node in trace.nodes)
    return sorted({span.details.get(ACTION_ID, "") for span in spans} - {""})
