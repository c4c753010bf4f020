"""One case of a dataset. A JSON Lines file holds one on each line, so its fields are a file format."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from butfor.evaluators.trajectory import Trajectory


@dataclass(slots=True)
class Case:
    id: str  # the same in every version of its dataset
    input: Any = None
    expected: Any = None
    criteria: list[dict[str, Any]] = field(default_factory=list)  # evaluators, each as {"type": ...}
    recording: Trajectory | None = None  # answers the agent's calls when the case runs
    metadata: dict[str, Any] = field(default_factory=dict)
    source_trace_id: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        recording = value.get("recording")
        return cls(
            id=value["id"],
            input=value.get("input"),
            expected=value.get("expected"),
            criteria=value.get("criteria") or [],
            recording=Trajectory.from_json(recording) if recording else None,
            metadata=value.get("metadata") or {},
            source_trace_id=value.get("source_trace_id"),
        )
