"""Made-up traffic with a daily and a weekly rhythm, as the readings that a rule on a change is given."""

import math

import numpy

from butfor.server.alerts.conditions import ChangeCondition
from butfor.server.alerts.watching.look import episodes
from butfor.server.alerts.watching.measures import Judge
from butfor.server.alerts.watching.shifts import Reading
from butfor.server.alerts.watching.windows import Track
from butfor.server.model.time import DAY

HOUR_NS = DAY // 24
LEARNING_DAYS = 8


class Traffic:
    """Noon has ten times the night's runs, a weekend a third of a weekday's, and errors and latency rise
    with the load. Each hour's load, error rate and latency also wander by about 15%."""

    def __init__(self, runs_an_hour, seed):
        self._runs_an_hour, self._random = runs_an_hour, numpy.random.default_rng(seed)

    def reading(self, metric, hour, times=1):
        random = self._random
        load = (1 - 0.82 * math.cos(hour % 24 / 12 * math.pi)) * (1 / 3 if hour // 24 % 7 > 4 else 1)
        more_runs, wander = times if metric in ("runs", "cost") else 1, random.lognormal(0, 0.15)
        if not (
            runs := int(random.poisson(self._runs_an_hour * load * more_runs * random.lognormal(0, 0.15)))
        ):
            return None
        if metric == "error_rate":
            return Reading(
                random.binomial(runs, min(0.02 * (0.5 + load / 2) * wander * times, 1)) / runs, runs
            )
        if metric == "run_latency":
            milliseconds = random.lognormal(7, 0.8, runs) * (0.7 + load * 0.3) * wander * times
            return Reading(float(numpy.percentile(milliseconds, 95)), runs)
        return Reading(float(random.lognormal(-5, 1, runs).sum()) if metric == "cost" else runs, runs)

    def track(self, metric, days):
        readings = {hour * HOUR_NS: self.reading(metric, hour) for hour in range((LEARNING_DAYS + days) * 24)}
        return Track({}, "", {start: reading for start, reading in readings.items() if reading})


def _judge(metric, days, direction):
    condition = ChangeCondition(kind="change", metric=metric, direction=direction)
    return Judge(condition, {day * DAY for day in range(LEARNING_DAYS + days)})


def _watched(days):
    return range(LEARNING_DAYS * 24, (LEARNING_DAYS + days) * 24)


def false_alarms(metric, runs_an_hour, days, seed=1):
    track = Traffic(runs_an_hour, seed).track(metric, days)
    steps = _judge(metric, days, "either").steps(track, [hour * HOUR_NS for hour in _watched(days)])
    return len(episodes(steps, 1, 300))


def share_caught(metric, runs_an_hour, times, days, seed=1):
    """Of shifts that last one window, tried in each hour of the day and night."""
    traffic = Traffic(runs_an_hour, seed)
    track, judge = traffic.track(metric, days), _judge(metric, days, "either")
    caught = 0
    for hour in _watched(days):
        shifted = traffic.reading(metric, hour, times) or Reading(0, 0)
        readings = {ago: track.readings.get(ago) for ago in range(hour * HOUR_NS, -1, -HOUR_NS)[:170]}
        known = {start: one for start, one in (readings | {hour * HOUR_NS: shifted}).items() if one}
        step = judge.step(Track({}, "", known), hour * HOUR_NS)
        caught += bool(step and step.opens)
    return caught / len(_watched(days))
