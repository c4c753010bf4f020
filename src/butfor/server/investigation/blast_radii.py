"""From a source to the runs that used it and the writes that followed, a page at a time."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from cachetools import TTLCache

from butfor.server.analysis.blast.lineage import revision_name
from butfor.server.analysis.blast.uses import Use, description, trail, uses
from butfor.server.analysis.blast.values import values_of
from butfor.server.analysis.blast.writes import (
    Attempted,
    attempted_writes,
    following,
    unclassified_tools,
)
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.wording import counted
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.run_lists import RunLists, Selection
from butfor.server.investigation.source_lineage import SourceLineage, Spread, first_batch
from butfor.server.investigation.task_members import MAX_TASK_TRACES
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.without_content import blast_radius_without_content
from butfor.server.model.blast_radius import AffectedRun, BlastRadius, Source
from butfor.server.model.filter import AllOf, AnyTrace, Filter
from butfor.server.model.makeup import is_digest
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import moment
from butfor.server.store.sampled_out import SampledOut
from butfor.server.store.stores import Stores

_EXPORT_PAGE_RUNS = 200
_SPREADS_KEPT = 16
_SPREAD_KEPT_SECONDS = 600
_ASKED = "blast radius asked"  # later pages may reach a process that kept an earlier answer


@dataclass(frozen=True, slots=True)
class _Followed:
    uses: list[Use]
    first_uses: dict[str, Use]  # by trace id
    writes: list[Attempted]
    listed_under: dict[str, list[Attempted]]  # those that followed a use, by the trace of the first


def _affected(task: Task, use: Use, writes: Sequence[Attempted]) -> AffectedRun:
    trace = next(trace for trace in task.traces if trace.trace_id == use.trace_id)

    def stated(name: str) -> str | None:
        return next(filter(None, (getattr(other, name) for other in (trace, *task.traces))), None)

    return AffectedRun(
        trace_id=use.step.span.trace_id,
        span_id=use.step.span.span_id,
        used_at=moment(use.step.span.start_ns),
        used=use.name,
        workflow=trace.workflow,
        release=trace.release or None,
        tenant=use.tenant or stated("tenant"),
        task_id=stated("task_id"),
        user_id=stated("user_id"),
        keys={name: value for other in (*task.traces, trace) for name, value in other.keys.items()},
        writes=[attempted.write for attempted in writes if attempted.is_real],
        stopped_writes=sum(not attempted.is_real for attempted in writes),
    )


class _Examination:
    """Fills one page from the tasks of its runs."""

    def __init__(self, page: BlastRadius, spread: Spread, effects: ToolEffects, selected: Collection[str]):
        self._page = page
        self._spread = spread
        self._effects = effects
        self._selected = selected
        self._done: dict[frozenset[tuple[str, int]], _Followed] = {}

    def _followed(self, task: Task) -> _Followed:
        key = frozenset((trace.trace_id, len(trace.nodes)) for trace in task.traces)
        if key not in self._done:
            found = uses(task, self._spread.source, self._spread.lineage)
            found = [use for use in found if use.trace_id in self._selected]
            writes = attempted_writes(task, self._effects)
            listed_under: dict[str, list[Attempted]] = defaultdict(list)
            for use, attempted in following(task, found, writes):
                listed_under[use.trace_id].append(attempted)
            first_uses = {use.trace_id: use for use in reversed(found)}
            self._done[key] = _Followed(found, first_uses, writes, listed_under)
        return self._done[key]

    def add(self, trace_id: str, task: Task, served: Sequence[Task]) -> None:
        followed = self._followed(task)
        if first := followed.first_uses.get(trace_id):
            writes = self._of_worker(task, served) if served else followed.listed_under[trace_id]
            self._page.runs.append(_affected(task, first, writes))
            self._add_doubts(task, first, writes)

    def _of_worker(self, worker: Task, served: Sequence[Task]) -> list[Attempted]:
        """Only the tasks that a batch worker serves know what it wrote, and some of them list it already."""
        own, homes = self._followed(worker), list({id(f): f for f in map(self._followed, served)}.values())
        steps = {step.ref: step for step in graph_of(worker).steps}
        claimed = {one.step.ref for home in homes for listed in home.listed_under.values() for one in listed}
        unclaimed = {
            one.step.ref: replace(one, step=steps[one.step.ref])
            for followed in (own, *homes)
            for one in followed.writes
            if one.step.ref in steps and one.step.ref not in claimed
        }
        in_order = sorted(unclaimed.values(), key=lambda one: one.step.last_position)
        writes = [one for _, one in following(worker, own.uses, in_order)]
        writes += (one for home in homes for one in home.listed_under[worker.trace_id])
        return sorted({one.step.ref: one for one in writes}.values(), key=lambda one: one.write.at)

    def _add_doubts(self, task: Task, first: Use, writes: Sequence[Attempted]) -> None:
        page, source = self._page, self._spread.source
        page.notes += [
            f"{tool} was taken for a read, as nothing says what it does. Declare it if it writes."
            for tool in sorted(unclassified_tools(task, first, self._effects))
        ]
        if len(task.traces) >= MAX_TASK_TRACES:
            page.incomplete.append(f"Only {MAX_TASK_TRACES} traces of the task of {task.trace_id} were read.")
        is_followed = source.kind in ("memory", "document") and not self._spread.incomplete
        if is_followed and any(attempted.write.kind == "memory" for attempted in writes):
            page.incomplete += [
                f"The readers of {revision_name(write.key, write.revision)} are not listed, although it may "
                "hold a value from the source. Ask again from that revision."
                for write in self._spread.lineage.missed_in(trail(task, source))
            ]


def _checked(scope: Scope, source: Source) -> Source:
    if source.version and source.kind in ("document", "release"):
        raise BadQuestionError(f"A {source.kind} has no version. Its name alone says which it is.")
    if source.value and not values_of(source.value):
        raise BadQuestionError(
            "That value is too common to follow. Give an identifier, an amount or a phrase."
        )
    return replace(source, tenant=source.tenant or scope.tenant or None)


class BlastRadii:
    def __init__(self, stores: Stores, tasks: Tasks, index: RunIndex, lists: RunLists) -> None:
        self._stores = stores
        self._tasks = tasks
        self._index = index
        self._lists = lists
        self._lineage = SourceLineage(stores.source_uses, tasks)
        self._spreads: TTLCache[tuple[Scope, Source], Spread] = TTLCache(_SPREADS_KEPT, _SPREAD_KEPT_SECONDS)
        self._lock = threading.Lock()
        stores.peers.on_change(_ASKED, self.forget)

    def forget(self) -> None:
        with self._lock:
            self._spreads.clear()

    def page(
        self, scope: Scope, source: Source, selection: Selection, cursor: str | None, limit: int
    ) -> BlastRadius:
        source, chosen = _checked(scope, source), self._lists.filter(scope, selection)
        value = source.value and self._lists.as_stored(scope, source.value)
        source = replace(source, name=self._lists.as_stored(scope, source.name), value=value)
        after = cursor_position(cursor)
        index = self._index.makeups if is_digest(source.version or "") else self._index
        lag_seconds = index.catch_up(scope)
        spread = self._spread(scope, source, afresh=after is None)
        found, count = self._stores.source_uses.page(scope, spread.wanted, chosen, after, limit + 1)
        batch = first_batch(found[:limit])
        page = BlastRadius(
            source=spread.source,
            description=description(source),
            rewrites=sorted(spread.lineage.rewrites.values(), key=lambda rewrite: rewrite.written_at),
            runs=[],
            runs_left=count - len(batch),
            incomplete=list(spread.incomplete),
            notes=list(spread.notes),
            next_cursor=next_cursor([candidate.position for candidate in found], len(batch)),
        )
        page.sampled_out_runs = SampledOut(self._stores).using(scope, spread.wanted, chosen)
        if page.sampled_out_runs:
            page.incomplete.append(
                f"Sampling has dropped {counted(page.sampled_out_runs, 'run')} that may have used it. No "
                "write was known in any of them, but what they told their users can no longer be seen."
            )
        if lag_seconds and not page.next_cursor:
            page.incomplete.append(
                f"Spans that arrived in the last {lag_seconds:,.0f} s are not indexed yet."
            )
        self._examine(scope, page, spread, chosen, [candidate.trace_id for candidate in batch])
        page.incomplete, page.notes = list(dict.fromkeys(page.incomplete)), list(dict.fromkeys(page.notes))
        return page if scope.may("content") else blast_radius_without_content(page)

    def pages(self, scope: Scope, source: Source, selection: Selection) -> Iterator[BlastRadius]:
        page = self.page(scope, source, selection, None, _EXPORT_PAGE_RUNS)
        yield page
        while page.next_cursor:
            page = self.page(scope, source, selection, page.next_cursor, _EXPORT_PAGE_RUNS)
            yield page

    def _spread(self, scope: Scope, source: Source, *, afresh: bool) -> Spread:
        """The first page follows the rewrites, and the later ones go by what it found."""
        if afresh:
            self._stores.peers.announce(_ASKED)
        with self._lock:
            spread = None if afresh else self._spreads.get((scope, source))
        if spread is None:
            spread = self._lineage.spread(scope, source)
            with self._lock:
                self._spreads[scope, source] = spread
        return spread

    def _examine(
        self, scope: Scope, page: BlastRadius, spread: Spread, chosen: Filter, trace_ids: list[str]
    ) -> None:
        tasks = self._tasks.of_traces(scope, trace_ids)
        effects = ToolEffects(self._stores.preferences.tool_effects(scope))
        served = self._tasks.of_traces(
            scope, sorted({key for task in tasks.values() for key in task.lends_to})
        )
        involved = [*tasks.values(), *served.values()]
        selected = set(trace_ids)
        if others := {trace.trace_id for task in involved for trace in task.traces} - selected:
            among = AllOf((chosen, AnyTrace(tuple(others))))
            found, _ = self._stores.source_uses.page(scope, spread.wanted, among, None, len(others))
            selected |= {candidate.trace_id for candidate in found}
        examination = _Examination(page, spread, effects, selected)
        for trace_id in trace_ids:
            if task := tasks.get(trace_id):
                examination.add(
                    trace_id, task, [served[key] for key in sorted(task.lends_to & served.keys())]
                )
