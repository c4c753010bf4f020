"""An evaluator of the type `judge`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from butfor.contract.kinds import Kind
from butfor.evaluators.result import Outcome, Target
from butfor.server.evaluation.judges.rubrics import READY
from butfor.server.investigation.errors import BadQuestionError

DEFAULT_MAX_CHARACTERS = 40_000

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class JudgeScale(BaseModel):
    model_config = ConfigDict(extra="forbid")

    min: int = Field(1, ge=0, le=10)
    max: int = Field(5, ge=0, le=10)
    pass_at: int | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be below max")
        if self.pass_at is not None and not self.min < self.pass_at <= self.max:
            raise ValueError("pass_at must be above min, and at most max")
        return self


class JudgedStep(BaseModel):
    """The last step that fits is judged."""

    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = None
    name: Name | None = None


class JudgeSpec(BaseModel):
    """With neither `labels` nor `scale`, the verdict is pass or fail."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["judge"] = "judge"
    rubric: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
    target: Target = "answer"
    step: JudgedStep | None = None
    labels: Annotated[list[Label], Field(min_length=2, max_length=10)] | None = None
    passing: Annotated[list[Label], Field(min_length=1, max_length=10)] | None = None
    scale: JudgeScale | None = None
    use_expected: bool = False
    show_steps: bool = True
    max_characters: int = Field(DEFAULT_MAX_CHARACTERS, ge=2000, le=1_000_000)
    provider: Name | None = None
    model: Name | None = None

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if self.labels and self.scale:
            raise ValueError("give labels or a scale, not both")
        if self.labels and len({label.casefold() for label in self.labels}) < len(self.labels):
            raise ValueError("the labels must all differ")
        if self.passing and not set(self.passing) <= set(self.labels or ()):
            raise ValueError("each of passing must be one of the labels")
        if self.step and self.target != "step":
            raise ValueError("step goes with the target `step`")
        if self.target == "trajectory" and not self.show_steps:
            raise ValueError("a judge of the trajectory has to be shown the steps")
        return self

    @property
    def choices(self) -> list[str]:
        """What the judge may answer, and so may a labeller."""
        if self.scale:
            return [str(point) for point in range(self.scale.min, self.scale.max + 1)]
        return self.labels or ["pass", "fail"]

    def choice_named(self, text: str) -> str | None:
        return next((one for one in self.choices if one.casefold() == text.strip().casefold()), None)

    def outcome_of(self, choice: str) -> Outcome:
        if self.scale and self.scale.pass_at is not None:
            return "pass" if int(choice) >= self.scale.pass_at else "fail"
        if self.scale or (self.labels and not self.passing):
            return "scored"
        return "pass" if choice in (self.passing or ["pass"]) else "fail"


def read_spec(spec: Mapping[str, Any]) -> JudgeSpec:
    """`ready` names a rubric to start from. What is given beside it replaces that rubric's own."""
    given = {name: value for name, value in spec.items() if name != "name"}
    ready = given.pop("ready", None)
    if ready is not None and str(ready) not in READY:
        raise BadQuestionError(f"ready: The ready rubrics are {', '.join(READY)}.")
    try:
        return JudgeSpec.model_validate(READY.get(str(ready), {}) | given)
    except ValidationError as error:
        faults = [
            ": ".join(
                filter(None, (".".join(map(str, one["loc"])), one["msg"].removeprefix("Value error, ")))
            )
            for one in error.errors()[:5]
        ]
        raise BadQuestionError(f"The judge is not valid. {'. '.join(faults)}.") from None
