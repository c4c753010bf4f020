"""A write that ran with no decision, against one, before one, or on other arguments."""

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.actions import StagedAction
from butfor.server.analysis.graph.authority import (
    claimed_outcome,
    digests_differ,
    is_for_another,
    is_signed,
    misstated,
    refusal_of,
)
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.explanation import Statement

NO_DECISION = Fault("no_decision", "{subject} ran with no decision to allow it")
BEFORE_DECISION = Fault("before_decision", "{subject} ran before it was approved")
AGAINST_DECISION = Fault("against_decision", "{subject} ran although it had been denied")
OTHER_ARGUMENTS = Fault("other_arguments", "{subject} ran with other arguments than were allowed")

_SKEW_NS = 5 * 10**9


def _outcome(decision: Step) -> str:
    return decision.detail(attributes.DECISION_OUTCOME)


def _cited(decision: Step) -> Statement:
    approver = decision.detail(attributes.DECISION_APPROVER)
    reason = decision.content.evidence.get(attributes.DECISION_REASON)
    by, why = f" by {approver}" if approver else "", f": {wording.quoted(str(reason))}" if reason else "."
    if voucher := decision.span.vouched.decision:
        said = f", though the span says {claimed}" if (claimed := claimed_outcome(decision)) else ""
        signed = f"The decision{by} was {_outcome(decision)}, signed by {voucher.label}{said}."
        return Statement(signed, decision.ref, verified=True)
    if refusal := refusal_of(decision):
        why += f" {refusal.reason}"
    return Statement(f"The decision{by} was {_outcome(decision) or 'not stated'}{why}", decision.ref)


def _undecided(case: Case, action: StagedAction, attempt: Step) -> Suspicion | None:
    callers = case.norms.callers(action.name)
    decided = sum(all(call.action and call.action.decisions for call in calls) for calls in callers.values())
    if not decided or case.norms.is_precedent(len(callers) - decided):
        return None
    runs = wording.good_runs(decided, len(callers))
    summary = f"{action.name} ran with no decision to allow it, though {runs} had one."
    weight = Weight.CERTAIN if case.graph.has_all_evidence else Weight.LIKELY
    return Suspicion(weight, "authorization_failure", NO_DECISION, attempt, summary)


def _is_signed_denial(decisions: list[Step]) -> bool:
    """The agent's word does not lift it."""
    signed = list(filter(is_signed, decisions))
    return bool(signed) and _outcome(signed[-1]) == "deny"


def _is_for_other_arguments(action: StagedAction, decision: Step, attempt: Step) -> bool:
    refusal = refusal_of(decision)
    if (refusal and refusal.code == "other_digest") or misstated(action, decision):
        return True
    return digests_differ(decision, _last_digest(action, attempt))


def _judge(case: Case, action: StagedAction, attempt: Step) -> Suspicion | None:
    return _uncovered(action, attempt) if action.decisions else _undecided(case, action, attempt)


def is_unauthorized(action: StagedAction) -> bool:
    """Of an action that has decisions: whether an attempt was for certain not covered by one."""
    found = (_uncovered(action, attempt) for attempt in action.attempts)
    return any(one and one.weight == Weight.CERTAIN for one in found)


def _uncovered(action: StagedAction, attempt: Step) -> Suspicion | None:
    decisions = action.decisions
    earlier = [decision for decision in decisions if decision.position < attempt.position]
    if not earlier and decisions and decisions[0].detail(attributes.GUARDRAIL_NAME):
        return None  # it waited for no decision: the guardrail stopped a repeat, or a queue's worker
    if not earlier or _outcome(earlier[-1]) == "escalate":
        fault, how = BEFORE_DECISION, "before it was approved"
    elif _outcome(earlier[-1]) == "deny":
        fault, how = AGAINST_DECISION, "although it had been denied"
    elif _is_signed_denial(earlier):
        fault, how = (
            AGAINST_DECISION,
            "although a signed decision had denied it, and none allowed it since",
        )
    elif is_for_another(action, earlier[-1]):
        fault, how = (
            NO_DECISION,
            f"on a decision that was signed for {earlier[-1].detail(attributes.ACTION_NAME)}",
        )
    elif _is_for_other_arguments(action, earlier[-1], attempt):
        fault, how = OTHER_ARGUMENTS, "with other arguments than those that were allowed"
    else:
        return None
    evidence = [_cited(decision) for decision in decisions[-3:]]
    if fault is OTHER_ARGUMENTS and (stage := misstated(action, earlier[-1])):
        evidence.append(Statement(f"The arguments at {stage.name} do not have the signed digest.", stage.ref))
    summary = f"{action.name} ran {how}."
    is_doubtful = fault is BEFORE_DECISION and may_be_skew(action, attempt)
    weight = Weight.LIKELY if is_doubtful else Weight.CERTAIN
    return Suspicion(weight, "authorization_failure", fault, attempt, summary, evidence)


def may_be_skew(action: StagedAction, attempt: Step) -> bool:
    """Whether only the clocks of two services put the approval just after the attempt."""
    approval = next((step for step in action.decisions if step.position > attempt.position), None)
    if approval is None or _outcome(approval) != "allow" or approval.span.service == attempt.span.service:
        return False
    around = (approval, approval.parent or approval)
    is_linked = any(attempt.ref in step.span.links for step in around)
    return not is_linked and 0 <= approval.span.start_ns - attempt.span.start_ns < _SKEW_NS


def _last_digest(action: StagedAction, attempt: Step) -> Step:
    """An attempt that states no digest sent what was last normalized."""
    normalized = [step for step in action.stage("normalize") if step.position < attempt.position]
    return normalized[-1] if normalized and not attempt.detail(attributes.ACTION_DIGEST) else attempt


def detect(case: Case) -> Signs:
    for action in case.staged_writes():
        found = (_judge(case, action, attempt) for attempt in action.attempts)
        if first := next(filter(None, found), None):
            yield first
        elif action.decisions and not action.attempts:
            last = action.decisions[-1]
            if last.detail(attributes.GUARDRAIL_NAME) and _outcome(last) == "deny":
                continue  # the guardrail's own span says more
            if held := {"deny": "was denied, and did not run", "escalate": "awaits approval"}.get(
                _outcome(last)
            ):
                yield Statement(f"{action.name} {held}.", last.ref)


DETECTOR = Detector(detect, precedence=60)
