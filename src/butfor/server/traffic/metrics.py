"""Answers questions about all traffic. Those that read the same rows share their scans."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial

from butfor.server.access.errors import ForbiddenError
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import AllOf, Filter
from butfor.server.model.metrics import MAX_POINTS, MAX_QUESTIONS, MAX_TOP, Answer, Metric, Question, Series
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.measures import HAS_FAILED, Key
from butfor.server.store.metrics import Cell, MetricStore, Place, Rows
from butfor.server.traffic.buckets import WHOLE, Buckets, buckets_of
from butfor.server.traffic.catalogue import METRICS
from butfor.server.traffic.plans import UNCUT_SPLITS, Plan, Values

_OTHERS = "Other"
_OF_SIGNALS = ("scores", "ratings", "feedback")


@dataclass(slots=True)
class _Work:
    question: Question
    metric: Metric
    buckets: Buckets
    chosen: Filter
    plan: Plan
    keys: list[str] = field(default_factory=list)  # of the series, the largest first
    others: list[str] = field(default_factory=list)  # the next largest
    places: dict[str, int] = field(default_factory=dict)  # of each key among the series of its scan
    cells: dict[Place, Cell] = field(default_factory=dict)

    @property
    def rows(self) -> Rows:
        plan, level = self.plan, self.plan.sought.measure.level
        evaluator = self.question.evaluator if level == "scores" else None
        return Rows(level, plan.runs, self.buckets.starts[0], self.buckets.until_ns, plan.items, evaluator)

    @property
    def weights(self) -> tuple[str, str]:
        measure = self.plan.sought.measure
        return measure.value if self.metric.statistic == "sum" else measure.samples, measure.samples

    def value(self, place: Place) -> float | None:
        cell = self.cells.get(place)
        if not cell or not cell.samples:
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
        _checked(scope, question, MAX_TOP)
        parse_filter(question.filter)
        buckets_of(question, datetime.now(UTC))

    def answer(self, scope: Scope, question: Question) -> Answer:
        return self.answers(scope, [question])[0]

    def answers(self, scope: Scope, questions: Sequence[Question], max_top: int = MAX_TOP) -> list[Answer]:
        works = self._planned(scope, questions, max_top)
        index = self._parts.run_index
        lag_seconds = index.catch_up(scope)
        if any(work.rows.level in _OF_SIGNALS for work in works):
            index.catch_up_signals(scope)
        self._rank(scope, works)
        if sum(len(work.buckets.starts) * (len(work.keys) + 1) for work in works) > MAX_POINTS:
            raise BadQuestionError(
                f"The answers would hold over {MAX_POINTS:,} values. Ask for larger buckets or fewer series."
            )
        self._scan(scope, works)
        releases = cache(partial(self._store.releases, scope))
        explaining_lag = cache(partial(self._parts.verdict_index.lag_seconds, scope))
        answers = [_answer(work, lag_seconds) for work in works]
        for work, answer in zip(works, answers, strict=True):
            if work.buckets.size != WHOLE:
                answer.releases = releases(work.chosen, work.buckets.starts[0], work.buckets.until_ns)
            if work.rows.level == "writes" or HAS_FAILED in work.plan.sought.measure.value:
                answer.lag_seconds = max(lag_seconds, explaining_lag())
        return answers

    def _planned(self, scope: Scope, questions: Sequence[Question], max_top: int) -> list[_Work]:
        if len(questions) > MAX_QUESTIONS:
            raise BadQuestionError(f"One request holds at most {MAX_QUESTIONS} questions.")

        @cache
        def read(text: str) -> Filter:
            chosen = self._parts.run_lists.filter(scope, Selection(text))
            return chosen.parts[0] if isinstance(chosen, AllOf) else chosen

        now, works = datetime.now(UTC), []
        for question in questions:
            metric, chosen = _checked(scope, question, max_top), read(question.filter)
            works.append(_Work(question, metric, buckets_of(question, now), chosen, Plan(question, chosen)))
        return works

    def _rank(self, scope: Scope, works: list[_Work]) -> None:
        alike: dict[tuple[Rows, Key], list[_Work]] = defaultdict(list)
        for work in works:
            if work.plan.key:
                alike[work.rows, work.plan.key].append(work)
        for (rows, key), group in alike.items():
            weights = list(dict.fromkeys(work.weights for work in group))
            limit = max(work.question.top for work in group) + MAX_TOP
            largest = dict(zip(weights, self._store.largest(scope, rows, key, weights, limit), strict=True))
            for work in group:
                ranked = largest[work.weights]
                top = len(ranked) if work.question.split in UNCUT_SPLITS else work.question.top
                work.keys, work.others = ranked[:top], ranked[top:]

    def _scan(self, scope: Scope, works: list[_Work]) -> None:
        """Questions that have no series for the others can share a scan whatever their own series are."""
        alike: dict[tuple[Rows, Buckets, Key | None, frozenset[str]], list[_Work]] = defaultdict(list)
        for work in works:
            alike[work.rows, work.buckets, work.plan.key, frozenset(work.keys if work.others else ())].append(
                work
            )
        for (rows, buckets, key, _), group in alike.items():
            keys = list(dict.fromkeys(one for work in group for one in work.keys))
            sought = list(dict.fromkeys(work.plan.sought for work in group))
            found = self._store.cells(scope, rows, buckets.starts, key if keys else None, keys, sought)
            for work in group:
                work.places = {one: place for place, one in enumerate(keys)}
                own = sought.index(work.plan.sought)
                work.cells = {place: cells[own] for place, cells in found.items()}


def _checked(scope: Scope, question: Question, max_top: int) -> Metric:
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
    return metric


def _series(work: _Work, number: int | None, key: str | None, label: str, values: Values | None) -> Series:
    places = [(number, start) for start in work.buckets.starts]
    return Series(
        key=key,
        label=label,
        is_other=key is None and values is not None,
        values=[work.value(place) for place in places],
        samples=[cell.samples if (cell := work.cells.get(place)) else 0 for place in places],
        total=work.value((number, None)),
        filter=work.plan.filter(values),
        trouble_filter=work.plan.filter(values, in_trouble=True) if work.metric.statistic == "rate" else None,
    )


def _answer(work: _Work, lag_seconds: float) -> Answer:
    question, metric = work.question, work.metric
    title = f"{metric.title} p{question.percentile:g}" if metric.statistic == "percentile" else metric.title
    title = f"{title} of {question.evaluator}" if question.evaluator else title
    series = [
        _series(work, work.places[key], key, key or f"No {question.split}", Values([key]))
        for key in work.keys
    ]
    if work.others and (cell := work.cells.get((len(work.places), None))) and cell.samples:
        series.append(_series(work, len(work.places), None, _OTHERS, Values(work.others, but=work.keys)))
    notes = []
    if (cell := work.cells.get((None, None))) and cell.unpriced:
        what = "call" if work.rows.level == "calls" else "run"
        counted = f"{cell.unpriced:,} {what}{'' if cell.unpriced == 1 else 's'}"
        notes.append(f"{counted} used a model that has no price, and the cost leaves that out.")
    return Answer(
        metric=metric.name,
        title=title,
        unit=metric.unit,
        split=question.split,
        bucket=work.buckets.size,
        buckets=work.buckets.periods(),
        series=series if question.split else [_series(work, None, None, title, None)],
        total=work.value((None, None)),
        lag_seconds=lag_seconds,
        notes=notes,
    )
