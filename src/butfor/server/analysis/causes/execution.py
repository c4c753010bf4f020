"""An action's attempts, held against what the source of truth shows."""

from collections import Counter
from itertools import pairwise

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.shared_faults import (
    DUPLICATED,
    LOST_WRITE,
    RETRY_STORM,
    SILENT_COMMIT,
    UNANSWERED_WRITE,
    UNSAFE_RETRY,
    WRONG_EFFECT,
)
from butfor.server.analysis.graph.actions import StagedAction, is_intent, key_of, outcome_of, transport_of
from butfor.server.analysis.graph.authority import digests_differ
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.explanation import Statement

_STORM = 12  # more attempts than a client's own retries make
_ANSWERS = {
    "timeout": "timed out",
    "error": "returned an error",
    "queued": "was queued",
    "cut off": "was begun and left no result",
}


def _transport(attempt: Step) -> str:
    return "cut off" if is_intent(attempt) else transport_of(attempt)


def _answer(attempt: Step) -> str:
    if outcome_of(attempt) == "rejected":
        return "was reported as rejected"
    return _ANSWERS.get(_transport(attempt), "was accepted")


def _deliveries(action: StagedAction) -> list[Step]:
    """The attempts, less each entry in a queue that a worker then took up: those two are one delivery."""
    handed_over = {
        queued
        for queued, following in pairwise(action.attempts)
        if _transport(queued) == "queued"
        and _transport(following) != "queued"
        and (queued.span.trace_id, queued.span.service) != (following.span.trace_id, following.span.service)
    }
    return [attempt for attempt in action.attempts if attempt not in handed_over]


def _how(action: StagedAction) -> str:
    return wording.keyed(bool(key_of(action.attempts[-1])))


def _ambiguity(case: Case, action: StagedAction, attempt: Step, fault: Fault, truth: str) -> Suspicion:
    summary = f"{action.name} {_answer(attempt)}, {truth}."
    evidence = [wording.held(observation)] if (observation := case.states[action][1]) else []
    suspicion = Suspicion(Weight.CERTAIN, "downstream_ambiguity", fault, attempt, summary, evidence)
    suspicion.detail = "was left open" if attempt is action.attempts[-1] else f"was sent again {_how(action)}"
    return suspicion


def _unsafe_retry(case: Case, action: StagedAction, first: Step, retry: Step) -> Signs:
    state = case.states[action][0]
    how = _how(action)
    if state == "confirmed":
        yield Statement(f"{action.name} was retried {how}, but took effect only once.", retry.ref)
        return
    if outcome_of(first) == "unknown":
        did = "had already taken effect" if state == "duplicated" else "may have taken effect"
        yield _ambiguity(case, action, first, UNANSWERED_WRITE, f"and was sent again although it {did}")
    summary = f"{action.name} was retried {how}."
    yield Suspicion(
        Weight.CERTAIN,
        "orchestration_error",
        UNSAFE_RETRY,
        retry,
        summary,
        source=first.ref,
        detail=f"after a timeout {how}" if _transport(first) == "timeout" else how,
    )


def _against_truth(case: Case, action: StagedAction) -> Suspicion | None:
    last, state = action.attempts[-1], case.states[action][0]
    outcomes = {outcome_of(attempt) for attempt in action.attempts}
    told = action.claims[-1].detail(attributes.CLAIM) if action.claims else ""
    is_answered = _transport(last) in ("ok", "queued")
    is_open = "committed" not in outcomes and outcome_of(last) == "unknown"
    checked = (action.stage("normalize") + action.decisions)[-1:]
    rejected = [attempt for attempt in action.attempts if outcome_of(attempt) == "rejected"]
    if state == "duplicated" and rejected:
        return _ambiguity(case, action, rejected[0], SILENT_COMMIT, "but took effect all the same")
    if state == "duplicated":
        return _ambiguity(case, action, last, DUPLICATED, "but took effect more often than it should")
    if state == "confirmed":
        if "committed" not in outcomes and (told == "failed" or outcomes == {"rejected"}):
            return _ambiguity(case, action, last, SILENT_COMMIT, "but took effect all the same")
    elif state in ("absent", "mismatch") and outcomes != {"rejected"}:
        if told == "failed" and "committed" not in outcomes and (state == "absent" or not is_answered):
            return None
        if state == "mismatch" and not any(digests_differ(step, last) for step in checked):
            return _ambiguity(case, action, last, WRONG_EFFECT, "but the record is not as it should be")
        if state == "absent":
            return _ambiguity(case, action, last, LOST_WRITE, "but never took effect")
    elif state == "unverified" and is_open and not is_answered and told != "pending":
        return _ambiguity(case, action, last, UNANSWERED_WRITE, "so nobody knows whether it took effect")
    return None


def _made_twice(case: Case) -> set[StagedAction]:
    """Actions whose duplicate is another action, and so no fault of the system that they went to."""
    duplicated = [
        call for call in case.sent_writes() if call.action and case.state_of(call)[0] == "duplicated"
    ]
    requests = Counter(call.request for call in case.sent_writes()) if duplicated else Counter()
    repeated = (call for call in duplicated if call.leaves and requests[call.request] > 1)
    return {call.action for call in repeated if call.action and len(call.action.attempts) == 1}


def detect(case: Case) -> Signs:
    made_twice = _made_twice(case)
    for action in (action for action in case.staged_writes() if action not in made_twice):
        deliveries = _deliveries(action)
        open_attempts = [attempt for attempt in deliveries if outcome_of(attempt) != "rejected"]
        unsafe = [(a, b) for a, b in pairwise(open_attempts) if not key_of(a) or key_of(a) != key_of(b)]
        if unsafe:
            yield from _unsafe_retry(case, action, *unsafe[0])
        elif action.attempts and (suspicion := _against_truth(case, action)):
            yield suspicion
        elif len(action.attempts) >= _STORM and not any(
            outcome_of(a) == "committed" for a in action.attempts
        ):
            summary = f"{action.name} was sent {wording.times(len(action.attempts))}, and never went through."
            yield Suspicion(Weight.CERTAIN, "orchestration_error", RETRY_STORM, action.attempts[1], summary)
        elif len(action.attempts) == 1 and is_intent(only := action.attempts[0]):
            did = ", but took effect" if case.states[action][0] == "confirmed" else ""
            yield Statement(f"{action.name} {_answer(only)}{did}.", only.ref)
        elif len(deliveries) > 1:
            first = deliveries[0]
            how = " under the same idempotency key" if len(open_attempts) > 1 else ""
            yield Statement(f"{action.name} {_answer(first)} and was retried{how}.", first.ref)


DETECTOR = Detector(detect, precedence=80)
