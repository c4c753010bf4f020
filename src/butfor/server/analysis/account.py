"""The five answers at the head of the incident page."""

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
    wrong_fields,
)
from butfor.server.analysis.graph.authority import covers
from butfor.server.analysis.graph.calls import Call
from butfor.server.model.explanation import Account, Statement

_QUOTE_LENGTH = 280
_REASON_LENGTH = 160
_MOST_WRITES = 3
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


def observed_clause(case: Case, call: Call) -> str | None:
    state, observation = case.state_of(call)
    if observation is None:
        return None
    source, records = observation.source, wording.counted(len(observation.records), "record")
    action = case.action_of(call)
    if state == "mismatch" and action and (wrong := wrong_fields(action, observation)):
        path, expected, found = wrong[0]
        return f"{source} holds {path} {wording.shown(found)} for {call.name}, not {wording.shown(expected)}"
    if state == "mismatch" and action and fails_only_condition(action, observation):
        condition = Postcondition(action, observation.expectation).expectation.condition
        return (
            f"{source} holds {records} of {call.name}, against the rule {wording.quoted(str(condition), 120)}"
        )
    return {
        "confirmed": f"{source} confirms {wording.call_text(call)}",
        "absent": f"{source} holds no record of {call.name}",
        "pending": f"{source} does not show {call.name} yet",
        "duplicated": f"{source} holds {records} of {call.name}, which is more than there should be",
    }.get(state, f"{source} holds {records} of {call.name}, which is not as it should be")


def _in_vain(case: Case, call: Call) -> str | None:
    if not (look := case.look_in_vain(call)):
        return None
    judgement, observation = look
    outcome = "could not be read for" if observation.error else "was read, but does not settle"
    reason = wording.shortened(judgement.reason, _REASON_LENGTH).rstrip(".")
    return f"{observation.source} {outcome} {call.name}: {reason}"


def _outcome(case: Case, call: Call) -> str:
    """A write that its worker blocked has been queued, and yet was not sent."""
    return _REPORTED["held" if case.graph.guarding.blocker(call) else call.outcome]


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


def _true_now(case: Case) -> Statement:
    if not case.writes:
        return Statement("The record shows no write, so nothing is known to have changed.")
    requests: dict[Hashable, list[Call]] = {}
    for call in case.writes:
        requests.setdefault(case.action_of(call) or call.request, []).append(call)
    observed = [(observed_clause(case, calls[-1]), calls) for calls in requests.values()]
    verified = all(seen for seen, _ in observed)
    unsettled = [(_in_vain(case, calls[-1]), calls[0].name) for seen, calls in observed if not seen]
    tried = list(dict.fromkeys(clause for clause, _ in unsettled if clause))
    unchecked = list(dict.fromkeys(name for clause, name in unsettled if not clause))
    which = f" for {', '.join(unchecked[:_MOST_WRITES])}" if tried or len(unsettled) < len(observed) else ""
    caveat = f" {_sentences(tried)}" if tried else ""
    caveat += f" The source of truth was not checked{which}." if unchecked else ""
    said = _sentences([seen or _reported(case, calls) for seen, calls in observed])
    return Statement(said + caveat, case.writes[0].step.ref, verified)


def _if_late(action: StagedAction) -> str:
    decision = action.decisions[-1]
    if not action.attempts or action.attempts[-1].position >= decision.position:
        return ""
    if not decision.detail(attributes.GUARDRAIL_NAME):
        return ", after it had run"
    is_queued = action.attempts[-1].detail(attributes.EXECUTION_TRANSPORT) == "queued"
    return ", after it had been queued" if is_queued else ", when it was to be repeated"


def _allowed_by(case: Case) -> Statement:
    if not case.writes:
        return Statement("There was no write to allow.")
    decided = [action for action in case.staged_writes() if action.decisions]
    if not decided:
        return Statement("No approval or policy decision was recorded.", case.writes[0].step.ref)
    clauses = []
    for action in decided:
        last = action.decisions[-1]
        outcome = _DECIDED.get(last.detail(attributes.DECISION_OUTCOME), "decided")
        clauses.append(f"{action.name} was {outcome} by {wording.decider(last)}{_if_late(action)}")
    is_each_decided = all(call.action and call.action.decisions for call in case.writes)
    verified = is_each_decided and all(covers(action, action.decisions[-1]) for action in decided)
    return Statement(_sentences(clauses), decided[0].decisions[-1].ref, verified)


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
    return Account(_asked(case), _true_now(case), _allowed_by(case), _told(case), went_wrong)
