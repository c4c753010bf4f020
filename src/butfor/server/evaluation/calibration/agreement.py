"""How far two raters agree."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from butfor.server.analysis.proportions import interval

Matrix = list[list[int]]


@dataclass(slots=True)
class Agreement:
    compared: int
    agreed: int
    share: float | None  # this and its 95% interval are None where nothing was compared
    low: float | None
    high: float | None


def agreement(agreed: int, compared: int) -> Agreement:
    if not compared:
        return Agreement(0, 0, None, None, None)
    return Agreement(compared, agreed, agreed / compared, *interval(agreed / compared, compared))


def confusion(pairs: Iterable[tuple[str, str]], choices: Sequence[str]) -> Matrix:
    """A row for each first member of a pair, and a column for each second."""
    counts = Counter(pairs)
    return [[counts[first, second] for second in choices] for first in choices]


def _kappa(matrix: Matrix, penalty: Callable[[int], int]) -> float | None:
    rows, columns = [sum(row) for row in matrix], [sum(column) for column in zip(*matrix, strict=True)]
    cells = [(i, j, penalty(abs(i - j))) for i in range(len(matrix)) for j in range(len(matrix))]
    observed = sum(weight * matrix[i][j] for i, j, weight in cells) * sum(rows)
    by_chance = sum(weight * rows[i] * columns[j] for i, j, weight in cells)
    return 1 - observed / by_chance if by_chance else None


def kappa(matrix: Matrix) -> float | None:
    """Cohen's. It is undefined where both raters gave one and the same answer throughout, or none."""
    return _kappa(matrix, lambda distance: min(distance, 1))


def weighted_kappa(matrix: Matrix) -> float | None:
    """With quadratic weights, for a scale: a miss by one point counts for less than a miss by four."""
    return _kappa(matrix, lambda distance: distance**2)


def majority(labels: Iterable[str]) -> str | None:
    """The commonest, or None on a tie."""
    first, *others = Counter(labels).most_common(2)
    return None if others and others[0][1] == first[1] else first[0]
