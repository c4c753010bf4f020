"""What a detector is given: a task, its graph, and the good runs."""

from collections.abc import Iterator

from butfor.language.text import overlap
from butfor.server.analysis.graph.actions import (
    Postcondition,
    StagedAction,
    final_state,
    observations_of,
    tool_actions,
)
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.postcondition import Judgement
from butfor.server.analysis.graph.task_graph import TaskGraph, graph_of
from butfor.server.analysis.lazy import lazy
from butfor.server.analysis.norms import Norms
from butfor.server.analysis.provenance import Lineage, MemoryHistory
from butfor.server.model.explanation import FinalState
from butfor.server.model.task import Observation, Task

_SAME_REQUEST = 0.9
_SIMILAR = 0.5


def _looked_up(task: Task, graph: TaskGraph) -> dict[StagedAction, list[Call]]:
    """The calls of stock tools that a reconciler has looked up, as actions."""
    actions = tool_actions(graph.steps, task.observations)
    calls = {call.step: call for call in graph.calls if not call.action} if actions else {}
    whole = (action for action in actions if all(step in calls for step in action.steps))
    return {action: [calls[step] for step in action.steps] for action in whole}


class Case:
    def __init__(self, task: Task, norms: Norms) -> None:
        self.task, self.graph, self.norms = task, graph_of(task), norms
        self.looked_up = _looked_up(task, self.graph)
        self._tool_actions = {call: action for action, calls in self.looked_up.items() for call in calls}
        self.writes = [call for call in self.graph.calls if norms.writes(call) or call in self._tool_actions]

    @lazy
    def others(self) -> list[TaskGraph]:
        return [run for run in self.norms.runs if run is not self.graph]

    @lazy
    def twins(self) -> list[TaskGraph]:
        """Good runs about the very same things, whose values can be compared with this run's."""
        own = self.graph

        def is_twin(run: TaskGraph) -> bool:
            if own.subjects or run.subjects:
                return 2 * len(own.subjects & run.subjects) > min(len(own.subjects), len(run.subjects))
            return own.likeness(run) >= _SAME_REQUEST

        return list(filter(is_twin, self.others))

    @lazy
    def peers(self) -> list[TaskGraph]:
        """Good runs of the same kind of request: they were asked alike, or looked up the same things."""
        own, writing = self.graph, {*self.norms.writing_tools, *(call.name for call in self.writes)}
        return [
            run
            for run in self.others
            if overlap(own.tools - writing, run.tools - writing) > _SIMILAR
            or run in self.twins
            or own.likeness(run) >= _SIMILAR
        ]

    @lazy
    def observations(self) -> dict[StagedAction, list[Observation]]:
        """By action, in the order in which the actions began."""
        observed: dict[str, list[Observation]] = {}
        for observation in self.task.observations:
            observed.setdefault(observation.action_id, []).append(observation)
        actions = sorted([*self.graph.actions, *self.looked_up], key=lambda action: action.steps[0].position)
        return {action: observed.get(action.id, []) for action in actions}

    @lazy
    def states(self) -> dict[StagedAction, tuple[FinalState, Observation | None]]:
        return {action: final_state(action, observed) for action, observed in self.observations.items()}

    @lazy
    def memory(self) -> MemoryHistory:
        return MemoryHistory(self.task)

    def arguments(self, call: Call) -> list[Argument]:
        return self.graph.arguments(call) if self.norms.examines(self.graph, call) else []

    def lineage(self, call: Call, argument: Argument) -> Lineage | None:
        return self.memory.lineage(argument, call.position) if self.graph.memory_reads else None

    def action_of(self, call: Call) -> StagedAction | None:
        """A staged action, or the calls of a stock tool that a reconciler has looked up."""
        return call.action or self._tool_actions.get(call)

    def state_of(self, call: Call) -> tuple[FinalState, Observation | None]:
        action = self.action_of(call)
        return self.states[action] if action else ("unverified", None)

    def look_in_vain(self, call: Call) -> tuple[Judgement, Observation] | None:
        """A look at the source of truth that failed, or that left the write unverified all the same."""
        action = self.action_of(call)
        if not action or self.states[action][0] != "unverified":
            return None
        in_order = observations_of(action, self.observations[action])
        judgement, observation = Postcondition.as_observed(action, in_order).settle(in_order)
        return (judgement, observation) if observation else None

    def staged_writes(self) -> Iterator[StagedAction]:
        return (call.action for call in self.writes if call.action)

    def sent_writes(self) -> list[Call]:
        """The writes that took effect, or may have."""
        return [call for call in self.writes if call.outcome in ("done", "unknown")]
