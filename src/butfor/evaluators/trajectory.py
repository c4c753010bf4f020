"""A run as evaluators, judges and replays see it. Cases hold it as JSON, so its fields are a file format."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

from butfor.contract.kinds import Kind

Side = Literal["input", "output"]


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
    unrecorded: list[Side] = field(default_factory=list)  # not captured, withheld, cut or masked
    error: str | None = None
    writes: bool = False
    version: str | None = None  # such as a memory's revision
    versions: dict[str, str] = field(default_factory=dict)  # {"prompt.support": "7"}
    tools: list[Any] = field(default_factory=list)  # the definitions that a model was offered
    decision: dict[str, Any] | None = None  # id, outcome, approver, reason
    final_state: str | None = None  # of an action, as the explanation gives it
    duration_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


@dataclass(slots=True)
class Trajectory:
    """Steps are in the order in which they began, across all traces of the task."""

    trace_id: str = ""
    agent: str = ""
    release: str = ""
    input: Any = None
    output: Any = None  # the final answer
    unrecorded: list[Side] = field(default_factory=list)
    error: str | None = None
    steps: list[TrajectoryStep] = field(default_factory=list)
    duration_ms: float | None = None
    cost: float | None = None  # None where a model has no price

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        """Fields that a later release has added are passed over."""
        steps = [TrajectoryStep(**_known(TrajectoryStep, step)) for step in value.get("steps", ())]
        return cls(**_known(cls, value) | {"steps": steps})


def _known(shape: type, value: dict[str, Any]) -> dict[str, Any]:
    return {one.name: value[one.name] for one in fields(shape) if one.name in value}
