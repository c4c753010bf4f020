"""Answers all the charts of a page together, so that they share their scans."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from butfor.server.access.errors import ForbiddenError
from butfor.server.dashboards.charts import as_viewed, bucket_for, check_shape, line_label, questions
from butfor.server.dashboards.model import Chart, Drawing, Drawings, View
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.metrics import MAX_QUESTIONS, Answer, Question
from butfor.server.model.scope import Scope
from butfor.server.store.batches import in_batches
from butfor.server.traffic.catalogue import METRICS
from butfor.server.traffic.metrics import Metrics

_EPOCH = datetime.fromtimestamp(0, UTC)


def _in_utc(when: datetime) -> datetime:
    return when.replace(tzinfo=when.tzinfo or UTC)


def _before(question: Question, since: datetime, until: datetime) -> Question | None:
    if since - _EPOCH < until - since:
        return None
    return replace(question, since=since - (until - since), until=since, bucket="whole")


def _fill(drawing: Drawing, asked: Sequence[Question], answers: Mapping[Question, Answer]) -> None:
    chart, first = drawing.chart, answers[asked[0]]
    drawing.bucket, drawing.buckets = first.bucket, first.buckets
    drawing.total = first.total if len(asked) == 1 else None
    drawing.series = [
        series if chart.split else replace(series, label=line_label(chart, question))
        for question in asked
        for series in answers[question].series
    ]
    drawing.notes = list(dict.fromkeys(note for question in asked for note in answers[question].notes))
    is_sum = METRICS[first.metric].statistic == "sum"
    drawing.has_data = any(one.total if is_sum else one.total is not None for one in drawing.series)


def draw(metrics: Metrics, scope: Scope, charts: Sequence[Chart], view: View) -> Drawings:
    """A mistake in the view is raised. One in a chart spoils that chart alone."""
    metrics.check(
        scope, Question("runs", None, view.filter, view.since, view.until, view.bucket, view.time_zone)
    )
    until = _in_utc(view.until or datetime.now(UTC))
    since = _in_utc(view.since or until - timedelta(days=1))
    bucket = bucket_for(until - since) if view.bucket == "auto" else view.bucket
    view = replace(view, since=since, until=until, bucket=bucket)
    drawings: list[Drawing] = []
    asked: dict[int, list[Question]] = {}
    earlier: dict[int, Question] = {}
    for place, chart in enumerate(charts):
        viewed = as_viewed(chart, view)
        metric = METRICS[viewed.metrics[0]]
        drawings.append(drawing := Drawing(viewed, metric.unit, metric.description, metric.worse))
        try:
            check_chart(metrics, scope, chart)
            for question in (its := questions(viewed, view)):
                metrics.check(scope, question)
        except (BadQuestionError, ForbiddenError) as error:
            drawing.problem = str(error)
            continue
        asked[place] = its
        if chart.style == "number" and (before := _before(its[0], since, until)):
            earlier[place] = before

    answers: dict[Question, Answer] = {}
    distinct = dict.fromkeys([*(question for its in asked.values() for question in its), *earlier.values()])
    for batch in in_batches(distinct, MAX_QUESTIONS):
        answers.update(zip(batch, metrics.answers(scope, batch), strict=True))
    for place, its in asked.items():
        _fill(drawings[place], its, answers)
    for place, question in earlier.items():
        drawings[place].previous_total = answers[question].total
    releases = {release for answer in answers.values() for release in answer.releases}
    return Drawings(
        drawings,
        sorted(releases, key=lambda one: (one.first_seen_at, one.service, one.release)),
        max((answer.lag_seconds for answer in answers.values()), default=0),
    )


def check_chart(metrics: Metrics, scope: Scope, chart: Chart) -> None:
    check_shape(chart)
    for question in questions(as_viewed(chart, View()), View()):
        metrics.check(scope, question)
