"""Questions about all of a project's traffic, and their answers. `docs/metrics.md` defines each metric."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

MAX_QUESTIONS = 60
MAX_BUCKETS = 1500
MAX_TOP = 100
MAX_POINTS = 500_000  # in all the answers to one request

MetricName = Literal[
    "runs",
    "spans",
    "model_calls",
    "tool_calls",
    "errors",
    "error_rate",
    "failed_runs",
    "failure_rate",
    "span_errors",
    "model_errors",
    "model_error_rate",
    "run_latency",
    "model_latency",
    "tool_latency",
    "time_to_first_token",
    "tokens",
    "input_tokens",
    "cached_input_tokens",
    "output_tokens",
    "cost",
    "cost_per_run",
    "tool_failures",
    "tool_failure_rate",
    "tool_retries",
    "denials",
    "escalations",
    "guardrail_hits",
    "final_states",
    "scores",
    "pass_rate",
    "mean_score",
    "ratings",
    "bad_rating_rate",
    "mean_rating",
    "feedback",
]
Split = Literal[
    "workflow",
    "release",
    "model",
    "prompt",
    "tool",
    "tenant",
    "user",
    "service",
    "environment",
    "status",
    "guardrail",
    "final_state",
    "evaluator",
    "outcome",
    "sentiment",
    "kind",
]
Unit = Literal["count", "ratio", "milliseconds", "tokens", "usd", "number"]  # a ratio is from 0 to 1
Statistic = Literal["sum", "rate", "mean", "percentile"]


@dataclass(frozen=True, slots=True)
class Metric:
    name: MetricName
    title: str
    group: str  # a heading to list it under
    description: str
    unit: Unit
    statistic: Statistic  # only sums can be stacked or added up over time
    splits: tuple[Split, ...]
    overlapping_splits: tuple[Split, ...] = ()  # under these, a run may count in several series
    usual_split: Split | None = None
    worse: Literal["higher", "lower"] | None = None
    needs_evidence: bool = False


@dataclass(frozen=True, slots=True)
class Question:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    metric: MetricName
    split: Split | None = None
    filter: str = ""
    since: datetime | None = None  # a day before `until`, unless given
    until: datetime | None = None  # now, unless given
    bucket: str = "auto"  # or "whole" for one bucket, or a size such as 5m, 1h, 1d or 1w
    time_zone: str = "UTC"  # where days begin
    percentile: float = 95  # of a latency
    evaluator: str | None = None  # whose scores count; all, unless given
    top: int = 8  # the values of the split that get a series of their own


@dataclass(frozen=True, slots=True)
class Period:
    """A run belongs to the period in which it started, and so do all its calls."""

    since: datetime
    until: datetime


@dataclass(slots=True)
class Series:
    key: str | None  # the split's value, "" where there is none; None without a split, and for the others
    label: str
    is_other: bool
    values: list[float | None]  # one for each bucket; None where there is nothing to measure
    samples: list[int]  # how many runs, calls, writes or scores each value rests on
    total: float | None  # the metric over the whole range
    filter: str  # with a bucket's times, it gives exactly the runs behind that value
    trouble_filter: str | None = None  # of a rate: those of the runs that went wrong


@dataclass(frozen=True, slots=True)
class ReleaseMark:
    service: str
    release: str
    first_seen_at: datetime


@dataclass(slots=True)
class Answer:
    metric: MetricName
    title: str
    unit: Unit
    split: Split | None
    bucket: str  # the size that was used, or "whole"
    buckets: list[Period]  # the first and the last are cut to the range
    series: list[Series]  # the largest first, and the others last; without a split, exactly one
    total: float | None  # over the whole range and all series
    releases: list[ReleaseMark] = field(default_factory=list)  # first seen in the range; none for "whole"
    lag_seconds: float = 0  # above 0 while the figures trail behind what is stored
    notes: list[str] = field(default_factory=list)  # what the figures leave out, such as unpriced calls
