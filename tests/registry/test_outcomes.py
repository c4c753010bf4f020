"""Whether a difference between two releases is more than chance, without a server."""

import random
from statistics import fmean, stdev

import pytest

from butfor.server.registry.outcomes import Side, outcomes
from butfor.server.store.release_outcomes import Moments, Tallies


def side(runs, errors, tasks=None, **more):
    return Side(Tallies(runs, tasks or runs, errors, Moments(0, 0, 0), 0, (90, 100, 110), **more), "")


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (side(38, 0), side(6, 1), "too_few"),
        (side(100, 2), side(100, 5), "no_clear_difference"),
        (side(100, 2), side(100, 15), "higher"),
        (side(100, 15), side(100, 2), "lower"),
        (side(100, 2, tasks=10), side(100, 15, tasks=10), "no_clear_difference"),
    ],
)
def test_a_share(before, after, verdict):
    assert outcomes(before, after)[0].verdict == verdict


def test_releases_that_are_alike_seldom_differ_however_many_outcomes_there_are():
    chance = random.Random(0)

    def release(runs=60):
        judged = {f"check-{n}": (runs, sum(chance.random() < 0.3 for _ in range(runs))) for n in range(8)}
        values = ([chance.gauss(10, 2) for _ in range(runs)] for _ in range(8))
        valued = {f"value-{n}": Moments(runs, fmean(one), stdev(one)) for n, one in enumerate(values)}
        return side(runs, 0, judged=judged, valued=valued)

    comparisons = (outcomes(release(), release()) for _ in range(100))
    assert sum(any(one.verdict in ("higher", "lower") for one in found) for found in comparisons) <= 5
