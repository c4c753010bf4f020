"""What an evaluator says of a run."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import Any, Literal, Self

from butfor.evaluators.trajectory import known_fields

Outcome = Literal["pass", "fail", "scored", "unscored"]
Target = Literal["answer", "step", "trajectory"]


@dataclass(slots=True)
class Result:
    """`scored` has a value or label and no verdict. `unscored` is "could not score", and has neither."""

    outcome: Outcome
    reason: str = ""
    value: float | None = None
    label: str | None = None
    _: KW_ONLY
    target: Target = "trajectory"
    trace_id: str = ""
    span_id: str = ""  # the step that is judged, or the first at fault
    cited: list[str] = field(default_factory=list)  # further span ids
    evaluator: str = ""
    evaluator_version: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        return cls(**known_fields(cls, value))


def overall(results: Iterable[Result]) -> Literal["pass", "fail", "unscored"]:
    """A pass takes at least one verdict, no failure, and nothing that could not be scored."""
    outcomes = {result.outcome for result in results}
    if "fail" in outcomes:
        return "fail"
    return "pass" if "pass" in outcomes and "unscored" not in outcomes else "unscored"
