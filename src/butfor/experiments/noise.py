"""Whether a difference between two paired sets of cases exceeds noise.

The test is the exact two-sided sign test, which for passes and fails is McNemar's. The interval is the melded
one of Fay and Lumbard (Statistics in Medicine 40, 2021), which leaves out zero just when that test rejects.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import exp, lgamma, log, sqrt

ALPHA = 0.05

_CELLS = 256
_STEPS = 1_000_000  # from 0 to 1, among which a limit is sought
_DEVIATIONS = 8  # from a distribution's mean, beyond which its mass is negligible

_Points = list[tuple[float, float]]  # each value with its weight


@dataclass(frozen=True, slots=True)
class PassRateDifference:
    """The candidate's share of passing cases less the baseline's, with a 95% interval."""

    cases: int
    difference: float
    low: float
    high: float
    p_value: float
    exceeds_noise: bool


def sign_test(up: int, down: int) -> float:
    """The chance of a split at least this uneven, were each case as likely to go up as down."""
    moved = up + down
    of_each_order = lgamma(moved + 1) - moved * log(2)
    tail = sum(exp(of_each_order - lgamma(k + 1) - lgamma(moved - k + 1)) for k in range(min(up, down) + 1))
    return min(1.0, float(f"{2 * tail:.10g}"))


@lru_cache(maxsize=256)
def pass_rate_difference(fixed: int, broken: int, cases: int) -> PassRateDifference:
    p_value = sign_test(fixed, broken)
    low, high = _lower_limit(fixed, broken, cases), -_lower_limit(broken, fixed, cases)
    return PassRateDifference(cases, (fixed - broken) / cases, low, high + 0.0, p_value, p_value <= ALPHA)


def _lower_limit(up: int, down: int, cases: int) -> float:
    """A quantile of (the share of cases that move) times (how far those lean upward)."""
    moved = up + down
    is_positive = up > down and sign_test(up, down) <= ALPHA
    shares = _beta(moved, cases - moved + 1) if is_positive else _beta(moved + 1, cases - moved)
    leanings, weights = zip(*_beta(up, down + 1), strict=True)
    below = [0.0, *accumulate(weights)]

    def mass_up_to(step: int) -> float:
        return sum(p * below[bisect_right(leanings, (step / _STEPS / share + 1) / 2)] for share, p in shares)

    steps = range(-_STEPS, _STEPS + 1)
    limit = steps[bisect_left(steps, mass_up_to(_STEPS) * ALPHA / 2, key=mass_up_to)] / _STEPS
    # The grid's error must not carry the limit across zero.
    return round(max(limit, 1e-4) if is_positive else min(limit, 0.0), 4)


def _beta(a: int, b: int) -> _Points:
    if not (a and b):
        return [(float(a > 0), 1.0)]
    mean = a / (a + b)
    reach = _DEVIATIONS * sqrt(mean * (1 - mean) / (a + b + 1))
    start, end = max(mean - reach, 0), min(mean + reach, 1)
    values = [start + (end - start) * (cell + 0.5) / _CELLS for cell in range(_CELLS)]
    return [(x, exp((a - 1) * log(x / mean) + (b - 1) * log((1 - x) / (1 - mean)))) for x in values]
