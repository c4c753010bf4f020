"""A recorded run as the subjects that a guardrail would have been given, each with the run before it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from butfor.contract.kinds import GuardrailTarget
from butfor.contract.shapes.content import Message
from butfor.evaluators.trajectory import Side, Trajectory, TrajectoryStep
from butfor.guardrails.live.run import LiveRun, Recording
from butfor.guardrails.past.marks import lacks_more_than_secrets
from butfor.guardrails.subjects import ModelCall, RunSoFar, Source, SourceKind, Subject, ToolCall, sources_in

STEPS_MISSING = "Steps of this run are missing from the record."

_SPEAKERS = ("agent", "task", "workflow")
_CALLS = ("tool", "action")
_RECORDING = Recording("", 0)  # a trajectory holds each call once, so none is to be told from a duplicate
_CONTEXT = ("user", "tenant", "session", "principal")


@dataclass(slots=True)
class Stated:
    """What a span says that its step in a trajectory does not."""

    writes: bool | None = None  # as the tool was annotated, where the trajectory goes by its name too
    cost: float | None = None  # as sent: the application does not know the server's prices
    goal: Any = None
    plan: Any = None
    is_foreign: bool = False  # another library recorded it
    question: str = ""  # of such a span, whose input may be a framework's whole state


@dataclass(frozen=True, slots=True)
class Moment:
    subject: Subject
    step: TrajectoryStep
    is_whole: bool  # the record holds the value as the application had it
    call: ToolCall | None = None  # the subject's own, which is no part of the run before it


@dataclass(frozen=True, slots=True)
class _Place:
    """Of a step, for the steps inside it."""

    is_in_agent: bool = False
    delegates: bool = False
    tool_call: ToolCall | None = None  # where the step is a tool


class Walk:
    """It remembers the run as the SDK does, for a guardrail that is attached around all of it."""

    def __init__(self, trajectory: Trajectory, stated: Mapping[str, Stated]) -> None:
        self._trajectory, self._steps, self._stated = trajectory, trajectory.steps, stated
        self._context = {fact: str(value) for fact, value in trajectory.context.items() if fact in _CONTEXT}
        self._run = LiveRun(STEPS_MISSING if trajectory.incomplete else "")
        self._places: dict[str, _Place] = {}
        self._around_actions = {(step.parent_id, step.name) for step in self._steps if step.kind == "action"}

    def __iter__(self) -> Iterator[Moment]:
        """A framework's run is taken to be inside an agent of the SDK, which a live guardrail would need."""
        run, steps = self._trajectory, self._steps
        if any(map(self._is_agent, steps)) or not any(self._says(step).is_foreign for step in steps):
            yield from self._moments()
            return
        yield Moment(Subject("input", run.input, run.agent, "agent"), steps[0], "input" not in run.unrecorded)
        yield from self._moments()
        if run.output is not None or "output" in run.unrecorded:
            answer = Subject("output", run.output, run.agent, "agent")
            yield Moment(answer, run.step_of(run.answer_span_id) or steps[0], "output" not in run.unrecorded)

    def _is_agent(self, step: TrajectoryStep) -> bool:
        return step.kind == "agent" and not self._says(step).is_foreign

    def _only_traces(self, step: TrajectoryStep) -> bool:
        """A framework's span around an action of the SDK, which alone is guarded."""
        return self._says(step).is_foreign and (step.span_id, step.name) in self._around_actions

    def _moments(self) -> Iterator[Moment]:
        """A step is taken to end with the last step inside it."""
        steps = self._steps
        ends_at = list(range(len(steps)))
        indexes = {step.span_id: index for index, step in enumerate(steps) if not step.from_messages}
        for index in reversed(range(len(steps))):
            if (above := indexes.get(steps[index].parent_id, index)) < index:
                ends_at[above] = max(ends_at[above], ends_at[index])
        ending: dict[int, list[TrajectoryStep]] = {}
        for index, step in enumerate(steps):
            yield from self._begin(step)
            ending.setdefault(ends_at[index], []).append(step)
            for ended in reversed(ending.pop(index, [])):
                yield from self._end(ended)

    def before(self, moment: Moment) -> RunSoFar:
        """Of the moment that was taken last."""
        return self._run.so_far(self._context, moment.call)

    def _says(self, step: TrajectoryStep) -> Stated:
        own = None if step.from_messages else self._stated.get(step.span_id)
        return own or Stated(cost=step.cost)

    def _writes(self, step: TrajectoryStep) -> bool | None:
        return step.writes if step.kind in ("action", "memory") else self._says(step).writes

    def _moment(self, step: TrajectoryStep, target: GuardrailTarget, value: Any, side: Side | None) -> Moment:
        subject = Subject(target, value, step.name, step.kind, self._writes(step))
        return Moment(subject, step, side not in step.unrecorded)

    def _begin(self, step: TrajectoryStep) -> Iterator[Moment]:
        above, goal = self._places.get(step.parent_id, _Place()), self._says(step).goal
        delegated = above.delegates or (self._is_agent(step) and above.is_in_agent)
        call = self._count(step, above) if step.kind in _CALLS else None
        if not step.from_messages:
            self._places[step.span_id] = _Place(
                above.is_in_agent or self._is_agent(step),
                delegated or call is not None,
                call if step.kind == "tool" else None,
            )
        if goal is not None:
            yield self._moment(step, "goal", goal, None)
        if call:
            if not self._only_traces(step):
                yield replace(self._moment(step, "tool_arguments", step.input, "input"), call=call)
        elif step.kind == "memory" and step.writes:
            yield self._moment(step, "tool_arguments", {"key": step.name, "content": step.input}, "input")
        elif step.kind == "llm" or (self._is_agent(step) and _has(step, "input")):
            yield self._moment(step, "input", step.input, "input")
        if step.kind == "llm":
            self._hear(step, delegated)
        elif self._says(step).is_foreign:
            if step.kind in _SPEAKERS and not delegated:
                self._add(step, "user", self._says(step).question or None, None)
        elif step.kind in _SPEAKERS and not delegated:
            self._add(step, "user", goal, None)
            self._add(step, "user", step.input, "input")

    def _count(self, step: TrajectoryStep, above: _Place) -> ToolCall:
        """A tool that only wraps the action of its name is one call with it."""
        if step.kind == "action" and above.tool_call and above.tool_call.name == step.name:
            return above.tool_call
        call = ToolCall(step.name, step.input, self._writes(step))
        self._run.tool_called(call, _RECORDING)
        return call

    def _end(self, step: TrajectoryStep) -> Iterator[Moment]:
        stated = self._says(step)
        if step.kind == "llm":
            call = ModelCall(step.version or step.name, step.input_tokens, step.output_tokens, stated.cost)
            self._run.model_answered(object(), replace(call, failed=bool(step.error)), _RECORDING)
        elif step.kind == "plan" and (stated.plan is not None or _has(step, "output")):
            is_stated = stated.plan is not None
            yield self._moment(step, "plan", *((stated.plan, None) if is_stated else (step.output, "output")))
        elif step.error or step.outcome == "held" or (step.kind == "tool" and self._only_traces(step)):
            return
        elif step.kind in _CALLS:
            result = step.output if step.exact is None else step.exact
            yield self._moment(step, "tool_result", result, "output")
            self._add(step, "tool_result", result, "output")
        elif self._is_agent(step) and _has(step, "output"):
            yield self._moment(step, "output", step.output, "output")
        elif step.kind in ("retrieval", "memory") and not step.writes:
            found = step.output if step.returned is None else step.returned
            yield self._moment(step, "retrieved", found, "output")
            self._add(step, "retrieved" if step.kind == "retrieval" else "memory", found, "output")

    def _add(self, step: TrajectoryStep, kind: SourceKind, value: Any, side: Side | None) -> None:
        source = Source(
            *(kind, value, step.name, step.span_id),
            arguments=None if kind == "user" else step.input,
            turn=self._run.turn,
            partial=side in step.unrecorded and lacks_more_than_secrets(value),
        )
        self._run.read(lambda: [source])

    def _hear(self, step: TrajectoryStep, delegated: bool) -> None:
        given, turn = step.input if isinstance(step.input, list) else [], self._run.turn
        prompt = (Message(one["role"], one["parts"]) for one in given if _is_message(one))
        self._run.read(lambda: sources_in(prompt, step.span_id, delegated, turn))
        if "input" in step.unrecorded:
            gap = Source("instructions", None, "", step.span_id, from_prompt=True, turn=turn, partial=True)
            self._run.read(lambda: [gap] if lacks_more_than_secrets(step.input) else [])


def _has(step: TrajectoryStep, side: Side) -> bool:
    return getattr(step, side) is not None or side in step.unrecorded


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value and isinstance(value.get("parts"), list)
