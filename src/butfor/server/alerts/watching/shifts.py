"""Whether a value has left what is usual for it. No I/O. `benchmarks/alert_changes.py` measures this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from butfor.server.alerts.conditions import ChangeCondition
from butfor.server.analysis.proportions import Count, log_chance
from butfor.server.model.metrics import Metric

DAYS = 7
RECENT_WINDOWS = 6

_FEWEST_REFERENCES = 3
_CHANCE = 1e-6
_DEVIATIONS = 5.0
_SPREAD_OF_AMOUNTS = 4  # one run's cost or tokens vary, so their sum varies more than a count does
_FEWEST_FOR_A_MEAN = 30
_FEWEST_IN_A_TAIL = 10


class Reading(NamedTuple):
    value: float
    samples: int


@dataclass(frozen=True, slots=True)
class Shift:
    is_up: bool
    usual: float
    is_sure: bool  # or else only enough to keep an alert firing


@dataclass(frozen=True, slots=True)
class Past:
    """None stands for a window with nothing to measure, or from before the first run."""

    days: Sequence[Reading | None]  # the same time of day, yesterday first
    windows: Sequence[Reading | None] = ()  # just before


def _fewest_samples(condition: ChangeCondition, metric: Metric) -> int:
    tail = min(condition.percentile, 100 - condition.percentile) / 100
    own = {"sum": 0, "rate": 1, "mean": _FEWEST_FOR_A_MEAN, "percentile": math.ceil(_FEWEST_IN_A_TAIL / tail)}
    return own[metric.statistic]


def references(condition: ChangeCondition, metric: Metric, past: Past) -> list[Reading]:
    """None while there is too little to go by. A sum follows the week's rhythm, so it needs a whole one."""
    if metric.statistic == "sum":
        return [day for day in past.days if day] if past.days[DAYS - 1] else []
    fewest = math.ceil(_fewest_samples(condition, metric) / 4)
    days, windows = (
        [one for one in some if one and one.samples >= fewest] for some in (past.days, past.windows)
    )
    found = days if len(days) >= _FEWEST_REFERENCES else days + windows
    return found if len(found) >= _FEWEST_REFERENCES else []


def _failures(reading: Reading, is_up: bool) -> Count:
    happened = round(reading.value * reading.samples)
    return Count(reading.samples, happened if is_up else reading.samples - happened)


def _odds(share: float) -> float:
    return share / (1 - share) if share < 1 else math.inf


def _is_beyond(value: float, usual: float, factor: float, is_up: bool) -> bool:
    high, low = (value, usual) if is_up else (usual, value)
    return high > low and high - low >= abs(low) * (factor - 1)


def _is_no_chance(metric: Metric, now: Reading, usual: float, known: Sequence[Reading], is_up: bool) -> bool:
    if metric.statistic == "rate":
        part = _failures(now, is_up)
        return log_chance(part, sum((_failures(one, is_up) for one in known), part)) < math.log(_CHANCE)
    if metric.statistic != "sum":
        return True
    each = 1.0
    if metric.unit != "count":
        every = [now, *known]
        each = (
            _SPREAD_OF_AMOUNTS * sum(one.value for one in every) / max(sum(one.samples for one in every), 1)
        )
    # The square root of a Poisson count has a standard deviation of one half.
    return 2 * abs(math.sqrt(now.value / each + 0.375) - math.sqrt(usual / each + 0.375)) >= _DEVIATIONS


def shift(condition: ChangeCondition, metric: Metric, now: Reading, past: Past) -> Shift | None:
    if not (known := references(condition, metric, past)):
        return None
    for is_up in {"up": [True], "down": [False], "either": [True, False]}[condition.direction]:
        # The second most extreme: one bad day does not become the norm, and a weekend's two days do.
        usual = sorted((one.value for one in known), reverse=is_up)[min(1, len(known) - 1)]
        if (week_ago := past.days[DAYS - 1]) and week_ago in known:
            usual = max(usual, week_ago.value) if is_up else min(usual, week_ago.value)
        value, bound = (_odds(now.value), _odds(usual)) if metric.statistic == "rate" else (now.value, usual)
        if _is_beyond(value, bound, math.sqrt(condition.factor), is_up):
            fewest = max(_fewest_samples(condition, metric), condition.min_samples)
            is_sure = (
                (metric.statistic == "sum" or now.samples >= fewest)
                and _is_beyond(value, bound, condition.factor, is_up)
                and _is_no_chance(metric, now, usual, known, is_up)
            )
            return Shift(is_up, usual, is_sure)
    return None
