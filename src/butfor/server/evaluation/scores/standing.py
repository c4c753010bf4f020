"""Which earlier scores a new one takes the place of."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from butfor.server.evaluation.scores.model import BY_THE_SERVER
from butfor.server.evaluation.scores.rows import ScoreRow


@dataclass(slots=True)
class Scoring:
    row: ScoreRow
    trace_ids: Sequence[str]  # of its task, whose first trace may have been another when it was last scored
    gives_way: bool = False  # to a later version's score, as when an old version is calibrated


def _subject(row: ScoreRow) -> Hashable:
    """Unless a step is judged, a failure points at the span at fault, and a later pass at another."""
    person = row.actor if row.source == "person" else ""
    is_of_a_step = row.target == "step" and row.source not in BY_THE_SERVER
    return row.evaluator, row.source, person, row.span_id if is_of_a_step else ""


def _was_answered(new: ScoreRow, earlier: Sequence[ScoreRow]) -> bool:
    """A judge that is busy today does not undo what it said of the very same run before."""
    asked = new.evaluator_version, new.run_mark
    return new.retryable and any(
        (old.evaluator_version, old.run_mark) == asked and not old.retryable for old in earlier
    )


def _is_later(row: ScoreRow, new: ScoreRow) -> bool:
    return row.standing == "stands" and int(row.evaluator_version) > int(new.evaluator_version)


def settle(scorings: Sequence[Scoring], stored: Sequence[ScoreRow]) -> list[ScoreRow]:
    """Sets the standing of every row. Gives those of the stored ones whose standing has changed."""
    before = {row.id: row.standing for row in stored}
    current: dict[Hashable, list[ScoreRow]] = defaultdict(list)
    for row in stored:
        current[row.task_trace_id, _subject(row)].append(row)
    for scoring in scorings:
        new = scoring.row
        earlier = [
            row for trace_id in scoring.trace_ids for row in current.pop((trace_id, _subject(new)), ())
        ]
        if _was_answered(new, earlier):
            new.standing = "replaced"
        elif scoring.gives_way and any(_is_later(row, new) for row in earlier):
            new.standing = "other_version"
            for row in earlier:
                if row.evaluator_version == new.evaluator_version:
                    row.standing = "replaced"
        else:
            for row in earlier:
                is_same_version = row.evaluator_version == new.evaluator_version
                row.standing = "replaced" if is_same_version else "other_version"
        current[new.task_trace_id, _subject(new)] = [
            row for row in (*earlier, new) if row.standing != "replaced"
        ]
    return [row for row in stored if row.standing != before[row.id]]
