"""One case of a dataset. A JSON Lines file holds one on each line, so its fields are a file format."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, Self

from butfor import evaluators
from butfor.evaluators.specs import MAX_SPECS
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep

MAX_ID_CHARACTERS = 200

_BLANK_STEP = TrajectoryStep("other", "")


@dataclass(slots=True)
class Case:
    """An input for an agent, and what its run is held to."""

    id: str  # the same in every version of its dataset
    input: Any = None
    expected: Any = None
    criteria: list[dict[str, Any]] = field(default_factory=list)  # evaluators, each as {"type": ...}
    recording: Trajectory | None = None  # answers the agent's calls when the case runs
    metadata: dict[str, Any] = field(default_factory=dict)
    source_trace_id: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "input": self.input,
            "expected": self.expected,
            "criteria": self.criteria,
            "metadata": self.metadata,
            "source_trace_id": self.source_trace_id,
            "recording": _lean(self.recording) if self.recording else None,
        }

    def to_line(self) -> str:
        """Without the parts that are empty. Editors and `splitlines` find no line break in it."""
        value = self.to_json()
        kept = {name: part for name, part in value.items() if name == "input" or part is not None}
        kept = {name: part for name, part in kept.items() if part or name in ("input", "expected")}
        line = json.dumps(kept, ensure_ascii=False)
        for character in "\x85\u2028\u2029":
            line = line.replace(character, f"\\u{ord(character):04x}")
        return line + "\n"

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        recording = value.get("recording")
        return cls(
            id=value["id"],
            input=value.get("input"),
            expected=value.get("expected"),
            criteria=value.get("criteria") or [],
            recording=recording_from(recording) if recording else None,
            metadata=value.get("metadata") or {},
            source_trace_id=value.get("source_trace_id"),
        )


def recording_from(value: Any) -> Trajectory:
    """Raises ValueError for a value of another shape."""
    try:
        return Trajectory.from_json(dict(value))
    except (TypeError, ValueError, AttributeError):
        raise ValueError("the recording is not one that Butfor wrote") from None


def _stated(value: Trajectory | TrajectoryStep, blank: Trajectory | TrajectoryStep) -> dict[str, Any]:
    parts = {one.name: getattr(value, one.name) for one in fields(value)}
    return {name: part for name, part in parts.items() if part != getattr(blank, name)}


def _lean(recording: Trajectory) -> dict[str, Any]:
    """Without what is as by default, so that a field which a later release adds changes no stored case."""
    steps = [{"kind": step.kind, "name": step.name} | _stated(step, _BLANK_STEP) for step in recording.steps]
    return _stated(recording, Trajectory()) | {"steps": steps}


def fault_in(case: Case) -> str | None:
    """Why it cannot be stored or run, as the end of a sentence."""
    if not 0 < len(case.id) <= MAX_ID_CHARACTERS or not case.id.isprintable():
        return f"an id must be one line of at most {MAX_ID_CHARACTERS} characters."
    if case.id in (".", ".."):
        return "an id cannot be . or .., which no address can hold."
    if len(case.criteria) > MAX_SPECS:
        return f"a case has at most {MAX_SPECS} criteria."
    for number, criterion in enumerate(case.criteria, 1):
        try:
            evaluators.validate(criterion)
        except evaluators.SpecError as error:
            return f"criterion {number} is not valid. {error}"
    return None
