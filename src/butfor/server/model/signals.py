"""What scores and feedback say of a run."""

from collections.abc import Iterable
from typing import Any, TypeVar

Score = TypeVar("Score", bound=Any)


def standing(scores: Iterable[Score]) -> list[Score]:
    """The latest of each evaluator for each trace, or for each step where it judges steps.

    Not being able to score takes no earlier score away.
    """
    latest: dict[tuple[str, str, str], Score] = {}
    for score in sorted(scores, key=lambda score: (score.outcome != "unscored", score.created_ns)):
        latest[score.trace_id, score.evaluator, score.span_id if score.target == "step" else ""] = score
    return list(latest.values())
