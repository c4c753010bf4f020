"""Which earlier scores a new one takes the place of."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from butfor.server.evaluation.scores.model import BY_THE_SERVER
from butfor.server.evaluation.scores.rows import ScoreRow


@dataclass(slots=True)
class Scoring:
    """What one evaluator said of one task at one time. A client's score is a scoring by itself."""

    trace_ids: Sequence[str]  # of the task, whose first trace may have been another when it was last scored
    rows: list[ScoreRow]


def _subject(row: ScoreRow) -> Hashable:
    """The server evaluates whole tasks, and a failure points at whichever span is first at fault."""
    if row.source in BY_THE_SERVER:
        return row.evaluator, row.source
    person = row.actor if row.source == "person" else ""
    return row.evaluator, row.source, person, row.target, row.span_id if row.target == "step" else ""


def _is_answered_already(rows: Sequence[ScoreRow], earlier: Sequence[ScoreRow]) -> bool:
    """A judge that is busy today does not undo what it said of the very same run before."""
    new = rows[0]
    same = [
        old
        for old in earlier
        if (old.evaluator_version, old.run_mark) == (new.evaluator_version, new.run_mark)
    ]
    return any(row.retryable for row in rows) and bool(same) and not any(old.retryable for old in same)


def settle(scorings: Sequence[Scoring], stored: Sequence[ScoreRow]) -> list[ScoreRow]:
    """Sets the standing of every row. Gives those of the stored ones whose standing has changed."""
    before = {row.id: row.standing for row in stored}
    current: dict[Hashable, list[ScoreRow]] = defaultdict(list)
    for row in stored:
        current[row.task_trace_id, _subject(row)].append(row)
    for scoring in scorings:
        new = scoring.rows[0]
        places = [(trace_id, _subject(new)) for trace_id in scoring.trace_ids]
        earlier = [row for place in places for row in current.pop(place, ())]
        if _is_answered_already(scoring.rows, earlier):
            for row in scoring.rows:
                row.standing = "replaced"
        else:
            for row in earlier:
                row.standing = (
                    "replaced" if row.evaluator_version == new.evaluator_version else "other_version"
                )
        current[new.task_trace_id, _subject(new)] = [
            row for row in (*earlier, *scoring.rows) if row.standing != "replaced"
        ]
    return [row for row in stored if row.standing != before[row.id]]
