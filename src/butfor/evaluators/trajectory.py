"""A run as evaluators, judges and replays see it. Cases hold it as JSON, so its fields are a file format.

`docs/evaluators.md` says what each kind of step holds.
"""

from dataclasses import KW_ONLY, MISSING, asdict, dataclass, field, fields
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from butfor.contract.kinds import Kind

Side = Literal["input", "output"]
# `unknown` may or may not have taken effect. `held` was never sent: it was denied or awaits approval.
CallOutcome = Literal["done", "failed", "unknown", "held"]


@dataclass(slots=True)
class TrajectoryStep:
    """One call or piece of work. An action is one step, with its arguments as they were sent."""

    kind: Kind
    name: str  # of the tool, action, agent, index or memory key; of a model call, the model
    trace_id: str = ""
    span_id: str = ""
    parent_id: str = ""  # the span of the nearest step above
    input: Any = None  # arguments, messages, a query, or the value that memory was given
    output: Any = None  # a result, the reply's messages, documents, or the value that memory held
    _: KW_ONLY
    unrecorded: list[Side] = field(default_factory=list)  # not captured, withheld, cut or masked
    error: str | None = None
    writes: bool = False
    version: str | None = None  # such as a memory's revision
    versions: dict[str, str] = field(default_factory=dict)  # {"prompt.support": "7"}
    tools: list[Any] = field(default_factory=list)  # the definitions that a model was offered
    decision: dict[str, Any] | None = None  # the latest: id, outcome, approver, reason and more
    final_state: str | None = None  # of an action, as the explanation gives it
    duration_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    called_with: Any = None  # the arguments of the function that called a model or searched
    returned: Any = None  # a reply or documents in the application's own form, where `output` differs
    exact: Any = None  # a result that was a number, a boolean, or text that looks like JSON
    parameters: dict[str, Any] = field(default_factory=dict)  # a model's temperature, a search's filters
    finish_reason: str | None = None  # of a model call
    outcome: CallOutcome | None = None  # of a tool or an action
    call_id: str | None = None  # the model's id for a call of a tool
    from_messages: bool = False  # a call with no span of its own; `span_id` is the model call that asked
    proposed: Any = None  # an action's arguments before they were normalized
    earlier_decisions: list[dict[str, Any]] = field(default_factory=list)  # oldest first
    attempts: list[dict[str, Any]] = field(default_factory=list)
    claim: str | None = None  # what the user was last told of an action
    other_spans: list[str] = field(default_factory=list)  # an action's stages; other records of a call

    @property
    def span_ids(self) -> list[str]:
        return [self.span_id, *self.other_spans]


@dataclass(slots=True)
class Trajectory:
    """Steps are in the order in which they began, across all traces of the task."""

    trace_id: str = ""
    _: KW_ONLY
    agent: str = ""
    release: str = ""
    input: Any = None
    output: Any = None  # the final answer
    unrecorded: list[Side] = field(default_factory=list)
    error: str | None = None
    steps: list[TrajectoryStep] = field(default_factory=list)
    duration_ms: float | None = None  # without the waits between a task's traces
    cost: float | None = None  # None where a model has no price
    incomplete: bool = False  # whole steps may be missing
    answer_span_id: str = ""  # the step that gave `output`
    # Those of user, tenant, session, principal, workflow and keys that were stated.
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def calls(self) -> list[TrajectoryStep]:
        """Tools and actions, without the tools that only wrap an action or do its work."""
        actions = {step.name for step in self.steps if step.kind == "action"}
        within_actions: set[str] = set()
        calls = []
        for step in self.steps:
            is_within = step.parent_id in within_actions
            if step.span_id and (is_within or step.kind == "action"):
                within_actions.add(step.span_id)
            if step.kind == "action" or (step.kind == "tool" and not is_within and step.name not in actions):
                calls.append(step)
        return calls

    def step_of(self, span_id: str) -> TrajectoryStep | None:
        """The step that a span belongs to."""
        return next((step for step in self.steps if span_id and span_id in step.span_ids), None)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        """Fields that a later release has added are passed over. Raises ValueError for a wrong shape."""
        known = known_fields(cls, value)
        known["steps"] = [
            TrajectoryStep(**known_fields(TrajectoryStep, step)) for step in known.get("steps", ())
        ]
        return cls(**known)


def known_fields(shape: type, value: Any) -> dict[str, Any]:
    """Null stands for a field's default."""
    if not isinstance(value, dict):
        raise ValueError(f"A {shape.__name__} must be a JSON object.")
    known = {}
    for one in fields(shape):
        if (given := value.get(one.name)) is None:
            if one.default is MISSING and one.default_factory is MISSING:
                raise ValueError(f"A {shape.__name__} needs “{one.name}”.")
        elif _suits(given, one.type):
            known[one.name] = given
        else:
            raise ValueError(f"In a {shape.__name__}, “{one.name}” cannot be {given!r:.60}.")
    return known


def _suits(value: Any, annotation: Any) -> bool:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(_suits(value, one) for one in inner)
    if origin is list:
        return isinstance(value, list) and all(_suits(item, inner[0]) for item in value)
    if annotation is Any or annotation is TrajectoryStep:
        return True
    return isinstance(
        value, str if origin is Literal else (int, float) if annotation is float else origin or annotation
    )
