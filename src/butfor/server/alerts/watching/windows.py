"""A metric's value in windows of time, for each value of a split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from butfor.server.alerts.conditions import BudgetCondition, MetricCondition
from butfor.server.alerts.rows import Labels
from butfor.server.alerts.watching.shifts import Reading
from butfor.server.model.metrics import MAX_BUCKETS, Answer, Question
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment, nanoseconds
from butfor.server.traffic.metrics import Metrics

MAX_SERIES = 1000
MAX_PAST_SERIES = 20

Range = tuple[int, int]


@dataclass(slots=True)
class Track:
    labels: Labels
    filter: str = ""  # of the runs behind a value, or of those among them that went wrong
    readings: dict[int, Reading] = field(default_factory=dict)  # by the start of the window


@dataclass(slots=True)
class Windows:
    starts: set[int] = field(default_factory=set)
    tracks: dict[str, Track] = field(default_factory=dict)  # by the split's value
    notes: list[str] = field(default_factory=list)

    def add(self, answer: Answer, length_ns: int | None = None) -> None:
        """With a length, less the windows that the range cuts short."""
        periods = [(nanoseconds(period.since), nanoseconds(period.until)) for period in answer.buckets]
        whole = {
            place: since for place, (since, until) in enumerate(periods) if length_ns in (None, until - since)
        }
        self.starts.update(whole.values())
        self.notes += answer.notes
        for series in answer.series:
            if series.is_other:
                self.notes.append(f"Only the {len(answer.series) - 1:,} largest values of the split count.")
                continue
            labels: Labels = {answer.split: series.key or ""} if answer.split else {}
            track = self.tracks.setdefault(
                series.key or "", Track(labels, series.trouble_filter or series.filter)
            )
            for place, since_ns in whole.items():
                if series.samples[place] and (value := series.values[place]) is not None:
                    track.readings[since_ns] = Reading(value, series.samples[place])


def question_of(condition: MetricCondition | BudgetCondition) -> Question:
    if isinstance(condition, BudgetCondition):
        return Question("cost", condition.split, condition.filter)
    return Question(
        condition.metric,
        condition.split,
        condition.filter,
        percentile=condition.percentile,
        evaluator=condition.evaluator,
    )


def read_ranges(metrics: Metrics, project: Scope, question: Question, ranges: Sequence[Range]) -> Windows:
    """Each range as one window."""
    asked = [
        replace(question, since=moment(since), until=moment(until), bucket="whole", top=MAX_SERIES)
        for since, until in ranges
    ]
    windows = Windows()
    for answer in metrics.answers(project, asked, max_top=MAX_SERIES):
        windows.add(answer)
    return windows


def _joined(ranges: Iterable[Range]) -> list[Range]:
    joined: list[Range] = []
    for since, until in sorted(ranges):
        if joined and since <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], until)
        else:
            joined.append((since, until))
    return joined


def read_through(
    metrics: Metrics, project: Scope, question: Question, ranges: Iterable[Range], seconds: int
) -> Windows:
    """Windows of that length, end to end."""
    length_ns, windows = seconds * SECOND, Windows()
    bucket = f"{seconds // 60}m" if seconds % 3600 else f"{seconds // 3600}h"
    for since, until in _joined(ranges):
        for start in range(since - since % length_ns, until, step := (MAX_BUCKETS - 1) * length_ns):
            times = moment(start), moment(max(min(start + step, until), start + SECOND))
            asked = replace(question, since=times[0], until=times[1], bucket=bucket, top=MAX_PAST_SERIES)
            windows.add(metrics.answer(project, asked), length_ns)
    return windows
