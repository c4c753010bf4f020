"""Adds up answered drills."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple, TypeVar

from butfor.server.model.drill import (
    Drill,
    DrillNote,
    DrillResult,
    ExplainedGap,
    ParticipantTally,
    ReportedGap,
    Scoreboard,
    Tally,
    WeekTally,
)

Label = TypeVar("Label", bound=Hashable)

_MOST_NOTES = 10


class _Answered(NamedTuple):
    drill: Drill
    result: DrillResult


def _tally(answered: Sequence[_Answered]) -> Tally:
    marks = [one.result.marks for one in answered]
    return Tally(
        drills=len(answered),
        passed=sum(one.result.passed for one in answered),
        component=sum(mark.component for mark in marks),
        authority=sum(mark.authority for mark in marks),
        final_state=sum(mark.final_state for mark in marks),
        in_time=sum(mark.in_time for mark in marks),
        median_seconds=median(one.drill.elapsed_seconds or 0 for one in answered) if answered else None,
    )


def _tallies(
    answered: Sequence[_Answered], labels: Callable[[_Answered], Iterable[Label]]
) -> list[tuple[Label, Tally]]:
    """The largest group first."""
    groups: dict[Label, list[_Answered]] = defaultdict(list)
    for one in answered:
        for label in dict.fromkeys(labels(one)):
            groups[label].append(one)
    return sorted(((label, _tally(group)) for label, group in groups.items()), key=lambda g: -g[1].drills)


def _monday(one: _Answered) -> date:
    day = one.result.answered_at.date()
    return day - timedelta(day.weekday())


def scoreboard(drills: Iterable[Drill]) -> Scoreboard:
    answered = [_Answered(drill, drill.result) for drill in drills if drill.result]
    answered.sort(key=lambda one: one.result.answered_at, reverse=True)
    weeks = sorted(_tallies(answered, lambda one: [_monday(one)]), key=lambda week: week[0])
    people = _tallies(answered, lambda one: [one.drill.participant])
    reported = _tallies(answered, lambda one: one.result.answer.missing)
    explained = _tallies(answered, lambda one: (gap.code for gap in one.result.evidence_gaps))
    latest = {gap.code: gap.message for one in reversed(answered) for gap in one.result.evidence_gaps}
    notes = [
        DrillNote(d.id, d.participant, result.answer.note) for d, result in answered if result.answer.note
    ]
    return Scoreboard(
        total=_tally(answered),
        weeks=[WeekTally(*week) for week in weeks],
        participants=[ParticipantTally(*person) for person in people],
        reported_gaps=[ReportedGap(kind, t.drills, t.drills - t.passed) for kind, t in reported],
        explained_gaps=[
            ExplainedGap(code, latest[code], t.drills, t.drills - t.passed) for code, t in explained
        ],
        notes=notes[:_MOST_NOTES],
    )
