"""The writes of a task that followed the use of a source, and what each took from it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from butfor.contract import attributes
from butfor.server.analysis.blast.lineage import accesses, tenant_of
from butfor.server.analysis.blast.uses import Use
from butfor.server.analysis.blast.values import Values, union, values_of
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.actions import final_state, tool_actions
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.graph.values import leaves, structured
from butfor.server.model.blast_radius import AffectedWrite
from butfor.server.model.explanation import FinalState
from butfor.server.model.task import Task
from butfor.server.model.time import moment


@dataclass(slots=True)
class Attempted:
    """A write that a task made or tried."""

    write: AffectedWrite
    step: Step  # the last that could have had an effect
    tenant: str
    proposed: Any
    is_real: bool


def _final_states(task: Task) -> dict[Step, FinalState]:
    """By each step of an action, and of the stock tool calls that a reconciler has looked up."""
    graph, observed = graph_of(task), defaultdict(list)
    for observation in task.observations:
        observed[observation.action_id].append(observation)
    states: dict[Step, FinalState] = {}
    for action in (*graph.actions, *tool_actions(graph.steps, task.observations)):
        states |= dict.fromkeys(action.steps, final_state(action, observed[action.id])[0])
    return states


def _of_call(call: Call, task: Task, state: FinalState) -> Attempted:
    action = call.action
    sent = action.attempts if action else []
    step = max(sent, key=lambda step: step.position, default=call.step)
    write = AffectedWrite(
        kind="action" if action else "tool",
        name=call.name,
        trace_id=step.span.trace_id,
        span_id=step.span.span_id,
        at=moment(step.span.start_ns),
        outcome="committed" if call.outcome == "done" else "unknown",
        final_state=state,
        influence="followed",
        carried=[],
        arguments=(action and action.sent_arguments) or call.arguments,
        action_id=action.id if action else None,
        receipts=list(dict.fromkeys(filter(None, (s.detail(attributes.EXECUTION_RECEIPT) for s in sent)))),
    )
    # The source of truth outranks the agent's word that nothing happened.
    is_real = call.outcome in ("done", "unknown") or state in ("confirmed", "duplicated")
    return Attempted(write, step, tenant_of(step, task), call.arguments, is_real)


def _of_memory(task: Task) -> Iterator[Attempted]:
    for step, access in accesses(task):
        if access.is_write:
            write = AffectedWrite(
                kind="memory",
                name=access.key,
                trace_id=step.span.trace_id,
                span_id=step.span.span_id,
                at=moment(access.start_ns),
                outcome="unknown" if step.detail(attributes.MEMORY_VALIDATION) == "failed" else "committed",
                final_state="unverified",
                influence="followed",
                carried=[],
                arguments=access.content,
                revision=access.revision or None,
            )
            yield Attempted(write, step, access.tenant, None, is_real=True)


def attempted_writes(task: Task, effects: ToolEffects) -> list[Attempted]:
    states = _final_states(task)
    calls = (
        call
        for call in graph_of(task).calls
        if effects.of(call.name, call.annotated)[0] == "write" or (call.step in states and not call.action)
    )
    found = [
        *(_of_call(call, task, states.get(call.step, "unverified")) for call in calls),
        *_of_memory(task),
    ]
    return sorted(found, key=lambda attempted: attempted.step.last_position)


def unclassified_tools(task: Task, first: Use, effects: ToolEffects) -> set[str]:
    later = (call for call in graph_of(task).calls if call.position > first.step.position)
    return {call.name for call in later if effects.is_unknown(call.name, call.annotated)}


def _carried(attempted: Attempted, given: Values, asked: Values) -> list[str]:
    """Normalizing may change a value's form, so the proposal counts as well as what was sent."""
    forms = (attempted.write.arguments, attempted.proposed) if given else ()
    found = (leaf for form in forms for leaf in leaves(structured(form)))
    return list(
        dict.fromkeys(leaf.path or "value" for leaf in found if given.found_in(values_of(leaf.value)) - asked)
    )


class _Given:
    """What the uses so far gave to one tenant's writes."""

    def __init__(self, uses: Sequence[Use]) -> None:
        self._waiting = list(reversed(uses))
        self.first = uses[0] if uses else None
        self.values = Values()
        self.is_unrecorded = False

    def advance(self, position: int) -> None:
        passed = []
        while self._waiting and self._waiting[-1].step.position <= position:
            passed.append(self._waiting.pop())
        if fresh := union(use.values for use in passed) - self.values:
            self.values |= fresh
        self.is_unrecorded |= any(use.is_unrecorded for use in passed)


def following(
    task: Task, uses: Sequence[Use], writes: Sequence[Attempted]
) -> Iterator[tuple[Use, Attempted]]:
    """Each write that came after a use, with the first such use. Sets its influence."""
    if not uses:
        return
    # What the user had said before would have been used without the source.
    requests = [said.text for said in graph_of(task).requests if said.position < uses[0].step.position]
    asked = values_of(requests) if any(use.values for use in uses) else Values()
    by_tenant: dict[str, _Given] = {}
    for attempted in writes:
        if attempted.tenant not in by_tenant:
            reaching = [use for use in uses if use.tenant in (None, attempted.tenant)]
            by_tenant[attempted.tenant] = _Given(reaching)
        given, write = by_tenant[attempted.tenant], attempted.write
        if given.first and given.first.step.position <= attempted.step.last_position:
            given.advance(attempted.step.last_position)
            write.carried = _carried(attempted, given.values, asked)
            is_unknown = given.is_unrecorded or (write.arguments is None and bool(given.values))
            write.influence = "carried" if write.carried else "unknown" if is_unknown else "followed"
            yield given.first, attempted
