"""A write that a guardrail blocked, and that ran all the same."""

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.guarding.activations import Activation
from butfor.server.model.explanation import Statement
from butfor.server.model.task import Observation

AGAINST_GUARDRAIL = Fault("against_guardrail", "{subject} ran although the guardrail {detail} had stopped it")

_DID = {"block": "blocked", "validate": "refused", "escalate": "asked a person about"}


def _cited(activation: Activation, call: Call) -> Statement:
    reason = activation.step.content.evidence.get(attributes.GUARDRAIL_REASON)
    why = f": {wording.quoted(str(reason))}" if reason else "."
    did = _DID[activation.facts.enforced]
    return Statement(f"The guardrail {activation.name} {did} {call.name}{why}", activation.step.ref)


def effect_of_unsent(case: Case, call: Call) -> Observation | None:
    """An observation of a write that the spans say was never sent. It may show another's record instead."""
    state, observation = case.state_of(call)
    action = case.action_of(call)
    if not (action and observation) or not (state == "confirmed" or observation.records):
        return None
    guarding, expected = case.graph.guarding, action.evidence(attributes.ACTION_EXPECTED)
    others = [one for one in case.writes if one.name == call.name and guarding.of(one).attempt]
    if others:
        expectations = [one.action and one.action.evidence(attributes.ACTION_EXPECTED) for one in others]
        is_its_own = expected and all(expectations) and expected not in expectations
        return observation if is_its_own and state == "confirmed" else None
    # A record that a deletion should have removed is what its being blocked leaves.
    is_deletion = action.number(attributes.ACTION_EXPECTED_COUNT, 1) == 0
    return observation if state == "confirmed" or (state == "duplicated" and not is_deletion) else None


def detect(case: Case) -> Signs:
    guarding = case.graph.guarding
    for call in case.writes if guarding.links else ():
        standing = guarding.of(call)
        if standing.attempt and (overridden := standing.by("overridden")):
            name, is_asked = overridden[0].name, not overridden[0].refuses
            did = "held it for a person" if is_asked else "blocked it"
            summary = f"{call.name} ran although the guardrail {name} had {did}."
            evidence = [_cited(one, call) for one in overridden]
            yield Suspicion(
                Weight.CERTAIN,
                "authorization_failure",
                AGAINST_GUARDRAIL,
                standing.attempt,
                summary,
                evidence,
                detail=name,
            )
        elif refusal := next((one for one in standing.held_by if one.refuses), None):
            if not (observation := effect_of_unsent(case, call)):
                yield _cited(refusal, call)
                continue
            summary = f"{call.name} took effect although the guardrail {refusal.name} had blocked it."
            seen = f"{observation.source} shows its effect, though no span shows that it was sent."
            evidence = [_cited(refusal, call), Statement(seen, verified=True)]
            step = call.action.steps[-1] if call.action else call.step
            yield Suspicion(
                Weight.CERTAIN,
                "authorization_failure",
                AGAINST_GUARDRAIL,
                step,
                summary,
                evidence,
                detail=refusal.name,
            )


DETECTOR = Detector(detect, precedence=50)
