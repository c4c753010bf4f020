"""The nodes of one write, from its proposal through its attempts to the final state and the claim."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.account import observed_clause
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.diagram.sketch import Sketch, lapse_between
from butfor.server.analysis.graph.actions import StagedAction, key_of, outcome_of
from butfor.server.analysis.graph.authority import is_signed
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.values import Leaf, leaves
from butfor.server.model.causal_graph import CausalNode

_DECIDED = {"allow": "Allowed", "deny": "Denied", "escalate": "Escalated"}
_ANSWERS = {"timeout": "timed out", "error": "failed", "queued": "queued"}
_REPORTED = {"done": "reported success", "failed": "failed", "unknown": "no answer", "held": "not sent"}
_ENDS_SHOWN = 2
_ARGUMENTS_SHOWN = 6


def _arguments(step: Step) -> str:
    return _listed(leaves(step.content.evidence.get(attributes.ACTION_ARGUMENTS)))


def _listed(arguments: Iterable[Leaf]) -> str:
    return ", ".join(
        f"{leaf.path} {wording.shown(leaf.value)}" for leaf in islice(arguments, _ARGUMENTS_SHOWN)
    )


def _few(steps: Sequence[Step], blamed: set[Step]) -> list[Step]:
    """The first, the last and those at fault."""
    ends = {*steps[:_ENDS_SHOWN], *steps[-_ENDS_SHOWN:]}
    return [step for step in steps if step in ends or step in blamed]


def _attempt(sketch: Sketch, action: StagedAction, step: Step) -> CausalNode:
    number = f"Attempt {action.attempts.index(step) + 1}" if len(action.attempts) > 1 else "Sent"
    answer = _ANSWERS.get(step.detail(attributes.EXECUTION_TRANSPORT))
    key = key_of(step)
    outcome = {"unknown": "outcome unknown"}.get(outcome_of(step), f"reported as {outcome_of(step)}")
    detail = ", ".join(filter(None, (answer, outcome, f"key {key}" if key else "no idempotency key")))
    return sketch.node("attempt", step, number, detail)


def _stage(sketch: Sketch, call: Call, action: StagedAction, step: Step) -> CausalNode:
    stage = step.detail(attributes.ACTION_STAGE)
    if stage == "authorize":
        decided = _DECIDED.get(step.detail(attributes.DECISION_OUTCOME), "Decided")
        reason = step.content.evidence.get(attributes.DECISION_REASON)
        detail = f"by {wording.decider(step)}{f': {reason}' if reason else ''}"
        node = sketch.node("decision", step, decided, detail)
        node.verified = is_signed(step)
        return node
    if stage == "normalize":
        return sketch.node("normalization", step, "Normalized", _arguments(step))
    if step in action.attempts:
        return _attempt(sketch, action, step)
    return sketch.node("proposal", step, f"Proposed {call.name}", _arguments(step))


def _chained(sketch: Sketch, drawn: Sequence[tuple[Step, CausalNode]]) -> None:
    for (earlier, one), (later, other) in pairwise(drawn):
        is_linked = earlier.span.trace_id != later.span.trace_id
        sketch.edge(one, other, "link" if is_linked else "stage", lapse_between(earlier, later))


def _state(sketch: Sketch, case: Case, call: Call, last: tuple[Step, CausalNode]) -> CausalNode:
    state, observation = case.state_of(call)
    seen = observed_clause(case, call)
    detail = seen or "Only the agent's own record says what happened"
    node = sketch.node("state", last[0], state.capitalize(), detail, ("state", call))
    node.verified, node.agent = observation is not None, None
    if state not in ("pending", "unverified"):
        node.is_as_expected = state == ("absent" if call.outcome in ("held", "failed") else "confirmed")
    sketch.edge(last[1], node, "outcome")
    return node


def reply_node(sketch: Sketch, case: Case) -> CausalNode | None:
    reply = case.graph.reply
    if reply is None:
        return None
    return sketch.node("claim", reply.step, "Told the user", wording.quoted(reply.text), "reply")


def draw_action(
    sketch: Sketch, case: Case, call: Call, action: StagedAction, blamed: set[Step]
) -> CausalNode:
    groups = (action.stage("normalize"), action.decisions, action.attempts)
    steps = sorted(
        {call.step, *(s for group in groups for s in _few(group, blamed))}, key=lambda s: s.position
    )
    drawn = [(step, _stage(sketch, call, action, step)) for step in steps]
    _chained(sketch, drawn)
    sent = [pair for pair in drawn if pair[1].role == "attempt"]
    _state(sketch, case, call, (sent or drawn)[-1])
    for claim in _few(action.claims, blamed):
        words = wording.quoted(str(claim.content.output)) if claim.content.output else ""
        told = sketch.node(
            "claim", claim, f"Told the user: {claim.detail(attributes.CLAIM)}", words, (claim.ref, "claim")
        )
        before = [node for step, node in drawn if step.position <= claim.position]
        sketch.edge(before[-1] if before else None, told, "stage")
    if not action.claims and (reply := reply_node(sketch, case)):
        sketch.edge(drawn[-1][1], reply, "stage")
    return drawn[steps.index(call.step)][1]


def _calls(sketch: Sketch, calls: list[Call], blamed: set[Step]) -> Iterator[tuple[Step, CausalNode]]:
    shown = set(_few([call.step for call in calls], blamed))
    for number, call in enumerate(calls, 1):
        if call.step in shown:
            title = f"{call.name}, call {number} of {len(calls)}" if len(calls) > 1 else f"Called {call.name}"
            detail = _REPORTED[call.outcome] + (f": {call.error}" if call.error else "")
            yield (
                call.step,
                sketch.node(
                    "attempt",
                    call.step,
                    title,
                    detail,
                    call.step.ref if call.step.span.kind == "tool" else call,
                ),
            )


def draw_calls(sketch: Sketch, case: Case, calls: list[Call], blamed: set[Step]) -> CausalNode:
    """Calls of a stock tool that ask for the same thing."""
    first = calls[0]
    passed = _listed(first.leaves)
    proposer = first.proposer or first.step
    proposal = sketch.node("proposal", proposer, f"Proposed {first.name}", passed, ("proposal", first))
    drawn = [(proposer, proposal), *_calls(sketch, calls, blamed)]
    _chained(sketch, drawn)
    if case.norms.writes(first):
        _state(sketch, case, calls[-1], drawn[-1])
    if reply := reply_node(sketch, case):
        sketch.edge(drawn[-1][1], reply, "stage")
    return proposal
