"""What an evaluator says of a run."""

from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["pass", "fail", "scored", "unscored"]
Target = Literal["answer", "step", "trajectory"]


@dataclass(slots=True)
class Result:
    """`scored` has a value or label and no verdict. `unscored` is "could not score", and has neither."""

    outcome: Outcome
    reason: str = ""
    value: float | None = None
    label: str | None = None
    target: Target = "trajectory"
    trace_id: str = ""
    span_id: str = ""  # the step that is judged, or the first at fault
    cited: list[str] = field(default_factory=list)  # further span ids
