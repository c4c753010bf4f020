"""One version of a judge, held against people's labels. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from butfor.server.evaluation.calibration.agreement import (
    Agreement,
    Matrix,
    agreement,
    confusion,
    kappa,
    majority,
    weighted_kappa,
)
from butfor.server.evaluation.calibration.labels import CalibrationLabel
from butfor.server.evaluation.judges.spec import JudgeSpec

TrendPeriod = Literal["day", "week"]
Subject = tuple[str, str | None]  # a task's first trace, and the step if one is judged

_MOST_DAYS_BY_DAY = 21


@dataclass(slots=True)
class JudgeAnswer:
    version: int
    choice: str | None  # None is "could not score"
    reasoning: str  # the model's opinion, or why it could not score
    model: str | None


@dataclass(slots=True)
class LabelledRun:
    trace_id: str
    span_id: str | None
    people: str | None  # the commonest label; None on a tie, or where no label is one of the version's
    labels: list[CalibrationLabel]
    judge: JudgeAnswer | None

    @property
    def pair(self) -> tuple[str, str] | None:
        return (self.people, self.judge.choice) if self.people and self.judge and self.judge.choice else None

    @property
    def labelled_on(self) -> date:
        return min(label.created_at for label in self.labels).date()


@dataclass(slots=True)
class TrendPoint:
    start: date
    agreement: Agreement
    kappa: float | None


@dataclass(slots=True)
class VersionCalibration:
    """Each labelled run is in `agreement.compared`, or else in one of the four counts that follow it."""

    version: int
    model: str | None
    created_at: datetime
    choices: list[str]
    agreement: Agreement
    unscored: int  # the judge could not score the run
    not_judged: int
    tied: int  # the labellers are split evenly
    other_labels: int  # given by a rubric with other choices, or another kind of target
    waiting: int  # runs in the queue for this version
    kappa: float | None  # None is "undefined"
    weighted_kappa: float | None  # only of a scale
    matrix: Matrix  # rows are people's labels and columns the judge's, both in the order of `choices`
    trend: list[TrendPoint]  # by when each run was first labelled


@dataclass(slots=True)
class CalibrationReport:
    evaluator: str
    labelled: int
    labellers: int
    among_labellers: Agreement  # of the runs with several labels, those on which all are the same
    trend_period: TrendPeriod
    versions: list[VersionCalibration]  # newest first


def by_subject(labels: Iterable[CalibrationLabel]) -> dict[Subject, list[CalibrationLabel]]:
    grouped: dict[Subject, list[CalibrationLabel]] = defaultdict(list)
    for label in labels:
        grouped[label.trace_id, label.span_id].append(label)
    return grouped


def _votes(spec: JudgeSpec, labels: Sequence[CalibrationLabel]) -> list[str]:
    fitting = (one.label for one in labels if one.label and bool(one.span_id) == (spec.target == "step"))
    return list(filter(None, map(spec.choice_named, fitting)))


def labelled_runs(
    spec: JudgeSpec, labels: Mapping[Subject, list[CalibrationLabel]], answers: Mapping[Subject, JudgeAnswer]
) -> list[LabelledRun]:
    return [
        LabelledRun(
            *subject, majority(votes) if (votes := _votes(spec, given)) else None, given, answers.get(subject)
        )
        for subject, given in labels.items()
    ]


def among_labellers(spec: JudgeSpec, labels: Mapping[Subject, list[CalibrationLabel]]) -> Agreement:
    """Two who were given different choices have not disagreed."""
    several = [set(votes) for given in labels.values() if len(votes := _votes(spec, given)) > 1]
    return agreement(sum(len(said) == 1 for said in several), len(several))


def trend_period(labels: Sequence[CalibrationLabel]) -> TrendPeriod:
    times = [label.created_at for label in labels]
    return "week" if times and (max(times) - min(times)).days > _MOST_DAYS_BY_DAY else "day"


def _agreement_in(matrix: Matrix) -> Agreement:
    return agreement(sum(row[place] for place, row in enumerate(matrix)), sum(map(sum, matrix)))


def _trend(runs: Sequence[LabelledRun], choices: Sequence[str], period: TrendPeriod) -> list[TrendPoint]:
    pairs: dict[date, list[tuple[str, str]]] = defaultdict(list)
    for run in runs:
        if pair := run.pair:
            day = run.labelled_on
            pairs[day - timedelta(day.weekday() if period == "week" else 0)].append(pair)
    matrices = {start: confusion(pairs[start], choices) for start in sorted(pairs)}
    return [TrendPoint(start, _agreement_in(matrix), kappa(matrix)) for start, matrix in matrices.items()]


def _left_out_as(spec: JudgeSpec, run: LabelledRun) -> str:
    if not run.people:
        return "tied" if _votes(spec, run.labels) else "other_labels"
    return "unscored" if run.judge else "not_judged"


def version_calibration(
    version: int,
    created_at: datetime,
    spec: JudgeSpec,
    runs: Sequence[LabelledRun],
    period: TrendPeriod,
    waiting: int,
) -> VersionCalibration:
    matrix = confusion(filter(None, (run.pair for run in runs)), spec.choices)
    left_out = Counter(_left_out_as(spec, run) for run in runs if not run.pair)
    return VersionCalibration(
        version=version,
        model=spec.model,
        created_at=created_at,
        choices=spec.choices,
        agreement=_agreement_in(matrix),
        unscored=left_out["unscored"],
        not_judged=left_out["not_judged"],
        tied=left_out["tied"],
        other_labels=left_out["other_labels"],
        waiting=waiting,
        kappa=kappa(matrix),
        weighted_kappa=weighted_kappa(matrix) if spec.scale else None,
        matrix=matrix,
        trend=_trend(runs, spec.choices, period),
    )
