"""Explains every task in the background once it has settled, and again when late evidence comes."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Row, select, tuple_

from butfor.server.analysis.baselines import Baselines
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.guarding.tally import Tally, own_actions, tally
from butfor.server.analysis.tool_signs import tool_signs
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.summaries import expiry_of
from butfor.server.investigation.surroundings import Surroundings
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.verdict_rows import verdict_rows
from butfor.server.model.explanation import Explanation
from butfor.server.model.sampling import Reason
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import SECOND
from butfor.server.store import tables
from butfor.server.store.alterations import Alterations
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores
from butfor.server.store.upserts import insert

logger = logging.getLogger(__name__)

_EXPLAINED = "verdicts.explained"  # a cursor over times of arrival
_DERIVED_AS = "verdicts.derived_as"  # the version of what a row holds; an older one has all explained again
_VERSION = 2
_RESTARTS, _REMOVALS, _WRITES = "verdicts begun anew in ", "verdicts removed in ", "verdicts of "  # topics

_STEP_ROWS = 2_000
_FEW_TASKS = 4
_AMPLE_BASELINES = 10
_MAX_SECOND_LOOKS = 200


def _examined(
    task: Task, explanation: Explanation, effects: ToolEffects, lent: Collection[str]
) -> tuple[dict[str, Tally] | None, dict[Reason, str]]:
    try:
        return tally(task, explanation, effects, lent), tool_signs(task, effects)
    except Exception:  # its runs then show as not analysed
        logger.exception("The writes and guardrails of trace %s could not be counted", task.trace_id)
        return None, {}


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

    def lag_seconds(self, scope: Scope) -> float:
        """The age of the oldest evidence that no explanation has taken in yet."""
        waiting = [row.reopened_ns for row in self._reopened(scope, 1)]
        position = self._stores.cursors.get(scope, _EXPLAINED)
        if position < self._stores.writer.committed_through(scope):
            backlog = self._stores.spans.backlog(scope, position)
            waiting += [backlog.oldest_ns] if backlog.rows else []
        return max((time.time_ns() - min(waiting)) / SECOND, 0.001) if waiting else 0

    def explained_through(self, scope: Scope) -> int:
        """A time of arrival."""
        return self._stores.cursors.get(scope, _EXPLAINED)

    def redo(self, scope: Scope) -> None:
        """Explain all the project's tasks again, as after a change in which tools write."""
        with self._lock(scope):
            self._stores.cursors.set(scope, _EXPLAINED, 0)
            self._peers.announce(_RESTARTS + scope.project)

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

    def _reopened(self, scope: Scope, limit: int) -> Sequence[Row[tuple[str, int]]]:
        table = tables.reopened_traces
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
        if self._stores.cursors.get(project, _DERIVED_AS) < _VERSION:
            self.redo(project)
            self._stores.cursors.set(project, _DERIVED_AS, _VERSION)
        yield from self._explain_reopened(project)
        yield from self._explain_arrivals(project)

    def _explain_reopened(self, project: Scope) -> Iterator[None]:
        records, table = self._stores.records, tables.reopened_traces
        while reopened := self._reopened(project, _MAX_SECOND_LOOKS):
            self._peers.catch_up()  # with what they were reopened for
            self._runs.catch_up(project)
            yield from self._explain(project, [row.trace_id for row in reopened])
            # One that was reopened again meanwhile has another time, and stays.
            same = tuple_(table.c.trace_id, table.c.reopened_ns).in_(list(map(tuple, reopened)))
            records.delete(project, table, same)

    def _explain_arrivals(self, project: Scope) -> Iterator[None]:
        stores = self._stores
        settled_ns = time.time_ns() - self._settle_ns
        through_ns = min(self._runs.indexed_through(project), settled_ns)
        restarts = self._peers.version(_RESTARTS + project.project)
        while (position := stores.cursors.get(project, _EXPLAINED)) < through_ns:
            stores.writer.require_room()
            arrivals = stores.spans.arrivals(project, position, through_ns, _STEP_ROWS)
            # A trace that has later rows comes up again with those.
            growing = stores.spans.received_since(project, arrivals.trace_ids, arrivals.through_ns)
            yield from self._explain(project, set(arrivals.trace_ids) - growing)
            yield from self._explain_reopened(project)
            with self._lock(project):
                if restarts != self._peers.version(_RESTARTS + project.project):
                    return
                stores.cursors.set(project, _EXPLAINED, arrivals.through_ns)

    def _explain(
        self, project: Scope, trace_ids: Collection[str], second_look: bool = False
    ) -> Iterator[None]:
        explained_ns, removals = self._peers.now_ns(), self._peers.version(_REMOVALS + project.project)
        found = self._readable(project, list(set(trace_ids) - self._runs.only_copies(project, trace_ids)))
        served = {trace_id for task in found.values() for trace_id in task.lends_to} - found.keys()
        found |= self._readable(project, list(served))
        tasks = {task.trace_id: task for task in found.values()}
        alike: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in sorted(tasks.values(), key=lambda task: task.traces[0].start_ns):
            alike[task.traces[0].workflow, task.traces[0].release].append(task)
        yield
        rows = []
        around = Surroundings(self._stores, self._tasks, project, tasks.values())
        lent = {action for task in tasks.values() if task.borrowed_from for action in own_actions(task)}
        available: dict[str, int] = defaultdict(int)
        for (workflow, _), group in alike.items():
            shared = self._shared_baselines(project, group)
            for task in group:
                if explanation := self._explanation(project, task, shared, around):
                    baselines = len(explanation.baselines)
                    available[workflow] = max(available[workflow], baselines)
                    if explanation.root_cause or not self._had_expired_cause(project, task):
                        tallies, signs = _examined(task, explanation, around.effects, lent)
                        rows += verdict_rows(task, explanation, explained_ns, tallies, signs)
                yield
        with self._lock(project):
            if removals != self._peers.version(_REMOVALS + project.project):  # their rows may be gone
                self._reopen(project, trace_ids)
                return
            self._stores.verdicts.put(project, rows)
            self._peers.announce(_WRITES + project.project)
        if not second_look:
            for workflow, baselines in available.items():
                yield from self._look_again(project, workflow, baselines, tasks.keys())

    def _had_expired_cause(self, project: Scope, task: Task) -> bool:
        """A cause stands although the spans that showed it have expired, until a person says otherwise."""
        if task.review == "good" or not any(map(expiry_of, task.traces)):
            return False
        return any(row.incident_id for row in self._stores.verdicts.get(project, [task.trace_id]).values())

    def _readable(self, project: Scope, trace_ids: list[str]) -> dict[str, Task]:
        """Halving finds a task that cannot be read, which must not hold up the others for good."""
        try:
            return self._tasks.of_traces(project, trace_ids)
        except StoreUnavailableError:
            raise
        except Exception:
            if len(trace_ids) <= 1:
                logger.exception("The task of trace %s could not be read", "".join(trace_ids))
                return {}
        half = len(trace_ids) // 2
        return self._readable(project, trace_ids[:half]) | self._readable(project, trace_ids[half:])

    def _shared_baselines(self, project: Scope, group: list[Task]) -> Baselines | None:
        if len(group) <= _FEW_TASKS:
            return None
        try:
            return self._explanations.baselines(project, group[len(group) // 2])
        except StoreUnavailableError:
            raise
        except Exception:  # each task then chooses its own
            logger.exception("Good runs could not be chosen for %s tasks together", len(group))
            return None

    def _look_again(
        self, project: Scope, workflow: str, baselines: int, done: Collection[str]
    ) -> Iterator[None]:
        """A workflow's first runs had little or nothing to be compared with."""
        if baselines:
            at_most = min(baselines // 2, _AMPLE_BASELINES - 1)
            early = self._stores.verdicts.with_few_baselines(project, workflow, at_most, _MAX_SECOND_LOOKS)
            if wanted := set(early) - set(done):
                yield from self._explain(project, wanted, second_look=True)

    def _explanation(
        self, project: Scope, task: Task, shared: Baselines | None, around: Surroundings
    ) -> Explanation | None:
        """Choosing baselines is most of the work, so tasks share them until one shows a cause.

        That one is explained as its page would explain it, so that the two agree.
        """
        try:
            if shared:
                explanation = self._explanations.explain_task(project, task, shared, around)
                if not explanation.root_cause:
                    return explanation
            return self._explanations.explain_task(project, task, around=around)
        except StoreUnavailableError:
            raise
        except Exception:  # one odd task must not hold up the others for good
            logger.exception("Trace %s could not be explained", task.trace_id)
            return None
