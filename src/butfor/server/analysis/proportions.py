"""Intervals and tests for shares of counted things."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

_Z95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Count:
    total: int
    failed: int

    @property
    def share(self) -> float:
        return self.failed / self.total if self.total else 0.0

    def __add__(self, other: "Count") -> "Count":
        return Count(self.total + other.total, self.failed + other.failed)

    def __sub__(self, other: "Count") -> "Count":
        return Count(self.total - other.total, self.failed - other.failed)


def interval(share: float, sample: int) -> tuple[float, float]:
    """Wilson's 95% interval, which holds for small samples and for shares of 0 and 1."""
    weight = _Z95**2 / sample
    middle = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0)


def difference_interval(one: tuple[float, int], other: tuple[float, int]) -> tuple[float, float]:
    """Newcombe's 95% interval for one share less another. Each comes with the size of its sample."""
    (low, high), (other_low, other_high) = interval(*one), interval(*other)
    difference = one[0] - other[0]
    return (
        difference - math.hypot(one[0] - low, other_high - other[0]),
        difference + math.hypot(high - one[0], other[0] - other_low),
    )


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def log_chance(part: Count, whole: Count) -> float:
    """Fisher's exact test: the logarithm of the chance that a random part has so many failures or more.

    A part that fails no more often than the whole gets 0, which is a chance of 1.
    """
    if part.share <= whole.share:
        return 0.0
    sound = whole.total - whole.failed
    exactly = _log_choose(whole.failed, part.failed) + _log_choose(sound, part.total - part.failed)
    tail = term = 1.0
    for failed in range(part.failed, min(part.total, whole.failed)):
        term *= (whole.failed - failed) * (part.total - failed)
        term /= (failed + 1) * (sound - part.total + failed + 1)
        tail += term
        if term < tail * 1e-12:
            break
    return min(exactly - _log_choose(whole.total, part.total) + math.log(tail), 0.0)


def tests_that_count(sizes: Sequence[int], whole: Count, level: float) -> int:
    """Tarone's form of Bonferroni's divisor: a part too small ever to pass cannot be a false alarm either."""
    best = sorted(log_chance(Count(size, min(size, whole.failed)), whole) for size in sizes)
    return next(n for n in range(1, len(best) + 2) if n >= len(best) or best[n] > math.log(level / n))


def chance_within(strata: Iterable[tuple[Count, Count]]) -> float:
    """Mantel and Haenszel's test, one-sided: whether the part of each whole fails more than its rest."""
    excess = variance = 0.0
    for part, whole in strata:
        if whole.total > 1:
            excess += part.failed - part.total * whole.share
            spread = whole.share * (1 - whole.share) / (whole.total - 1)
            variance += part.total * (whole.total - part.total) * spread
    return NormalDist().cdf((0.5 - excess) / math.sqrt(variance)) if variance else 1.0
