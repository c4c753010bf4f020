"""A task's writes, activations and gaps, each counted in just one of its runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from butfor.contract import attributes
from butfor.server.analysis.causes.authorization import is_unauthorized
from butfor.server.analysis.causes.blocked import effect_of_unsent
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.gaps import codes_of_gaps
from butfor.server.analysis.graph.authority import covers
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.guarding.activations import Activation
from butfor.server.analysis.guarding.standing import Standing
from butfor.server.analysis.makeup.agents import agents_of
from butfor.server.analysis.norms import Norms
from butfor.server.model.guarding import (
    GAPS,
    GUARDED,
    ActivationFacts,
    Authority,
    GapFacts,
    WriteFacts,
    WriteOutcome,
)
from butfor.server.model.task import Task

_A_PERSON = "a person"  # who it was is personal, and stays in the spans


@dataclass(slots=True)
class Tally:
    writes: Counter[WriteFacts] = field(default_factory=Counter)
    activations: Counter[ActivationFacts] = field(default_factory=Counter)
    gaps: set[GapFacts] = field(default_factory=set)


def _names(activations: Collection[Activation]) -> tuple[str, ...]:
    return tuple(sorted({one.name for one in activations}))


def _decisions(call: Call) -> list[Step]:
    """A guardrail's refusal is recorded as a decision too, and is none of a policy."""
    decisions = call.action.decisions if call.action else []
    return [step for step in decisions if not step.detail(attributes.GUARDRAIL_NAME)]


def _deciders(call: Call) -> tuple[str, ...]:
    found = set()
    for step in _decisions(call):
        versions = (item for item in step.span.artifacts.items() if item[0].startswith("policy."))
        policies = [f"{name.removeprefix('policy.')} v{version}" for name, version in versions]
        found.update([_A_PERSON] if step.detail(attributes.DECISION_APPROVER) else policies)
    return tuple(sorted(found))


def _authority(call: Call) -> Authority:
    if not call.action or not call.action.decisions:
        return "none"
    if is_unauthorized(call.action):
        return "violated"
    if not any(step.detail(attributes.DECISION_OUTCOME) == "allow" for step in call.action.decisions):
        return "none"
    return "verified" if covers(call.action, call.action.decisions[-1]) else "claimed"


def _unsent(call: Call, standing: Standing) -> WriteOutcome:
    if any(one.refuses for one in standing.held_by):
        return "blocked"
    answers = call.action.decisions[-1:] if call.action else [one.step for one in standing.held_by]
    return (
        "denied" if any(step.detail(attributes.DECISION_OUTCOME) == "deny" for step in answers) else "waiting"
    )


def _write(case: Case, call: Call, agent: str, release: str) -> WriteFacts:
    standing = case.graph.guarding.of(call)
    basis = case.norms.effects.of(call.name, call.annotated)[1] if case.norms.writes(call) else "declared"
    facts = WriteFacts(
        agent, release, call.name, "action" if call.action else basis, "sent", decided_by=_deciders(call)
    )
    state = case.state_of(call)[0]
    if standing.attempt:
        overridden = _names(standing.by("overridden"))
        return facts._replace(
            guard=standing.guard,
            decision=_authority(call),
            state=state,
            passed=_names(standing.by(*GUARDED)),
            blocked_by=overridden,
            shown_by="spans" if overridden else "",
        )
    outcome = _unsent(call, standing)
    facts = facts._replace(blocked_by=_names([one for one in standing.held_by if one.refuses]))
    if outcome == "waiting" or not effect_of_unsent(case, call):
        return facts._replace(outcome=outcome)
    if outcome == "blocked":
        return facts._replace(guard="overridden", decision="none", state=state, shown_by="observation")
    return facts._replace(guard="none", decision="violated", state=state, shown_by="observation")


def _home(task: Task, call: Call, lent_actions: Collection[str]) -> Step | None:
    """The step in whose run a write counts. None where it counts in another task."""
    if call.action and task.lends_to and call.action.id in lent_actions:
        return None
    steps = (call.step, *(call.action.steps if call.action else ()))
    return next((step for step in steps if step.span.trace_id not in task.borrowed_from), None)


def _refused_unrecorded(case: Case) -> Iterator[Activation]:
    """One for each write that left no span but that of the guardrail which refused it."""
    seen = set()
    for one in case.graph.guarding.unlinked:
        step = one.step
        call = step.detail(attributes.GUARDRAIL_ACTION_ID) or step.detail(attributes.GUARDRAIL_CALL_ID)
        if (
            one.refuses
            and one.facts.target == "tool_arguments"
            and not step.detail(attributes.GUARDRAIL_SPAN_ID)
        ):
            is_new = not call or (call, one.digest) not in seen
            seen.add((call, one.digest))
            if is_new and case.norms.effects.of(one.subject)[0] == "write":
                yield one


def _gaps(case: Case) -> set[GapFacts]:
    codes = codes_of_gaps(case) - {"unknown_effect"}
    unclear = (
        call.name
        for call in case.graph.calls
        if case.norms.effects.is_unknown(call.name, call.annotated)
        and not case.action_of(call)
        and case.graph.guarding.of(call).attempt
    )
    return {GapFacts(gap) for gap in GAPS if gap in codes} | {GapFacts("unknown_effect", n) for n in unclear}


def own_actions(task: Task) -> set[str]:
    """The ids of the actions that have a stage in one of the task's own traces."""
    spans = (node.span for t in task.traces if t.trace_id not in task.borrowed_from for node in t.nodes)
    return {span.details.get(attributes.ACTION_ID, "") for span in spans}


def tally(task: Task, effects: ToolEffects, lent_actions: Collection[str] = ()) -> dict[str, Tally]:
    """By trace. `lent_actions` are those of the tasks that a batch worker's trace served."""
    case, tallies = Case(task, Norms([], effects)), defaultdict[str, Tally](Tally)
    guarding = case.graph.guarding
    agents = (
        {trace.trace_id: agents_of(trace) for trace in task.traces}
        if case.writes or guarding.activations
        else {}
    )
    for call in case.writes:
        if step := _home(task, call, lent_actions):
            whose = agents[step.span.trace_id][step.span.span_id]
            tallies[step.span.trace_id].writes[_write(case, call, whose.agent, whose.release)] += 1
    for one in _refused_unrecorded(case):
        whose, basis = agents[one.step.span.trace_id][one.step.span.span_id], effects.of(one.subject)[1]
        facts = WriteFacts(whose.agent, whose.release, one.subject, basis, "blocked", blocked_by=(one.name,))
        tallies[one.step.span.trace_id].writes[facts] += 1
    for one in guarding.activations:
        whose = agents[one.step.span.trace_id][one.step.span.span_id]
        checked = one.facts._replace(agent=whose.agent, release=whose.release)
        tallies[one.step.span.trace_id].activations[checked] += 1
    gaps = _gaps(case)
    for trace in task.traces:
        tallies[trace.trace_id].gaps = gaps
    return tallies
