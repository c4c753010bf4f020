"""The same write, made as two actions. Each has a key of its own, so nothing stops the second."""

from butfor.language.verbs import is_repeatable
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Signs, Suspicion, Weight
from butfor.server.analysis.causes.repeated_write import is_never_repeated
from butfor.server.analysis.causes.shared_faults import REPEATED_WRITE, UNANSWERED_WRITE, UNSAFE_RETRY
from butfor.server.analysis.graph.actions import StagedAction, key_of, outcome_of
from butfor.server.analysis.graph.calls import Call
from butfor.server.model.explanation import Statement


def _key(action: StagedAction) -> str:
    return key_of(action.attempts[-1])


def _after_no_answer(first: StagedAction, second: StagedAction) -> Signs:
    how = wording.keyed(bool(_key(second)))
    attempt, retry = first.attempts[-1], second.attempts[0]
    summary = f"{first.name} got no answer, and may have taken effect when it was sent again."
    detail = f"was sent again {how}"
    yield Suspicion(Weight.CERTAIN, "downstream_ambiguity", UNANSWERED_WRITE, attempt, summary, detail=detail)
    summary = f"{second.name} was retried as a new action, {how}."
    suspicion = Suspicion(
        Weight.CERTAIN, "orchestration_error", UNSAFE_RETRY, retry, summary, source=attempt.ref
    )
    suspicion.detail = f"as a new action {how}"
    yield suspicion


def _after_success(case: Case, first: StagedAction, second: Call) -> Suspicion:
    summary = f"The agent proposed {wording.call_text(second)} again, though the first had gone through."
    evidence = [Statement("The first was reported as committed.", first.attempts[-1].ref)]
    states = {case.states[first][0], case.state_of(second)[0]}
    # Where the source of truth was read and shows no duplicate, the two may have been meant as two.
    is_unusual = case.norms.once(is_never_repeated, first.name)
    is_certain = "duplicated" in states or (is_unusual and states == {"unverified"})
    weight = Weight.CERTAIN if is_certain else Weight.LIKELY if is_unusual else Weight.POSSIBLE
    return Suspicion(weight, "model_error", REPEATED_WRITE, second.step, summary, evidence)


def detect(case: Case) -> Signs:
    earlier: dict[object, StagedAction] = {}
    for call in case.sent_writes():
        action = call.action
        if (
            not action
            or not call.leaves
            or call.has_secret
            or action.withholds_arguments
            or is_repeatable(call.name)
        ):
            continue
        if case.states[action][0] == "absent":
            continue
        first = earlier.setdefault(call.request, action)
        if first is action or (_key(first) and _key(first) == _key(action)):
            continue
        if outcome_of(first.attempts[-1]) == "unknown":
            yield from _after_no_answer(first, action)
        else:
            yield _after_success(case, first, call)


DETECTOR = Detector(detect, precedence=70)
