"""A row for each period of each series."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from butfor.server.exports.table import ColumnType, Row
from butfor.server.model.metrics import Answer, Metric, MetricName, Question
from butfor.server.traffic.catalogue import METRICS

MAX_SERIES = 100_000

COLUMNS: dict[str, ColumnType] = {
    **dict.fromkeys(("since", "until"), "time"),
    "metric": "text",
    "percentile": "number",
    **dict.fromkeys(("split", "split_value"), "text"),
    "is_other": "flag",
    "value": "number",
    "unit": "text",
    "samples": "integer",
}


def names_that_suit(catalogue: Sequence[Metric], asked: Question) -> list[MetricName]:
    """The metrics that have its split and take its evaluator."""
    needed = {asked.split, "evaluator" if asked.evaluator else None} - {None}
    names = [metric.name for metric in catalogue if needed.issubset(metric.splits)]
    return [name for name in names if name != "mean_score" or "evaluator" in needed]


def questions(asked: Question, names: Sequence[MetricName], percentiles: Sequence[float]) -> list[Question]:
    return [
        replace(asked, metric=name, percentile=level)
        for name in dict.fromkeys(names)
        for level in dict.fromkeys(
            percentiles if METRICS[name].statistic == "percentile" else percentiles[:1]
        )
    ]


def metric_batches(question: Question, answer: Answer) -> Iterator[list[Row]]:
    is_percentile = METRICS[answer.metric].statistic == "percentile"
    asked = answer.metric, question.percentile if is_percentile else None, answer.split
    for series in answer.series:
        named = *asked, series.key or None, series.is_other
        yield [
            (period.since, period.until, *named, value, answer.unit, samples)
            for period, value, samples in zip(answer.buckets, series.values, series.samples, strict=True)
        ]
