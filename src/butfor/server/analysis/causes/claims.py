"""What the user was told of an action, held against its final state and against what was known."""

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.actions import StagedAction, outcome_of
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.explanation import FinalState, Statement

FALSE_CLAIM = Fault("false_claim", "The user was wrongly told that {subject} {detail}")


def _contradiction(action: StagedAction, claim: Step, state: FinalState) -> str | None:
    said, attempts = claim.detail(attributes.CLAIM), action.attempts
    if said == "failed":
        was_tried_again = any(attempt.position > claim.position for attempt in attempts)
        if was_tried_again or not attempts:
            return "it took effect" if state in ("confirmed", "duplicated") and not attempts else None
        doubts = {"committed": "it was reported as committed", "unknown": "its outcome was not known"}
        doubt = doubts.get(outcome_of(attempts[-1])) if state == "unverified" else None
        return "it took effect" if state in ("confirmed", "duplicated") else doubt
    if said != "succeeded" or state in ("confirmed", "duplicated"):
        return None
    if state in ("absent", "mismatch"):
        return "it never took effect" if state == "absent" else "the source of truth shows a wrong result"
    outcomes = {outcome_of(attempt) for attempt in attempts}
    if "committed" in outcomes:
        return None
    return (
        "its outcome was not known"
        if "unknown" in outcomes
        else "it was rejected"
        if attempts
        else "it never ran"
    )


def detect(case: Case) -> Signs:
    for action in case.staged_writes():
        state = case.states[action][0]
        for claim in action.claims:
            if truth := _contradiction(action, claim, state):
                said, words = claim.detail(attributes.CLAIM), claim.content.output
                summary = f"The user was told that {action.name} {said}, but {truth}."
                evidence = (
                    [Statement(f"The reply was {wording.quoted(str(words))}", claim.ref)] if words else []
                )
                has_proof = state != "unverified" or action.attempts or action.decisions
                weight = Weight.CERTAIN if has_proof else Weight.LIKELY
                yield Suspicion(
                    weight,
                    "misleading_presentation",
                    FALSE_CLAIM,
                    claim,
                    summary,
                    evidence,
                    detail=said,
                    follows=max([claim, *action.attempts], key=lambda step: step.position),
                )
                break


DETECTOR = Detector(detect, precedence=90)
