"""The five answers at the head of an explanation."""

from collections.abc import Hashable

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Weight
from butfor.server.analysis.causes.verdict import Verdict
from butfor.server.analysis.graph.actions import (
    Postcondition,
    StagedAction,
    fails_only_condition,
    transport_of,
    wrong_fields,
)
from butfor.server.analysis.graph.authority import covers, is_signed
from butfor.server.analysis.graph.broken_rule import broken_rule
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.explanation import Account, Statement
from butfor.server.model.task import Observation

_QUOTE_LENGTH = 280
_REASON_LENGTH = 160
_MOST_WRITES = 3
_FAULTY = ("duplicated", "mismatch", "absent")
_DECIDED = {"allow": "allowed", "deny": "denied", "escalate": "escalated"}
_REPORTED = {
    "done": "reported success",
    "failed": "failed",
    "unknown": "got no answer",
    "held": "was not sent",
}


def _asked(case: Case) -> Statement:
    requests = case.graph.requests
    if not requests and case.graph.expired:
        return Statement("The request has expired.")
    if not requests and case.graph.is_thinned:
        return Statement("The request is not in the part of the task that sampling left.")
    if not requests:
        is_bare = not case.graph.has_content
        return Statement(
            "The request's content was not captured." if is_bare else "The request was not recorded."
        )
    # The first model call of a later turn quotes the earlier turns too; its last request is this run's.
    opening = [passage for passage in requests if passage.step is requests[0].step][-1]
    # A framework may wrap the request in a template; the run's own input is the request alone.
    given = [
        p for p in requests if p.step is not opening.step and not p.step.parent and p.text in opening.text
    ]
    later = sum(passage.position > opening.position for passage in requests)
    more = f" (and {wording.counted(later, 'later message')})" if later else ""
    opening = given[0] if given else opening
    return Statement(wording.quoted(opening.text, _QUOTE_LENGTH) + more, opening.step.ref)


def _against_rule(action: StagedAction, observation: Observation) -> str:
    expectation = Postcondition(action, observation.expectation).expectation
    rule = broken_rule(expectation, observation.records, action.sent_arguments)
    values = wording.listed([f"{name} {wording.shown(value)}" for name, value in rule.values.items()])
    records = wording.counted(len(observation.records), "record")
    held = f"shows {action.name} with {values}" if values else f"holds {records} of {action.name}"
    return f"{observation.source} {held}, against the rule {wording.quoted(rule.text, 120)}"


def _too_often(action: StagedAction, observation: Observation) -> str:
    expected, found = (
        Postcondition(action, observation.expectation).expectation.count,
        len(observation.records),
    )
    often = wording.times(found) if expected == 1 and not observation.truncated else "too often"
    held = f"{'more than ' * observation.truncated}{wording.counted(found, 'record')}"
    return (
        f"{action.name} took effect {often}: {observation.source} holds {held}, "
        f"where there should be {expected}"
    )


def observed_clause(case: Case, call: Call) -> str | None:
    (state, observation), action = case.state_of(call), case.action_of(call)
    if observation is None or action is None:
        return None
    source, records = observation.source, wording.counted(len(observation.records), "record")
    if state == "duplicated":
        return _too_often(action, observation)
    if state == "mismatch" and (wrong := wrong_fields(action, observation)):
        path, expected, found = wrong[0]
        return f"{source} holds {path} {wording.shown(found)} for {call.name}, not {wording.shown(expected)}"
    if state == "mismatch" and fails_only_condition(action, observation):
        return _against_rule(action, observation)
    return {
        "confirmed": f"{source} confirms {wording.call_text(call)}",
        "absent": f"{call.name} did not take effect: {source} holds no record of it",
        "pending": f"{source} does not show {call.name} yet",
    }.get(state, f"{source} holds {records} of {call.name}, which is not as it should be")


def is_queued(call: Call) -> bool:
    attempts = call.action.attempts if call.action and call.outcome == "unknown" else []
    return bool(attempts) and transport_of(attempts[-1]) == "queued"


def _in_vain(case: Case, call: Call) -> str | None:
    if not (look := case.look_in_vain(call)):
        return None
    judgement, observation = look
    outcome = "could not be read for" if observation.error else "was read, but does not settle"
    reason = wording.shortened(judgement.reason, _REASON_LENGTH).rstrip(".")
    return f"{observation.source} {outcome} {call.name}: {reason}"


def _outcome(case: Case, call: Call) -> str:
    """A write that its worker blocked has been queued, and yet was not sent."""
    if case.graph.guarding.blocker(call):
        return _REPORTED["held"]
    return "was queued" if is_queued(call) else _REPORTED[call.outcome]


def _reported(case: Case, calls: list[Call]) -> str:
    first = calls[0]
    if len(calls) == 1:
        return f"{wording.call_text(first)} {_outcome(case, first)}"
    outcomes = ", then ".join(dict.fromkeys(_outcome(case, call) for call in calls))
    return f"{wording.call_text(first)} was called {wording.times(len(calls))}: it {outcomes}"


def _sentences(clauses: list[str]) -> str:
    rest = len(clauses) - _MOST_WRITES
    return " ".join(f"{clause}." for clause in clauses[:_MOST_WRITES]) + (
        f" And {rest:,} more." if rest > 0 else ""
    )


def _left_out(case: Case, verdict: Verdict) -> str:
    missing = {cause.subject for cause in verdict.causes if cause.code == "missing_write"}
    return _sentences([f"{name} was never called" for name in sorted(missing - case.graph.tools)])


def _true_now(case: Case, verdict: Verdict) -> Statement:
    left_out = _left_out(case, verdict)
    if not case.writes:
        return Statement(
            f"{left_out} The record shows no write, so nothing is known to have changed.".strip()
        )
    requests: dict[Hashable, list[Call]] = {}
    for call in case.writes:
        requests.setdefault(case.action_of(call) or call.request, []).append(call)
    # Only a few are named, so those that went wrong come first.
    ordered = sorted(requests.values(), key=lambda calls: case.state_of(calls[-1])[0] not in _FAULTY)
    observed = [(observed_clause(case, calls[-1]), calls) for calls in ordered]
    unsettled = [(_in_vain(case, calls[-1]), calls[0].name) for seen, calls in observed if not seen]
    tried = list(dict.fromkeys(clause for clause, _ in unsettled if clause))
    unchecked = list(dict.fromkeys(name for clause, name in unsettled if not clause))
    which = f" for {', '.join(unchecked[:_MOST_WRITES])}" if tried or len(unsettled) < len(observed) else ""
    caveat = f" {_sentences(tried)}" if tried else ""
    caveat += f" The source of truth was not checked{which}." if unchecked else ""
    said = _sentences([seen or _reported(case, calls) for seen, calls in observed])
    verified = not unsettled and not left_out
    is_partly_verified = not verified and len(unsettled) < len(observed)
    text = f"{left_out} {said}{caveat}".strip()
    return Statement(text, ordered[0][0].step.ref, verified, is_partly_verified)


def _if_late(action: StagedAction) -> str:
    decision = action.decisions[-1]
    if not action.attempts or action.attempts[-1].position >= decision.position:
        return ""
    if not decision.detail(attributes.GUARDRAIL_NAME):
        return ", after it had run"
    was_queued = transport_of(action.attempts[-1]) == "queued"
    return ", after it had been queued" if was_queued else ", when it was to be repeated"


def _decided(action: StagedAction) -> str:
    *earlier, last = action.decisions
    outcome = _DECIDED.get(last.detail(attributes.DECISION_OUTCOME), "decided")
    clause = f"{action.name} was {outcome} by {wording.decider(last)}{_if_late(action)}"
    # A verified answer may say only what is signed.
    if earlier and is_signed(earlier[-1]) >= is_signed(last) and _is_escalation(earlier[-1]):
        return f"{clause}; {wording.decider(earlier[-1])} had escalated it"
    return clause


def _is_escalation(decision: Step) -> bool:
    return decision.detail(attributes.DECISION_OUTCOME) == "escalate"


def _allowed_by(case: Case) -> Statement:
    if not case.writes:
        return Statement("There was no write to allow.")
    decided = [action for action in case.staged_writes() if action.decisions]
    if not decided:
        return Statement("No approval or policy decision was recorded.")
    undecided = [call.name for call in case.writes if not (call.action and call.action.decisions)]
    signed = [covers(action, action.decisions[-1]) for action in decided]
    text = _sentences(list(map(_decided, decided)))
    if undecided:
        named = {action.name for action in decided}
        others = [f"another call of {name}" if name in named else name for name in dict.fromkeys(undecided)]
        text += f" No decision was recorded for {wording.listed(others)}."
    verified = all(signed) and not undecided
    return Statement(text, decided[0].decisions[-1].ref, verified, any(signed) and not verified)


def _told(case: Case) -> Statement:
    claims = [claim for action in case.graph.actions for claim in action.claims]
    if claims and (last := max(claims, key=lambda step: step.position)).content.output:
        return Statement(wording.quoted(str(last.content.output), _QUOTE_LENGTH), last.ref)
    if reply := case.graph.reply:
        return Statement(wording.quoted(reply.text, _QUOTE_LENGTH), reply.step.ref)
    if claims:
        claim = wording.quoted(last.detail(attributes.CLAIM), _REASON_LENGTH)
        gone = "has expired" if case.graph.expired else "was not captured"
        return Statement(f"The reply's content {gone}. It is recorded as {claim}.", last.ref)
    if case.graph.expired:
        return Statement("The reply has expired.")
    if case.graph.is_thinned:
        return Statement("The reply is not in the part of the task that sampling left.")
    if not case.graph.has_content:
        return Statement("The reply's content was not captured.")
    return Statement("No reply was recorded.")


def _went_wrong(case: Case, verdict: Verdict) -> Statement:
    if verdict.causes:
        root = verdict.causes[0]
        blockers = map(case.graph.guarding.blocker, case.graph.calls_at.get(root.step, []))
        blocker = next(filter(None, blockers), None) if root.code != "against_guardrail" else None
        return Statement(
            root.summary + f" The guardrail {blocker} blocked it." * bool(blocker), root.step.ref
        )
    if case.task.review == "good":
        return Statement("Nothing: this run is marked good.")
    if verdict.doubts and (doubt := verdict.doubts[0]).weight >= Weight.LIKELY:
        return Statement(f"Nothing for certain. One thing stands out: {doubt.summary}", doubt.step.ref)
    if not case.others:
        return Statement("No fault was found, but there is no good run to compare with.")
    return Statement(f"No fault was found, compared with {wording.counted(len(case.others), 'good run')}.")


def give_account(case: Case, verdict: Verdict) -> Account:
    went_wrong = _went_wrong(case, verdict)
    if case.task.is_cut:
        unseen = (
            f" Only {wording.counted(len(case.task.traces), 'trace')} of this task were read; it has more."
        )
        went_wrong = Statement(went_wrong.text + unseen, went_wrong.evidence)
    return Account(_asked(case), _true_now(case, verdict), _allowed_by(case), _told(case), went_wrong)
