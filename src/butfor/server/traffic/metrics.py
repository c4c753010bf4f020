"""Answers questions about all traffic. Those that read the same rows share their scans."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from butfor.server.access.errors import ForbiddenError
from butfor.server.analysis.wording import counted
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import AllOf, AnyOf, Condition, Filter, Not
from butfor.server.model.metrics import (
    MAX_POINTS,
    MAX_QUESTIONS,
    MAX_TOP,
    Answer,
    Metric,
    Question,
    ReleaseMark,
    Series,
)
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.askers import beside
from butfor.server.store.measures import HAS_FAILED
from butfor.server.store.metrics import MetricStore, Place, Rest, Rows
from butfor.server.traffic.buckets import WHOLE, Buckets, buckets_of
from butfor.server.traffic.catalogue import METRICS
from butfor.server.traffic.plans import UNCUT_SPLITS, Plan, Values
from butfor.server.traffic.scans import Table, fill

_ONLY_STORED = "A condition on text or attr. reads spans, so no run that was sampled out or expired meets it."
_RECOUNTING = (
    "Older runs are being counted again, as after new prices or an upgrade. Figures may still change."
)
_OF_SIGNALS = ("scores", "ratings", "feedback")


class _Work:
    def __init__(self, question: Question, chosen: Filter, buckets: Buckets) -> None:
        self.question, self.chosen, self.buckets = question, chosen, buckets
        self.metric, self.plan = METRICS[question.metric], Plan(question, chosen)
        plan, level = self.plan, self.plan.sought.measure.level
        rows = Rows(level, plan.runs, buckets.starts, buckets.until_ns, plan.items, question.evaluator)
        top = max(question.top, MAX_TOP) if question.split in UNCUT_SPLITS else question.top
        self.table = Table(rows, plan.sought, self.metric.statistic, plan.key, top)

    def value(self, place: Place) -> float | None:
        if not (cell := self.table.cells.get(place)):
            return 0 if self.metric.statistic == "sum" else None
        is_whole_number = self.metric.unit in ("count", "tokens")
        return int(cell.value) if is_whole_number and cell.value is not None else cell.value


class Metrics:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._store = MetricStore(parts.stores.engine)

    def catalogue(self, scope: Scope) -> list[Metric]:
        """Those that the scope may ask for."""
        return [metric for metric in METRICS.values() if scope.may("evidence") or not metric.needs_evidence]

    def check(self, scope: Scope, question: Question) -> None:
        """Raises what asking it would, and reads nothing."""
        _check(scope, question, MAX_TOP)
        parse_filter(question.filter)
        buckets_of(question, datetime.now(UTC))

    def answer(self, scope: Scope, question: Question) -> Answer:
        return self.answers(scope, [question])[0]

    def answers(self, scope: Scope, questions: Sequence[Question], max_top: int = MAX_TOP) -> list[Answer]:
        works = self._planned(scope, questions, max_top)
        index = self._parts.run_index
        lag_seconds = index.catch_up(scope)
        if any(work.table.rows.level in _OF_SIGNALS for work in works):
            index.catch_up_signals(scope)
        _, releases = beside(
            partial(self._fill, scope, [work.table for work in works]), partial(self._releases, scope, works)
        )
        if sum(len(work.buckets.starts) * (len(work.table.keys) + 1) for work in works) > MAX_POINTS:
            raise BadQuestionError(
                f"The answers would hold over {MAX_POINTS:,} values. Ask for larger buckets or fewer series."
            )
        explaining_lag = cache(partial(self._parts.verdict_index.lag_seconds, scope))
        has_lost_spans = self._parts.run_lists.sampled_out.may_exist(scope)
        answers = [_answer(work, lag_seconds) for work in works]
        for work, answer in zip(works, answers, strict=True):
            if index.is_redoing(scope):
                answer.notes.append(_RECOUNTING)
            if has_lost_spans and _reads_spans(work.chosen):
                answer.notes.append(_ONLY_STORED)
            answer.releases = releases.get(work, [])
            if work.table.rows.level == "writes" or HAS_FAILED in work.plan.sought.measure.value:
                answer.lag_seconds = max(lag_seconds, explaining_lag())
        return answers

    def _fill(self, scope: Scope, tables: Sequence[Table]) -> None:
        derived_from, with_runs = cache(partial(self._store.derived_from, scope)), []
        for table in tables:
            if (oldest_ns := derived_from(table.rows.starts[0], table.rows.until_ns)) is not None:
                table.rows = replace(table.rows, derived_from_ns=oldest_ns)
                with_runs.append(table)
        fill(self._store, scope, with_runs)

    def _releases(self, scope: Scope, works: Sequence[_Work]) -> dict[_Work, list[ReleaseMark]]:
        """Seldom is any release new, and learning that takes no filter."""
        new = cache(partial(self._store.releases, scope))
        periods = {
            work: (work.buckets.starts[0], work.buckets.until_ns)
            for work in works
            if work.buckets.size != WHOLE
        }
        return {work: new(work.chosen, *period) for work, period in periods.items() if new(AllOf(), *period)}

    def _planned(self, scope: Scope, questions: Sequence[Question], max_top: int) -> list[_Work]:
        if len(questions) > MAX_QUESTIONS:
            raise BadQuestionError(f"One request holds at most {MAX_QUESTIONS} questions.")

        @cache
        def read(text: str) -> Filter:
            chosen = self._parts.run_lists.filter(scope, Selection(text))
            return chosen.parts[0] if isinstance(chosen, AllOf) else chosen

        now, works = datetime.now(UTC), []
        for question in questions:
            _check(scope, question, max_top)
            works.append(_Work(question, read(question.filter), buckets_of(question, now)))
        return works


def _check(scope: Scope, question: Question, max_top: int) -> None:
    metric = METRICS[question.metric]
    if metric.needs_evidence and not scope.may("evidence"):
        raise ForbiddenError(f"The metric {metric.name} takes the right “evidence”, which you lack.")
    if question.split and question.split not in metric.splits:
        raise BadQuestionError(
            f"{metric.name} cannot be split by {question.split}. It can by {', '.join(metric.splits)}."
        )
    if question.evaluator is not None and "evaluator" not in metric.splits:
        raise BadQuestionError(f"{metric.name} is not about scores, so it takes no evaluator.")
    if question.evaluator == "":
        raise BadQuestionError("Name an evaluator, or give none for all.")
    if metric.name == "mean_score" and not question.evaluator and question.split != "evaluator":
        raise BadQuestionError("Each evaluator has a scale of its own. Name one, or split by evaluator.")
    if not 0 <= question.percentile <= 100:
        raise BadQuestionError("A percentile lies between 0 and 100, such as 95.")
    if not 1 <= question.top <= max_top:
        raise BadQuestionError(f"top lies between 1 and {max_top:,}.")


def _reads_spans(chosen: Filter) -> bool:
    match chosen:
        case AllOf(parts) | AnyOf(parts):
            return any(map(_reads_spans, parts))
        case Not(part):
            return _reads_spans(part)
    return isinstance(chosen, Condition) and chosen.field.name in ("text", "attr.")


def _series(work: _Work, which: str | Rest, label: str, values: Values | None) -> Series:
    places = [(which, bucket) for bucket in range(len(work.buckets.starts))]
    return Series(
        key=which if isinstance(which, str) else None,
        label=label,
        is_other=which is Rest.OTHERS,
        values=[work.value(place) for place in places],
        samples=[cell.samples if (cell := work.table.cells.get(place)) else 0 for place in places],
        total=work.value((which, None)),
        filter=work.plan.filter(values),
        trouble_filter=work.plan.filter(values, in_trouble=True) if work.metric.statistic == "rate" else None,
    )


def _answer(work: _Work, lag_seconds: float) -> Answer:
    question, metric, table = work.question, work.metric, work.table
    title = f"{metric.title} p{question.percentile:g}" if metric.statistic == "percentile" else metric.title
    title = f"{title} of {question.evaluator}" if question.evaluator else title
    series = [_series(work, key, key or f"No {question.split}", Values([key])) for key in table.keys]
    if table.others and (Rest.OTHERS, None) in table.cells:
        series.append(_series(work, Rest.OTHERS, "Other", Values(table.others, but=table.keys)))
    notes = []
    if (cell := table.cells.get((Rest.ALL, None))) and cell.unpriced:
        what = counted(cell.unpriced, "call" if table.rows.level == "calls" else "run")
        notes.append(f"{what} used a model that has no price, and the cost leaves that out.")
    return Answer(
        metric=metric.name,
        title=title,
        unit=metric.unit,
        split=question.split,
        bucket=work.buckets.size,
        buckets=work.buckets.periods(),
        series=series if question.split else [_series(work, Rest.ALL, title, None)],
        total=work.value((Rest.ALL, None)),
        lag_seconds=lag_seconds,
        notes=notes,
    )
