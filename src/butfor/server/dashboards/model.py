"""What users save, and the figures that a chart is drawn from."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.server.model.metrics import MetricName, Period, ReleaseMark, Series, Split, Unit

MAX_CHARTS = 50  # in a dashboard
MAX_LINES = 4  # the metrics, or the percentiles, of a chart
MAX_SAVED = 200  # of each kind: shared in a project, and private to one person or key

Style = Literal["lines", "bars", "number"]


@dataclass(frozen=True, slots=True)
class Chart:
    metrics: tuple[MetricName, ...]
    title: str = ""  # the metrics' own, unless given
    section: str = ""  # neighbours with the same one stand under it as a heading
    split: Split | None = None
    filter: str = ""  # holds together with the page's
    percentiles: tuple[float, ...] = ()  # of a latency: 50, 95 and 99, or 95 alone in a split or a number
    evaluator: str | None = None
    style: Style | None = None  # bars for what adds up, and else lines, unless given


@dataclass(frozen=True, slots=True)
class Dashboard:
    id: str
    name: str
    charts: list[Chart]
    shared: bool
    may_change: bool
    revision: int
    saved_at: datetime | None  # the built-in one has none


@dataclass(frozen=True, slots=True)
class SavedFilter:
    id: str
    name: str
    filter: str
    shared: bool
    may_change: bool
    revision: int
    saved_at: datetime


@dataclass(frozen=True, slots=True)
class View:
    """What a reader has chosen for all the charts of a page."""

    filter: str = ""
    split: Split | None = None
    since: datetime | None = None
    until: datetime | None = None
    bucket: str = "auto"
    time_zone: str = "UTC"


@dataclass(slots=True)
class Drawing:
    """`chart` is as it was drawn: with the page's split and filter, and nothing left to a default."""

    chart: Chart
    unit: Unit
    description: str
    worse: Literal["higher", "lower"] | None
    bucket: str = ""
    buckets: list[Period] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    total: float | None = None  # of a chart with one metric and one percentile
    previous_total: float | None = None  # of a number, over as long a time just before
    has_data: bool = False
    notes: list[str] = field(default_factory=list)
    problem: str | None = None  # why it cannot be drawn


@dataclass(slots=True)
class Drawings:
    items: list[Drawing]
    releases: list[ReleaseMark]
    lag_seconds: float
