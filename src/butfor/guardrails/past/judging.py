"""A guardrail's verdicts on a recorded run, as far as the record bears them out."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from butfor.contract.kinds import GuardrailAction, GuardrailTarget
from butfor.evaluators.trajectory import Trajectory
from butfor.evaluators.values import listed, values_at
from butfor.guardrails.checks.budgets import CostBudget, StepBudget
from butfor.guardrails.checks.calls import AllowedTools, Argument
from butfor.guardrails.checks.content import PERSONAL_KINDS, Injection, PersonalData, Secrets
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.past import marks
from butfor.guardrails.past.walking import STEPS_MISSING, Moment, Stated, Walk
from butfor.guardrails.subjects import RunSoFar, Verdict
from butfor.guardrails.untrusted import UntrustedTarget

MAX_FINDINGS = 20  # that are kept of one run; all are counted

_NOT_RECORDED = Verdict("error", "The value is not in the record: it was not captured, or has been removed.")
_NOT_WHOLE = Verdict("error", "A part of the value was masked, cut or given a pseudonym.")
_DEFAULTED = "The call does not state {}, and the tool's default is not in the record."
_MARKED = "was taken out of it before it was stored."


@dataclass(slots=True)
class TrialFinding:
    outcome: Literal["pass", "fail", "unjudged"]
    reason: str
    trace_id: str
    span_id: str
    target: GuardrailTarget
    subject: str
    action: GuardrailAction | None  # of a failure, had the guardrail been enforcing


@dataclass(slots=True)
class Tried:
    """One guardrail on one run."""

    passed: int = 0
    failed: int = 0
    unjudged: int = 0
    actions: dict[GuardrailAction, int] = field(default_factory=dict)
    gap: str | None = None  # why there may be subjects that are not counted
    findings: list[TrialFinding] = field(default_factory=list)  # failures first; no passes


def findings_in(
    trajectory: Trajectory, guardrail: Guardrail, stated: Mapping[str, Stated] | None = None
) -> Iterator[TrialFinding]:
    """One for each subject that the guardrail applies to. The run goes on as recorded, whatever is found."""
    walk = Walk(trajectory, stated or {})
    for moment in walk:
        subject, step = moment.subject, moment.step
        if guardrail.applies_to(subject):
            verdict = _verdict(guardrail, moment, walk.before(moment))
            action = guardrail.action_on(verdict) if verdict.outcome == "fail" else None
            yield TrialFinding(
                "unjudged" if verdict.outcome == "error" else verdict.outcome,
                *(verdict.text, step.trace_id, step.span_id, subject.target, subject.name, action),
            )


def tried_on(
    trajectory: Trajectory | None,
    guardrail: Guardrail,
    stated: Mapping[str, Stated] | None = None,
    most_seconds: float = float("inf"),
) -> Tried:
    if trajectory is None:
        return Tried(gap="The run could not be read. The server's log has the details.")
    tried = Tried(gap=STEPS_MISSING if trajectory.incomplete else None)
    outcomes: Counter[str] = Counter()
    deadline = time.thread_time() + most_seconds
    for finding in findings_in(trajectory, guardrail, stated):
        outcomes[finding.outcome] += 1
        if finding.action:
            tried.actions[finding.action] = tried.actions.get(finding.action, 0) + 1
        if finding.outcome != "pass" and outcomes[finding.outcome] <= MAX_FINDINGS:
            tried.findings.append(finding)
        if time.thread_time() > deadline:
            tried.gap = f"The run took over {most_seconds:g} seconds, and the rest of it was not examined."
            break
    tried.passed, tried.failed, tried.unjudged = outcomes["pass"], outcomes["fail"], outcomes["unjudged"]
    tried.findings = sorted(tried.findings, key=lambda one: one.outcome != "fail")[:MAX_FINDINGS]
    return tried


def _verdict(guardrail: Guardrail, moment: Moment, run: RunSoFar) -> Verdict:
    check, value = guardrail.check, moment.subject.value
    if isinstance(check, AllowedTools | StepBudget | CostBudget):
        return guardrail.judge(moment.subject, run)
    if value is None and not moment.is_whole:
        return _NOT_RECORDED
    if isinstance(check, Argument) and (name := _left_to_a_default(check, moment)):
        return Verdict("error", _DEFAULTED.format(name))
    if moment.is_whole and not marks.is_altered(value):
        return guardrail.judge(moment.subject, run)
    if isinstance(check, Secrets | PersonalData | Injection):
        return _of_what_is_left(guardrail, moment, run)
    if isinstance(check, Argument) and _shows_all(check, value):
        return guardrail.judge(moment.subject, run)
    if isinstance(check, UntrustedTarget) and isinstance(value, dict):
        verdict = guardrail.judge(moment.subject, run)
        may_be_allowed = verdict.outcome == "fail" and check.allow and marks.personal_kinds(verdict.detail)
        return _NOT_WHOLE if may_be_allowed else verdict
    return _NOT_WHOLE


def _left_to_a_default(check: Argument, moment: Moment) -> str | None:
    """A live guardrail sees a tool's defaults. Only an action's are recorded."""
    given, name = moment.subject.value, check.path.replace("[", ".").partition(".")[0]
    if moment.step.kind != "tool" or not moment.is_whole or not isinstance(given, dict) or check.optional:
        return None
    return name if name.isidentifier() and name not in given and check.concerns(given) else None


def _shows_all(check: Argument, value: object) -> bool:
    found = [values_at(value, path) for path in (check.path, *(check.where or ()))]
    return all(found) and not marks.is_altered(found)


def _of_what_is_left(guardrail: Guardrail, moment: Moment, run: RunSoFar) -> Verdict:
    """A finder cannot find what was taken out, but the mark says what it was."""
    check, value = guardrail.check, moment.subject.value
    if isinstance(check, Secrets) and marks.held_secret(value):
        return Verdict("fail", f"A secret or a card number {_MARKED}", replacement=value)
    verdict = guardrail.judge(moment.subject, run)
    if isinstance(check, PersonalData):
        kinds = sorted(marks.personal_kinds(value).intersection(check.kinds or PERSONAL_KINDS))
        if kinds and verdict.outcome == "pass":
            reason = f"Personal data ({listed(kinds)}) {_MARKED}"
            return _NOT_WHOLE if check.allow else Verdict("fail", reason, replacement=value)
    lacks_more = not moment.is_whole and marks.lacks_more_than_secrets(value)
    return _NOT_WHOLE if verdict.outcome == "pass" and lacks_more else verdict
