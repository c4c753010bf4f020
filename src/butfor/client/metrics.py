"""Metrics of all traffic, as `Client.metrics`."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, Required, TypedDict, Unpack, cast

from butfor.client.arguments import given
from butfor.client.section import Section

Unit = Literal["count", "ratio", "milliseconds", "tokens", "usd", "number"]


class Metric(TypedDict):
    name: str
    title: str
    group: str
    description: str
    unit: Unit
    statistic: Literal["sum", "rate", "mean", "percentile"]
    splits: list[str]
    overlapping_splits: list[str]
    usual_split: str | None
    worse: Literal["higher", "lower"] | None
    needs_evidence: bool


class QuestionOptions(TypedDict, total=False):
    """The range is the last day unless given. `bucket` is auto, whole, or a size such as 5m, 1h or 1d."""

    split: str | None
    filter: str | None
    since: datetime | None
    until: datetime | None
    bucket: str | None
    time_zone: str | None
    percentile: float | None
    evaluator: str | None
    top: int | None


class Question(QuestionOptions, total=False):
    metric: Required[str]


class Period(TypedDict):
    since: str
    until: str


class Series(TypedDict):
    """`Client.runs(series["filter"], since=..., until=...)` lists the stored runs behind a value."""

    key: str | None
    label: str
    is_other: bool
    values: list[float | None]
    samples: list[int]
    total: float | None
    filter: str
    trouble_filter: str | None


class ReleaseMark(TypedDict):
    service: str
    release: str
    first_seen_at: str


class Answer(TypedDict):
    metric: str
    title: str
    unit: Unit
    split: str | None
    bucket: str
    buckets: list[Period]
    series: list[Series]
    total: float | None
    releases: list[ReleaseMark]
    lag_seconds: float
    notes: list[str]


class Metrics(Section):
    def catalogue(self) -> list[Metric]:
        """The metrics that may be asked for, with their units and splits."""
        return self._list("metrics", "catalogue")

    def get(self, metric: str, **options: Unpack[QuestionOptions]) -> Answer:
        """One metric over time. Runs that were sampled out or have expired count too."""
        return self.query([{"metric": metric, **options}])[0]

    def query(self, questions: Iterable[Question]) -> list[Answer]:
        """An answer for each. One call is faster than several, since questions share their scans."""
        reply = self._reply(
            "POST", "metrics", "query", json={"questions": [given(**one) for one in questions]}
        )
        return cast(list[Answer], reply["answers"])
