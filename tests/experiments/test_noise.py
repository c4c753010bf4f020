from functools import partial
from itertools import product
from math import comb

import numpy
import pytest

from butfor.experiments.noise import pass_rate_difference, sign_test


@pytest.mark.parametrize(
    ("up", "down", "p"),
    [(0, 0, 1), (1, 0, 1), (3, 3, 1), (5, 0, 2 / 32), (0, 6, 2 / 64), (7, 1, 18 / 256), (12, 2, 212 / 16384)],
)
def test_the_sign_test_counts_the_splits_that_are_as_uneven(up, down, p):
    assert sign_test(up, down) == pytest.approx(p)


def test_the_sign_test_holds_where_floats_would_overflow():
    assert sign_test(1050, 950) == pytest.approx(2 * sum(comb(2000, k) for k in range(951)) / 2**2000)


def test_no_change_leaves_room_for_as_many_as_could_have_gone_unseen():
    unseen = 1 - 0.025 ** (1 / 20)  # Clopper and Pearson's limit for 0 of 20
    found = pass_rate_difference(0, 0, 20)
    assert (found.low, found.difference, found.high) == pytest.approx((-unseen, 0, unseen), abs=0.002)


def test_one_fixed_case_of_one_says_nothing():
    found = pass_rate_difference(1, 0, 1)
    assert (found.low, found.high, found.exceeds_noise) == (pytest.approx(-0.95, abs=0.005), 1, False)


@pytest.mark.parametrize(
    ("fixed", "broken", "cases", "shares_for_low"),
    [(12, 2, 50, (14, 37)), (7, 1, 21, (9, 13)), (300, 200, 10_000, (500, 9501))],
)
def test_the_limits_are_those_that_sampling_gives(fixed, broken, cases, shares_for_low):
    beta, moved = partial(numpy.random.default_rng(1).beta, size=100_000), fixed + broken
    lows = beta(*shares_for_low) * (2 * beta(fixed, broken + 1) - 1)
    highs = beta(moved + 1, cases - moved) * (2 * beta(fixed + 1, broken) - 1)
    found = pass_rate_difference(fixed, broken, cases)
    sampled = (numpy.quantile(lows, 0.025), numpy.quantile(highs, 0.975))
    assert (found.low, found.high) == pytest.approx(sampled, abs=(found.high - found.low) / 100)


def test_the_interval_covers_every_true_difference_95_times_in_100():
    cases, grid = 4, [step / 50 for step in range(51)]
    splits = [(up, down) for up, down in product(range(cases + 1), repeat=2) if up + down <= cases]
    found = {split: pass_rate_difference(*split, cases) for split in splits}
    for p, q in ((p, q) for p, q in product(grid, grid) if p + q <= 1):
        covered = sum(
            comb(cases, up) * comb(cases - up, down) * p**up * q**down * (1 - p - q) ** (cases - up - down)
            for (up, down), one in found.items()
            if one.low <= p - q <= one.high
        )
        assert covered >= 0.95


@pytest.mark.parametrize(
    ("fixed", "broken", "exceeds"), [(5, 0, False), (6, 0, True), (1, 8, True), (4, 13, True)]
)
def test_the_interval_leaves_out_zero_just_when_the_test_rejects(fixed, broken, exceeds):
    found = pass_rate_difference(fixed, broken, 40)
    assert (found.exceeds_noise, not found.low <= 0 <= found.high) == (exceeds, exceeds)
