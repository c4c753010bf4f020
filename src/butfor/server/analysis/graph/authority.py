"""How far a decision is more than the agent's word."""

from butfor.contract import attributes
from butfor.contract.attestations import claimed_name
from butfor.server.analysis.graph.actions import StagedAction
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.capture import KEYED_DIGEST
from butfor.server.model.trust import RefusedToken


def are_same(one: str, other: str) -> bool | None:
    """None where two digests cannot be compared.

    A capture policy that hides arguments keys their digest, and may have been set between the two.
    """
    if one and other and one.startswith(KEYED_DIGEST) == other.startswith(KEYED_DIGEST):
        return one == other
    return None


def digests_differ(one: Step, other: Step) -> bool:
    return are_same(one.detail(attributes.ACTION_DIGEST), other.detail(attributes.ACTION_DIGEST)) is False


def is_signed(decision: Step) -> bool:
    return decision.span.vouched.decision is not None


def refusal_of(decision: Step) -> RefusedToken | None:
    return next((token for token in decision.span.vouched.refused if token.kind == "decision"), None)


def claimed_outcome(decision: Step) -> str:
    is_overruled = attributes.DECISION_OUTCOME in decision.span.vouched.overruled
    return decision.detail(claimed_name(attributes.DECISION_OUTCOME)) if is_overruled else ""


def misstated(action: StagedAction, decision: Step) -> Step | None:
    """A stage that gives the digest which was signed, and shows arguments that have another."""
    if not is_signed(decision) or action.sender_withholds_arguments:
        return None
    digest = decision.detail(attributes.ACTION_DIGEST)
    unfitting = (step for step in action.steps if step.span.vouched.digest_fits is False)
    return next((step for step in unfitting if step.detail(attributes.ACTION_DIGEST) == digest), None)


def is_for_another(action: StagedAction, decision: Step) -> bool:
    """The id that was signed, on stages that name another action."""
    named = {step.detail(attributes.ACTION_NAME) for step in action.steps} - {""}
    return is_signed(decision) and bool(named - {decision.detail(attributes.ACTION_NAME)})


def covers(action: StagedAction, decision: Step) -> bool:
    """Whether the decision is signed, and the record says that its very arguments were the action's."""
    sent = [step.detail(attributes.ACTION_DIGEST) for step in action.attempts]
    normalized = [step.detail(attributes.ACTION_DIGEST) for step in action.stage("normalize")[-1:]]
    digests = {digest or "".join(normalized) for digest in sent or normalized}
    return (
        is_signed(decision)
        and digests <= {decision.detail(attributes.ACTION_DIGEST)}
        and not misstated(action, decision)
        and not is_for_another(action, decision)
    )
