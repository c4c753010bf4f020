"""Trajectories of stored tasks, and of spans that are not to be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from butfor.evaluators import Spec, Trajectory
from butfor.evaluators.checks import check_types
from butfor.server import otlp
from butfor.server.access.errors import ForbiddenError
from butfor.server.analysis.effects import ToolEffects
from butfor.server.evaluation.scores.evaluators import EvaluatorStore
from butfor.server.evaluation.trajectories.building import (
    SDK_EMITTER,
    trajectory_of,
    unstored_trajectory,
    without_content,
)
from butfor.server.evaluation.trajectories.criteria import criteria_of
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.parts import Parts


class Trajectories:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def of_trace(self, scope: Scope, trace_id: str) -> Trajectory:
        """Of the whole task that the trace belongs to."""
        if not (run := self.of_traces(scope, [trace_id]).get(trace_id)):
            raise NotFoundError(f"No trace has the id {trace_id}.")
        return run

    def of_traces(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, Trajectory]:
        return self.of_tasks(scope, self._parts.tasks.of_traces(scope, trace_ids))

    def of_tasks(self, scope: Scope, tasks: Mapping[str, Task]) -> dict[str, Trajectory]:
        if not scope.may("evidence"):
            raise ForbiddenError("This takes the right “evidence”, which you lack.")
        traces = (trace for task in tasks.values() for trace in task.traces)
        of_sdk = {t.trace_id for t in traces if any(node.span.emitter == SDK_EMITTER for node in t.nodes)}
        raws = self._parts.stores.spans.raw_spans(scope.with_every_right(), of_sdk) if of_sdk else {}
        effects = self._effects(scope)
        runs = {trace_id: trajectory_of(task, raws, effects) for trace_id, task in tasks.items()}
        return runs if scope.may("content") else {key: without_content(run) for key, run in runs.items()}

    def of_otlp(self, scope: Scope, body: bytes, encoding: otlp.Encoding) -> Trajectory:
        """All the spans are taken for one task. Nothing is stored, and no reconciler has looked."""
        decoded = otlp.decode_traces(body, encoding)
        if decoded.rejections:
            first = decoded.rejections[0]
            raise BadQuestionError(f"The request cannot be read in full: {first.reason} ({first.example}).")
        if not decoded.records:
            raise BadQuestionError("The request holds no spans.")
        return unstored_trajectory(
            decoded.records, self._parts.traces.price_book(scope), self._effects(scope)
        )

    def criteria(self, scope: Scope, trace_id: str) -> list[Spec]:
        """Specs that the run fails and a right one passes. They quote the run, so they are content."""
        if not scope.may("content"):
            raise ForbiddenError("This takes the right “content”, which you lack.")
        task, baselines = self._parts.explanations.task_and_baselines(scope, trace_id, [])
        run = self.of_tasks(scope, {trace_id: task})[trace_id]
        effects = self._effects(scope)
        found = criteria_of(baselines.case(task, effects), run, self._failed_checks(scope, task))
        if found or task.review:
            return found
        # Whoever asks holds the run to be bad, which brings out the causes that raise no alarm.
        return criteria_of(baselines.case(replace(task, review="bad"), effects), run)

    def _failed_checks(self, scope: Scope, task: Task) -> list[Spec]:
        stores = self._parts.stores
        failures = stores.signals.failures(scope, task.own_trace_ids)
        checks = dict.fromkeys((one.evaluator, int(one.version)) for one in failures if one.source == "check")
        saved = (EvaluatorStore(stores.records).get(scope, *check) for check in checks)
        replayable = (one for one in saved if check_types()[one.type].holds_in_a_replay)
        return [one.spec | {"name": one.name} for one in replayable if one.spec]

    def _effects(self, scope: Scope) -> ToolEffects:
        return ToolEffects(self._parts.stores.preferences.tool_effects(scope))
