"""Explains every task in the background once it has settled, and again when late evidence comes."""

import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from typing import Any

from sqlalchemy import Row, select, tuple_

from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.judging import MANY_TASKS, Judging
from butfor.server.investigation.readings import Reading
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.step_sizes import StepSizes, size_of
from butfor.server.investigation.stretches import Stretches
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store import tables
from butfor.server.store.alterations import Alterations
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores
from butfor.server.store.upserts import insert
from butfor.server.store.verdicts import VerdictRow

_DERIVED_AS = "verdicts.derived_as"  # the version of what a row holds; an older one has all explained again
_VERSION = 2
_REMOVALS, _WRITES = "verdicts removed in ", "verdicts of "  # topics

_STEP_ROWS = 2_000
_HELP_AFTER_NS = 3 * SECOND
_AMPLE_BASELINES = 10
_MAX_SECOND_LOOKS = 200
_SECOND_LOOKS_REST_SECONDS = 60


class VerdictIndex:
    def __init__(
        self, stores: Stores, tasks: Tasks, explanations: Explanations, runs: RunIndex, settle_seconds: float
    ) -> None:
        self._stores = stores
        self._tasks = tasks
        self._explanations = explanations
        self._runs = runs
        self._settle_ns = int(settle_seconds * SECOND)
        self._peers = stores.peers
        self._alterations = Alterations(stores.engine)
        self._stretches, self._steps = Stretches(stores), StepSizes(_STEP_ROWS, 2 * _STEP_ROWS)
        self.takers: list[Callable[[Scope, Reading], Iterator[None]]] = [runs.makeups.take]
        self._all_ample_until: dict[tuple[str, str], float] = {}  # by project and workflow
        self._gaps: dict[str, range] = {}  # by project, times of arrival that no row has

    def lag_seconds(self, scope: Scope) -> float:
        """The age of the oldest evidence that no explanation has taken in yet."""
        waiting = [row.reopened_ns for row in self._reopened(scope, 1)]
        position = self.explained_through(scope)
        if position < self._stores.writer.committed_through(scope):
            backlog = self._stores.spans.backlog(scope, position)
            waiting += [backlog.oldest_ns] if backlog.rows else []
        return max((time.time_ns() - min(waiting)) / SECOND, 0.001) if waiting else 0

    def explained_through(self, scope: Scope) -> int:
        """A time of arrival."""
        return self._stretches.done_through(scope)

    def redo(self, scope: Scope) -> None:
        """Explain all the project's tasks again, as after a change in which tools write."""
        self._stretches.begin_anew(scope)

    def review_changed(self, scope: Scope, trace_id: str) -> None:
        self._reopen(scope, [trace_id])
        self._stores.signals.note(scope, [trace_id])

    def explain_again(self, project: Scope, trace_ids: Collection[str]) -> None:
        self._reopen(project, trace_ids)

    def version(self, scope: Scope) -> int:
        """Changes whenever verdicts of the project have been written."""
        return self._peers.version(_WRITES + scope.project)

    def catch_up_signals(self, scope: Scope) -> None:
        self._runs.catch_up_signals(scope)

    def replace(self, project: Scope, trace_ids: Collection[str], remaining: Collection[str]) -> None:
        """After rows of these traces were removed or changed, and the caches emptied."""
        with self._lock(project):
            self._peers.announce(_REMOVALS + project.project)
        self._alterations.delete_derived(project, "verdicts", trace_ids)
        self._reopen(project, remaining)

    def _lock(self, scope: Scope) -> Lock:
        return self._peers.lock(f"verdicts of {scope.project}")

    def _reopened(self, scope: Scope, limit: int) -> Sequence[Row[Any, Any]]:
        table = tables.reopened_traces
        if not self._stores.records.has_rows(scope, table):
            return []
        ours = select(table.c.trace_id, table.c.reopened_ns).where(table.c.project == scope.project)
        with self._stores.records.reading() as connection:
            return connection.execute(ours.order_by(table.c.reopened_ns).limit(limit)).all()

    def _reopen(self, scope: Scope, trace_ids: Collection[str]) -> None:
        table, now = tables.reopened_traces, time.time_ns()
        rows = [
            {"project": scope.project, "trace_id": trace_id, "reopened_ns": now} for trace_id in trace_ids
        ]
        statement = insert(table)
        later = {"reopened_ns": statement.excluded.reopened_ns}
        if rows:
            with self._stores.records.writing() as connection:
                connection.execute(
                    statement.on_conflict_do_update(index_elements=table.primary_key, set_=later), rows
                )

    def work(self, project: Scope) -> Iterator[None]:
        """Every worker may be at it at once. One sees to the project, and the others help when it is late."""
        return self._work(project, self._peers.is_mine(f"explanations of {project.project}"))

    def explain_all(self, sandbox: Scope) -> None:
        """Here and now, in a project that the jobs pass over."""
        for _ in self._work(sandbox, is_mine=True):
            pass

    def _work(self, project: Scope, is_mine: bool) -> Iterator[None]:
        if self._stores.cursors.get(project, _DERIVED_AS) < _VERSION:
            if not is_mine:
                return
            self.redo(project)
            self._stores.cursors.set(project, _DERIVED_AS, _VERSION)
        through_ns = min(self._runs.indexed_through(project), time.time_ns() - self._settle_ns)
        if not is_mine and through_ns - self._stretches.handed_out_through(project) < _HELP_AFTER_NS:
            return
        has_more = True
        while has_more:
            if is_mine:
                yield from self._explain_reopened(project)
            has_more = yield from self._explain_stretch(project, through_ns)

    def _explain_reopened(self, project: Scope) -> Iterator[None]:
        records, table = self._stores.records, tables.reopened_traces
        while reopened := self._reopened(project, _MAX_SECOND_LOOKS):
            self._runs.catch_up(project)
            yield from self._explain(project, [row.trace_id for row in reopened])
            # One that was reopened again meanwhile has another time, and stays.
            same = tuple_(table.c.trace_id, table.c.reopened_ns).in_(list(map(tuple, reopened)))
            records.delete(project, table, same)

    def _explain_stretch(self, project: Scope, through_ns: int) -> Generator[None, None, bool]:
        gap = self._gaps.get(project.project, range(0))
        if self.explained_through(project) in gap and through_ns in gap:
            return False
        with self._stretches.next(project, through_ns, self._steps.rows(project)) as arrivals:
            if arrivals and not arrivals.trace_ids:
                self._note_gap(project, arrivals.through_ns)
            elif arrivals:
                # A trace that has later rows comes up again with those.
                growing = self._stores.spans.received_since(project, arrivals.trace_ids, arrivals.through_ns)
                yield from self._explain(
                    project, set(arrivals.trace_ids) - growing, arrived_ns=arrivals.through_ns
                )
        return arrivals is not None

    def _note_gap(self, project: Scope, after_ns: int) -> None:
        """Else each turn would look in vain until the next row has settled."""
        if after_ns < (committed_ns := self._stores.writer.committed_through(project)):
            backlog = self._stores.spans.backlog(project, after_ns)
            next_ns = min(backlog.oldest_ns, committed_ns) if backlog.rows else committed_ns
            self._gaps[project.project] = range(after_ns, next_ns)

    def _explain(
        self, project: Scope, trace_ids: Collection[str], second_look: bool = False, arrived_ns: int = 0
    ) -> Iterator[None]:
        while True:
            began_ns = self._peers.now_ns()
            self._peers.catch_up()
            removals, writes = self._peers.version(_REMOVALS + project.project), self.version(project)
            forgettings = self._runs.makeups.forgettings(project)
            through_ns = self._stores.writer.committed_through(project)
            wanted = list(set(trace_ids) - self._runs.only_copies(project, trace_ids))
            judging = Judging(self._stores, self._tasks, self._explanations, project, wanted)
            yield from judging.pieces()
            with self._lock(project):
                if removals == self._peers.version(_REMOVALS + project.project):  # else rows may be gone
                    self._put(project, judging.rows, began_ns if writes != self.version(project) else None)
                    break
        tasks = judging.tasks.values()
        if arrived_ns:
            self._steps.note(project, *size_of(tasks))
        if arrived_ns and len(tasks) >= MANY_TASKS:
            for take in self.takers:
                yield from take(project, Reading(tasks, arrived_ns, through_ns, began_ns, forgettings))
        if not second_look:
            for workflow, baselines in judging.most_baselines.items():
                yield from self._look_again(project, workflow, baselines, judging.tasks.keys())

    def _put(self, project: Scope, rows: list[VerdictRow], overtaken_since_ns: int | None) -> None:
        """Rows get their versions under the lock, so that they appear in that order to those who follow.

        What another worker has written meanwhile may rest on a later reading, so it is explained once more.
        """
        verdicts = self._stores.verdicts
        if overtaken_since_ns:
            theirs = verdicts.written_since(project, [row.trace_id for row in rows], overtaken_since_ns)
            self._reopen(project, theirs)
        explained_ns = self._peers.now_ns()
        for row in rows:
            row.explained_ns = explained_ns
            if row.baselines < _AMPLE_BASELINES:
                self._all_ample_until.pop((project.project, row.workflow), None)
        verdicts.put(project, rows)
        self._peers.announce(_WRITES + project.project)

    def _look_again(
        self, project: Scope, workflow: str, baselines: int, done: Collection[str]
    ) -> Iterator[None]:
        """A workflow's first runs had little or nothing to be compared with."""
        now = time.monotonic()
        if not baselines or self._all_ample_until.get((project.project, workflow), 0) > now:
            return
        at_most = min(baselines // 2, _AMPLE_BASELINES - 1)
        early = self._stores.verdicts.with_few_baselines(project, workflow, at_most, _MAX_SECOND_LOOKS)
        if not early and at_most == _AMPLE_BASELINES - 1:
            self._all_ample_until = {
                key: until for key, until in self._all_ample_until.items() if until > now
            }
            self._all_ample_until[project.project, workflow] = now + _SECOND_LOOKS_REST_SECONDS
        if wanted := set(early) - set(done):
            yield from self._explain(project, wanted, second_look=True)
