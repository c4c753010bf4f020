"""Calls of a stock tool, held against what a reconciler found in the source of truth."""

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.repeated_write import retried, share_a_key
from butfor.server.analysis.causes.shared_faults import (
    DUPLICATED,
    LOST_WRITE,
    REPEATED_WRITE,
    SILENT_COMMIT,
    WRONG_EFFECT,
)
from butfor.server.analysis.graph.calls import Call
from butfor.server.model.explanation import FinalState, Statement

_ANSWERS = {"done": "reported success", "failed": "failed", "unknown": "got no answer"}


def _ambiguity(call: Call, fault: Fault, truth: str, weight: Weight = Weight.CERTAIN) -> Suspicion:
    summary = f"{wording.call_text(call)} {_ANSWERS.get(call.outcome, 'was called')}, {truth}."
    return Suspicion(weight, "downstream_ambiguity", fault, call.step, summary)


def _duplicated(calls: list[Call]) -> Signs:
    sent = [call for call in calls if call.outcome != "failed"]
    if len(sent) > 1 and not share_a_key(sent):
        first, second = sent[:2]
        if first.outcome == "unknown":
            yield from retried(sent, looked=False, took_effect=True)
        else:
            summary = f"The agent called {wording.call_text(second)}, though an earlier call had succeeded."
            yield Suspicion(Weight.CERTAIN, "model_error", REPEATED_WRITE, second.step, summary)
    elif sent and calls[0].outcome == "failed":
        yield _ambiguity(calls[0], SILENT_COMMIT, "but took effect all the same")
    elif sent:
        yield _ambiguity(sent[-1], DUPLICATED, "but took effect more often than it should")


def _judged(calls: list[Call], state: FinalState) -> Signs:
    last = calls[-1]
    done = [call for call in calls if call.outcome == "done"]
    unanswered = [call for call in calls if call.outcome == "unknown"]
    if state == "duplicated":
        yield from _duplicated(calls)
    elif state == "absent" and done:
        yield _ambiguity(done[-1], LOST_WRITE, "but never took effect")
    elif state == "mismatch" and last.outcome == "done":
        yield _ambiguity(last, WRONG_EFFECT, "but the record is not as it should be")
    elif state == "confirmed" and not (done or unanswered):
        # No alarm: the call may have been refused because the record was there already.
        yield _ambiguity(last, SILENT_COMMIT, "but its record is there", Weight.LIKELY)
    elif unanswered:
        result = "took effect as it should" if state == "confirmed" else "did not take effect"
        again = " and was retried" if last is not unanswered[0] else ""
        yield Statement(f"{last.name} got no answer{again}. It {result}.", unanswered[0].step.ref, True)


def detect(case: Case) -> Signs:
    for action, calls in case.looked_up.items():
        state, observation = case.states[action]
        if observation is None or state == "pending":
            continue
        for sign in _judged(calls, state):
            if isinstance(sign, Suspicion):
                sign.evidence.append(wording.held(observation))
            yield sign


DETECTOR = Detector(detect, precedence=100)
