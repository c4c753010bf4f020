"""Gathers a task and the runs to hold it against, for the analysis to explain or compare."""

import threading
from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from cachetools import TTLCache

from butfor.server.analysis.baselines import ENOUGH_OF_RELEASE, Baselines, choose_baselines, named_baselines
from butfor.server.analysis.comparison import compare
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.evaluations import with_failed_evaluations
from butfor.server.analysis.explain import explain
from butfor.server.analysis.report import render_report
from butfor.server.investigation.candidates import LASTING_SECONDS, PERIOD_NS, Candidates
from butfor.server.investigation.errors import NotFoundError
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.surroundings import Surroundings
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.vicinity import Vicinity
from butfor.server.investigation.without_content import (
    comparison_without_content,
    explanation_without_content,
)
from butfor.server.model.explanation import Comparison, Explanation
from butfor.server.model.replay import Replay
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.store.askers import beside
from butfor.server.store.stores import Stores

MAX_NAMED_BASELINES = 100

_LASTING_SPANS = 3_000


def _spans(baselines: Baselines) -> int:
    return sum(len(trace.nodes) for task in baselines.neighbours for trace in task.traces)


def _no_lasting_baselines() -> TTLCache[Hashable, Baselines]:
    return TTLCache(_LASTING_SPANS, LASTING_SECONDS, getsizeof=_spans)


def _others(tasks: Iterable[Task], task: Task) -> list[Task]:
    return list({other.trace_id: other for other in tasks if other.trace_id != task.trace_id}.values())


class Explanations:
    def __init__(self, stores: Stores, tasks: Tasks, index: RunIndex) -> None:
        self._stores = stores
        self._tasks = tasks
        self._index = index
        self._candidates = Candidates(stores, tasks, index)
        self._lasting, self._lock = _no_lasting_baselines(), threading.Lock()

    def forget(self) -> None:
        """Empty all that explaining keeps in memory, for every project. Call it once stored rows are gone."""
        self._tasks.forget()
        self._candidates.forget()
        self._lasting = _no_lasting_baselines()

    def explain(self, scope: Scope, trace_id: str, baseline_ids: Sequence[str]) -> Explanation:
        task, baselines = self.task_and_baselines(scope, trace_id, baseline_ids)
        whole = explain(task, baselines, self._effects(scope))
        return self._evaluated(
            scope, task, whole if scope.may("content") else explanation_without_content(whole)
        )

    def explain_task(self, scope: Scope, task: Task, baselines: Baselines | None = None) -> Explanation:
        around = Surroundings(self._stores, self._tasks, scope)
        around.complete(task)
        return explain(task, baselines or self.baselines(scope, task), around.effects)

    def compare(self, scope: Scope, trace_id: str, baseline_ids: Sequence[str]) -> Comparison:
        whole = compare(*self.task_and_baselines(scope, trace_id, baseline_ids), self._effects(scope))
        return whole if scope.may("content") else comparison_without_content(whole)

    def report(self, scope: Scope, trace_id: str, baseline_ids: Sequence[str], replays: list[Replay]) -> str:
        task, baselines = self.task_and_baselines(scope, trace_id, baseline_ids)
        explanation = self._evaluated(scope, task, explain(task, baselines, self._effects(scope)))
        comparison = compare(task, baselines, self._effects(scope))
        explanation.replays = replays
        return render_report(task, explanation, comparison, datetime.now(UTC))

    def baselines(
        self,
        scope: Scope,
        task: Task,
        unlisted: Sequence[Task] = (),
        vicinity: Vicinity | None = None,
    ) -> Baselines:
        """`unlisted` are tasks to consider that the table of runs may not have."""
        effects = self._effects(scope)
        found = self._candidates.of(scope, task, effects, unlisted, vicinity)
        return choose_baselines(task, found.tasks, effects, found.vetted, found.passed_over)

    def lasting_baselines(self, project: Scope, task: Task, vicinity: Vicinity | None) -> Baselines:
        """Those of a task like this one. Under heavy traffic, one choice serves for some seconds."""
        first, preferences = task.traces[0], self._stores.preferences
        told = (*(preferences.reviewed_as(project, one) for one in ("bad", "good")), self._effects(project))
        key = project.project, first.workflow, first.release, first.start_ns // PERIOD_NS, hash(repr(told))
        with self._lock:
            kept = self._lasting  # if it is forgotten meanwhile, the choice goes with it
            baselines = kept.get(key)
        if baselines is None:
            baselines = self.baselines(project, task, vicinity=vicinity)
            if len(baselines.tasks) >= ENOUGH_OF_RELEASE and _spans(baselines) <= kept.maxsize:
                with self._lock:
                    kept[key] = baselines
        return baselines

    def _evaluated(self, scope: Scope, task: Task, explanation: Explanation) -> Explanation:
        return with_failed_evaluations(
            explanation, task, self._stores.signals.failures(scope, task.own_trace_ids)
        )

    def _effects(self, scope: Scope) -> ToolEffects:
        return ToolEffects(self._stores.preferences.tool_effects(scope))

    def task_and_baselines(
        self, scope: Scope, trace_id: str, baseline_ids: Sequence[str]
    ) -> tuple[Task, Baselines]:
        unlisted = [] if baseline_ids else self._index.not_yet_listed(scope, self._tasks.recent)
        tasks = self._tasks.of_traces(scope, [trace_id, *baseline_ids, *unlisted])
        if unknown := next((wanted for wanted in (trace_id, *baseline_ids) if wanted not in tasks), None):
            raise NotFoundError(f"No trace has the id {unknown}.")
        task = tasks[trace_id]

        def chosen() -> Baselines:
            if baseline_ids:
                return named_baselines(_others((tasks[named] for named in baseline_ids), task))
            return self.baselines(scope, task, [tasks[key] for key in unlisted if key in tasks])

        baselines, _ = beside(chosen, partial(Surroundings(self._stores, self._tasks, scope).complete, task))
        return task, baselines
