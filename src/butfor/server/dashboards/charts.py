"""From a chart and a reader's choices to the questions that draw it."""

from dataclasses import replace
from datetime import timedelta

from butfor.server.dashboards.model import Chart, Style, View
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.metrics import Metric, Question, Split
from butfor.server.traffic.catalogue import METRICS

SERIES_IN_A_SPLIT = 7  # as many as the page has colours

_MOST_BARS = 72  # that a narrow chart can tell apart
_BUCKET_SECONDS = {"10s": 10, "30s": 30, "1m": 60, "2m": 120, "5m": 300, "10m": 600, "30m": 1800, "1h": 3600}
_BUCKET_SECONDS |= {"3h": 3 * 3600, "6h": 6 * 3600, "12h": 12 * 3600, "1d": 86_400}
_USUAL_PERCENTILES = (50.0, 95.0, 99.0)
_ONE_PERCENTILE = 95.0
# Without such a split, a chart would no longer tell good from bad.
_OUTCOMES: tuple[Split, ...] = ("final_state", "outcome", "sentiment", "kind")


def check_shape(chart: Chart) -> None:
    first, *others = (METRICS[name] for name in chart.metrics)
    if len(set(chart.metrics)) < len(chart.metrics) or len(set(chart.percentiles)) < len(chart.percentiles):
        raise BadQuestionError("A chart shows each metric and each percentile once.")
    if any(other.unit != first.unit for other in others):
        raise BadQuestionError("The metrics of a chart share one axis, so they need the same unit.")
    if chart.percentiles and first.statistic != "percentile":
        raise BadQuestionError(f"Only a latency has percentiles, and {first.name} is none.")
    if chart.split and chart.style == "number":
        raise BadQuestionError("A number has no split. Draw lines or bars.")
    if (chart.split or chart.style == "number") and (others or len(chart.percentiles) > 1):
        what = "split chart" if chart.split else "number"
        raise BadQuestionError(f"A {what} shows one metric and at most one percentile.")
    if chart.style == "bars" and any(metric.statistic != "sum" for metric in (first, *others)):
        raise BadQuestionError("Bars are stacked, so they suit only what adds up. Draw lines.")


def bucket_for(length: timedelta) -> str:
    fitting = (
        size for size, seconds in _BUCKET_SECONDS.items() if length.total_seconds() <= seconds * _MOST_BARS
    )
    return next(fitting, "auto")


def _both(one: str, other: str) -> str:
    return f"({one}) and ({other})" if one.strip() and other.strip() else one.strip() or other.strip()


def _split(chart: Chart, metric: Metric, wanted: Split | None) -> Split | None:
    has_own_scales = metric.name == "mean_score" and not chart.evaluator
    is_fixed = len(chart.metrics) > 1 or chart.style == "number" or chart.split in _OUTCOMES or has_own_scales
    return wanted if wanted in metric.splits and not is_fixed else chart.split


def _style(chart: Chart, metric: Metric, split: Split | None) -> Style:
    if split in metric.overlapping_splits:
        return "lines"  # a stack would count a run twice
    return chart.style or ("bars" if metric.statistic == "sum" and len(chart.metrics) == 1 else "lines")


def _percentiles(chart: Chart, split: Split | None) -> tuple[float, ...]:
    if not (split or chart.style == "number" or (len(chart.metrics) > 1 and not chart.percentiles)):
        return chart.percentiles or _USUAL_PERCENTILES
    return (
        (_ONE_PERCENTILE,)
        if _ONE_PERCENTILE in chart.percentiles
        else chart.percentiles[:1] or (_ONE_PERCENTILE,)
    )


def as_viewed(chart: Chart, view: View) -> Chart:
    if view.split and set(chart.metrics) == {"input_tokens", "output_tokens"}:
        chart = replace(chart, metrics=("tokens",))  # their sum can be split
    metric = METRICS[chart.metrics[0]]
    split = _split(chart, metric, view.split)
    return replace(
        chart,
        title=chart.title or ", ".join(METRICS[name].title for name in chart.metrics),
        split=split,
        filter=_both(view.filter, chart.filter),
        percentiles=_percentiles(chart, split) if metric.statistic == "percentile" else (),
        style=_style(chart, metric, split),
    )


def questions(viewed: Chart, view: View) -> list[Question]:
    asked = Question(
        viewed.metrics[0],
        viewed.split,
        viewed.filter,
        view.since,
        view.until,
        view.bucket,
        view.time_zone,
        evaluator=viewed.evaluator,
        top=SERIES_IN_A_SPLIT,
    )
    return [
        replace(asked, metric=name, percentile=level)
        for name in viewed.metrics
        for level in viewed.percentiles or (_ONE_PERCENTILE,)
    ]


def line_label(viewed: Chart, question: Question) -> str:
    """Of a series in a chart without a split."""
    title = METRICS[question.metric].title
    if not viewed.percentiles:
        return title
    level = f"p{question.percentile:g}"
    return f"{title} {level}" if len(viewed.metrics) > 1 else level
