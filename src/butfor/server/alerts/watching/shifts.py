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
_DEVIATIONS = 4.0
_SPREAD_OF_AMOUNTS = 4  # one run's cost or tokens vary, so their sum varies more than a count does
_FEWEST_FOR_A_MEAN = 10
_FEWEST_IN_A_TAIL = 2
# With no spread to go by, the logarithm of the ratio must reach this over the root of the samples.
_MARGIN_OF_A_MEAN, _MARGIN_OF_A_TAIL = 5.0, 2.0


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


def _tail(condition: ChangeCondition) -> float:
    return min(condition.percentile, 100 - condition.percentile) / 100


def fewest_samples(condition: ChangeCondition, metric: Metric) -> int:
    in_a_tail = math.ceil(round(_FEWEST_IN_A_TAIL / _tail(condition), 6))
    own = {"rate": 1, "mean": _FEWEST_FOR_A_MEAN, "percentile": in_a_tail}
    return 0 if metric.statistic == "sum" else max(own[metric.statistic], condition.min_samples)


def references(condition: ChangeCondition, metric: Metric, past: Past) -> list[Reading]:
    """None while there is too little to go by. A sum follows the week's rhythm, so it needs a whole one."""
    if metric.statistic == "sum":
        return [day for day in past.days if day] if past.days[DAYS - 1] else []
    fewest = math.ceil(fewest_samples(condition, metric) / 2)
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


def _is_no_chance(
    condition: ChangeCondition, metric: Metric, now: Reading, usual: float, known: Sequence[Reading]
) -> bool:
    is_up = now.value > usual
    if metric.statistic == "rate":
        part = _failures(now, is_up)
        return log_chance(part, sum((_failures(one, is_up) for one in known), part)) < math.log(_CHANCE)
    if metric.statistic != "sum":
        margin = (
            _MARGIN_OF_A_MEAN
            if metric.statistic == "mean"
            else _MARGIN_OF_A_TAIL / math.sqrt(_tail(condition))
        )
        return _is_beyond(now.value, usual, math.exp(margin / math.sqrt(now.samples)), is_up)
    each = 1.0
    if metric.unit != "count":
        every = [now, *known]
        each = (
            _SPREAD_OF_AMOUNTS * sum(one.value for one in every) / max(sum(one.samples for one in every), 1)
        )
    usual *= condition.factor ** (0.5 if is_up else -0.5)  # the rate itself wanders too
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
            is_sure = (
                now.samples >= fewest_samples(condition, metric)
                and _is_beyond(value, bound, condition.factor, is_up)
                and _is_no_chance(condition, metric, now, usual, known)
            )
            return Shift(is_up, usual, is_sure)
    return None
