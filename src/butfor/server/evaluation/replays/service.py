"""Plans but-for replays, which run in the user's process, and judges and keeps their results."""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from butfor.evaluators.trajectory import Trajectory
from butfor.replay.change import MASKED, Change, ChangeKind
from butfor.server.access.errors import ForbiddenError
from butfor.server.evaluation.judges.whole_run import task_of
from butfor.server.evaluation.masking import masked_text
from butfor.server.evaluation.replays.replacements import Replacements, Setting
from butfor.server.evaluation.replays.store import ReplayStore, finding_key
from butfor.server.evaluation.replays.suspects import blamed_arguments, holds, source_of, suspects_in
from butfor.server.evaluation.replays.verdict import arm_of, summary_of, verdict_of
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.explanation import Explanation, Finding
from butfor.server.model.replay import Replay, ReplayedFinding, ReplayTrial
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts

_GOOD_RUNS = 30
_SHOWN_IN_AN_EXPLANATION = 20


@dataclass(slots=True)
class ReplayPlan:
    recording: Trajectory
    criteria: list[dict[str, Any]]
    root_cause: str | None  # its summary
    suspect: Change | None  # the one that was asked for, or else the root cause's source
    change: Change | None  # the suspect with a replacement, where a sensible one is known
    suspects: list[Change]


@dataclass(slots=True)
class ReplayResult:
    """What the user's process reports. It states no verdict."""

    change: Change
    trials: list[ReplayTrial]
    criteria: list[str]
    has_own_criteria: bool
    notes: list[str]
    entry: str
    release: str
    models: list[str]


@dataclass(slots=True)
class _Incident:
    explanation: Explanation
    setting: Setting
    source: Change | None


class Replays:
    def __init__(self, parts: Parts, trajectories: Trajectories) -> None:
        self._parts = parts
        self._trajectories = trajectories
        self._replacements = Replacements(parts, trajectories)
        self._store = ReplayStore(parts.stores)

    def _incident(self, scope: Scope, trace_id: str) -> _Incident:
        if scope.hides_causes:
            raise ForbiddenError("Answer the drill first.")
        run = self._trajectories.of_trace(scope, trace_id)
        explanation = self._parts.explanations.explain(scope, trace_id, [])
        good_runs = list(self._trajectories.of_traces(scope, explanation.baselines[:_GOOD_RUNS]).values())
        cause = explanation.root_cause
        values = [argument.value for argument in blamed_arguments(explanation, cause, run)] if cause else []
        code = cause.code if cause else ""
        planted = values if code.startswith("planted") else []
        setting = Setting(scope, run, good_runs, planted, is_stale=code == "stale_memory")
        return _Incident(explanation, setting, source_of(explanation, run, good_runs))

    def plan(
        self, scope: Scope, trace_id: str, kind: ChangeKind | None, name: str, version: str | None
    ) -> ReplayPlan:
        incident = self._incident(scope, trace_id)
        setting, suspect, cause = incident.setting, incident.source, incident.explanation.root_cause
        suspects = suspects_in(setting.run)
        if kind and not (suspect and (suspect.kind, suspect.name) == (kind, name)):
            suspect, setting = _named(suspects, kind, name), replace(setting, is_stale=False)
        change = suspect and self._replacements.completed(setting, suspect, version)
        criteria = self._trajectories.criteria(scope, trace_id)
        return ReplayPlan(setting.run, criteria, cause.summary if cause else None, suspect, change, suspects)

    def judge(self, scope: Scope, trace_id: str, result: ReplayResult, keeps: bool) -> Replay:
        masked = partial(masked_text, self._parts.capture, scope)
        incident, change = self._incident(scope, trace_id), result.change
        recorded_label, changed_label = map(masked, change.arms)
        recorded, changed = (
            arm_of(result.trials, "recorded", recorded_label),
            arm_of(result.trials, "changed", changed_label),
        )
        verdict, reason = verdict_of(recorded, changed, saw_masks=MASKED in result.notes)
        cause = incident.explanation.root_cause
        is_judged_otherwise = result.has_own_criteria and bool(self._trajectories.criteria(scope, trace_id))
        aside = _why_aside(incident, change, is_judged_otherwise) if cause else None
        trials = [
            replace(
                one,
                reason=masked(one.reason),
                answer=masked(one.answer),
                writes=list(map(masked, one.writes)),
                notes=list(map(masked, one.notes)),
            )
            for one in result.trials
        ]
        replay = Replay(
            id=secrets.token_hex(8) if keeps else "",
            trace_id=incident.setting.run.trace_id,
            verdict=verdict,
            summary=summary_of(recorded, changed),
            reason=reason,
            kind=change.kind,
            suspect=masked(change.suspect),
            finding=_reference(cause) if cause and not aside else None,
            aside=aside,
            recorded=recorded,
            changed=changed,
            criteria=list(map(masked, result.criteria)),
            notes=result.notes,
            entry=masked(result.entry),
            release=masked(result.release),
            models=list(map(masked, result.models)),
            ran_by="",
            at=datetime.now(UTC),
            trials=trials,
        )
        if not keeps:
            return replay
        tenants = {trace.tenant for trace in task_of(self._parts, scope, trace_id).traces} - {""}
        self._store.add(scope, replay, scope.tenant or (tenants.pop() if len(tenants) == 1 else ""))
        return self._store.get(scope, replay.id)

    def get(self, scope: Scope, replay_id: str) -> Replay:
        return _as_seen(scope, self._store.get(scope, replay_id))

    def of_trace(self, scope: Scope, trace_id: str, limit: int) -> list[Replay]:
        found = self._store.latest(
            scope, task_of(self._parts, scope, trace_id).own_trace_ids | {trace_id}, limit
        )
        return [_as_seen(scope, replay) for replay in found]

    def shown(self, scope: Scope, trace_id: str) -> list[Replay]:
        return self.of_trace(scope, trace_id, _SHOWN_IN_AN_EXPLANATION)

    def attached(self, scope: Scope, trace_id: str, explanation: Explanation) -> Explanation:
        trace_ids = task_of(self._parts, scope, trace_id).own_trace_ids | {trace_id}
        if not (verdicts := self._store.standing(scope, trace_ids)):
            return explanation

        def judged(finding: Finding) -> Finding:
            return replace(finding, replay_verdict=verdicts.get(finding_key(_reference(finding))))

        return replace(
            explanation,
            root_cause=explanation.root_cause and judged(explanation.root_cause),
            findings=list(map(judged, explanation.findings)),
            replays=self.shown(scope, trace_id),
        )


def _reference(finding: Finding) -> ReplayedFinding:
    return ReplayedFinding(finding.trace_id, finding.span_id, finding.code)


def _named(suspects: list[Change], kind: ChangeKind, name: str) -> Change:
    of_kind = {one.name: one for one in suspects if one.kind == kind}
    if found := of_kind.get(name.removeprefix("prompt.") if kind == "prompt" else name):
        return found
    known = f"It used: {', '.join(list(of_kind)[:20])}." if of_kind else "It used none."
    raise BadQuestionError(f"The run used no {kind} {name}. {known}")


def _why_aside(incident: _Incident, change: Change, is_judged_otherwise: bool) -> str | None:
    source, setting = incident.source, incident.setting
    if source is None or replace(change, version=None, value=None, absent=False) != source:
        return "The root cause does not blame this, so the result says nothing about it."
    if holds(change.value, setting.bad_values):
        return "The replacement still holds the planted value, so this is no test of the root cause."
    if is_judged_otherwise:
        return "It was judged by other criteria than the root cause's, so it is no test of that."
    return None


def _as_seen(scope: Scope, replay: Replay) -> Replay:
    if scope.may("content"):
        return replay
    trials = replay.trials and [
        ReplayTrial(one.arm, one.outcome, live_calls=one.live_calls, recorded_calls=one.recorded_calls)
        for one in replay.trials
    ]
    if replay.kind == "document":
        recorded = replace(replay.recorded, label="with the document")
        replay = replace(
            replay, suspect="a document", recorded=recorded, summary=summary_of(recorded, replay.changed)
        )
    return replace(replay, criteria=[], trials=trials)
