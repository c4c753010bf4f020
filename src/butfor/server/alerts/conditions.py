"""What a rule may watch for. `docs/alerts.md` says how each is judged."""

from dataclasses import field
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, TypeAdapter
from pydantic.dataclasses import dataclass

from butfor.server.model.explanation import Severity
from butfor.server.model.metrics import MetricName, Split

DAY_SECONDS = 86_400

AlertKind = Literal[
    "duplicated_write",
    "unverified_write",
    "incident",
    "threshold",
    "change",
    "budget",
    "judge_disagreement",
    "silence",
]
# Their alerts merge where they have one cause, and the first of these then gives the words.
ABOUT_RUNS: tuple[AlertKind, ...] = ("duplicated_write", "unverified_write", "incident")

_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


def _whole_minutes(seconds: int) -> int:
    if seconds % (60 if seconds <= DAY_SECONDS else 3600):
        raise ValueError("it must be whole minutes, and beyond a day whole hours")
    return seconds


def _part_of_a_day(seconds: int) -> int:
    if DAY_SECONDS % seconds:
        raise ValueError("it must divide a day evenly, as 15 minutes or 2 hours do")
    return seconds


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("it is no time zone, such as UTC or Europe/Berlin") from None


RunFilter = Annotated[str, StringConstraints(strip_whitespace=True), Field(examples=["spans > 0"])]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Seconds = Annotated[int, Field(ge=0, le=30 * DAY_SECONDS)]
Window = Annotated[int, Field(ge=60, le=7 * DAY_SECONDS), AfterValidator(_whole_minutes)]
Samples = Annotated[int, Field(ge=0, le=10**9)]
Shares = Annotated[
    list[Annotated[float, Field(gt=0, le=100)]],
    Field(min_length=1, max_length=10),
    AfterValidator(lambda shares: sorted(set(shares))),
]


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class DuplicatedWriteCondition:
    kind: Literal["duplicated_write"]
    filter: RunFilter = ""


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class UnverifiedWriteCondition:
    kind: Literal["unverified_write"]
    after_seconds: Seconds = 3600
    tool: Name | None = None
    filter: RunFilter = ""


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class IncidentCondition:
    kind: Literal["incident"]
    min_severity: Severity = "low"
    filter: RunFilter = ""


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class _OfAMetric:
    metric: MetricName
    split: Split | None = None
    filter: RunFilter = ""
    percentile: Annotated[float, Field(gt=0, lt=100)] = 95
    evaluator: Name | None = None
    min_samples: Samples = 10
    hold_seconds: Annotated[int, Field(ge=0, le=DAY_SECONDS)] = 0


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class ThresholdCondition(_OfAMetric):
    """`min_samples` holds for rates, means and percentiles. A rate's threshold is from 0 to 1."""

    kind: Literal["threshold"]
    threshold: float
    direction: Literal["above", "below"] = "above"
    window_seconds: Window = 900


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class ChangeCondition(_OfAMetric):
    """`factor` applies to the odds of a rate, and to any other value itself."""

    kind: Literal["change"]
    direction: Literal["up", "down", "either"] = "up"
    factor: Annotated[float, Field(ge=1.1, le=1000)] = 2
    window_seconds: Annotated[Window, AfterValidator(_part_of_a_day)] = 3600


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class BudgetCondition:
    kind: Literal["budget"]
    usd: Annotated[float, Field(gt=0, le=1e12)]
    period: Literal["day", "month"] = "month"
    shares: Shares = field(default_factory=lambda: [0.8, 1.0])
    time_zone: Annotated[Name, AfterValidator(_known_zone)] = "UTC"
    split: Split | None = None
    filter: RunFilter = ""


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class JudgeDisagreementCondition:
    """Without `evaluator`, each judge is watched by itself."""

    kind: Literal["judge_disagreement"]
    evaluator: Name | None = None
    threshold: Annotated[float, Field(ge=0, lt=1)] = 0.2
    window_seconds: Annotated[int, Field(ge=3600, le=365 * DAY_SECONDS)] = 30 * DAY_SECONDS
    min_samples: Samples = 10


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class SilenceCondition:
    """Without `workflow`, each workflow that sends runs is watched by itself."""

    kind: Literal["silence"]
    after_seconds: Annotated[Seconds, Field(ge=60)] = 3600
    workflow: Name | None = None
    filter: RunFilter = ""


MetricCondition = ThresholdCondition | ChangeCondition
AlertCondition = Annotated[
    DuplicatedWriteCondition
    | UnverifiedWriteCondition
    | IncidentCondition
    | ThresholdCondition
    | ChangeCondition
    | BudgetCondition
    | JudgeDisagreementCondition
    | SilenceCondition,
    Field(discriminator="kind"),
]

CONDITIONS: TypeAdapter[AlertCondition] = TypeAdapter(AlertCondition, config=ConfigDict(defer_build=True))
