"""Thresholds on a metric, and changes in it against the recent past."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from butfor.server.alerts.conditions import DAY_SECONDS, ChangeCondition, MetricCondition, ThresholdCondition
from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.links import runs_page
from butfor.server.alerts.rows import Facts
from butfor.server.alerts.watching.look import Episode, Look, Seen, Step, episodes
from butfor.server.alerts.watching.shifts import (
    DAYS,
    RECENT_WINDOWS,
    Past,
    Reading,
    fewest_samples,
    references,
    shift,
)
from butfor.server.alerts.watching.windows import Track, Windows, question_of, read_ranges, read_through
from butfor.server.alerts.wording import amount, at, lasting, metric_title, whose
from butfor.server.analysis.wording import counted
from butfor.server.model.metrics import Question
from butfor.server.model.time import DAY, SECOND
from butfor.server.traffic.catalogue import METRICS
from butfor.server.traffic.metrics import Metrics

_IDLE_DAYS = 3  # a long weekend
_LEARNING = {
    True: "A sum follows the week's rhythm, so this waits for a week of runs to compare with.",
    False: "There are too few earlier runs to compare with.",
}


def watches_for_less(condition: MetricCondition) -> bool:
    """Runs that could not be received would look like a fall."""
    return METRICS[condition.metric].statistic == "sum" and condition.direction not in ("above", "up")


def _earlier(condition: MetricCondition) -> tuple[list[int], list[int]]:
    """How long before a window those start that it is compared with: on other days, and just before."""
    if isinstance(condition, ThresholdCondition):
        return [], []
    recent = 0 if METRICS[condition.metric].statistic == "sum" else RECENT_WINDOWS
    windows = (number * condition.window_seconds * SECOND for number in range(1, recent + 1))
    return [day * DAY for day in range(1, DAYS + 1)], [ago for ago in windows if ago < DAY]


@dataclass(frozen=True, slots=True)
class Judge:
    """Of one condition. No I/O."""

    condition: MetricCondition
    busy_days: Collection[int] = ()  # the starts of the days on which the project had runs

    def reading(self, track: Track, since_ns: int) -> Reading | None:
        is_sum = METRICS[self.condition.metric].statistic == "sum"
        return track.readings.get(since_ns, Reading(0, 0) if is_sum else None)

    def past(self, track: Track, since_ns: int) -> Past:
        def known(ago_ns: int) -> Reading | None:
            day_ns = (since_ns - ago_ns) // DAY * DAY
            had_begun = any(day_ns - back * DAY in self.busy_days for back in range(1, _IDLE_DAYS + 1))
            is_sum = METRICS[self.condition.metric].statistic == "sum"
            return self.reading(track, since_ns - ago_ns) if had_begun or not is_sum else None

        days, windows = _earlier(self.condition)
        return Past(list(map(known, days)), list(map(known, windows)))

    def step(self, track: Track, since_ns: int) -> Step | None:
        condition, metric = self.condition, METRICS[self.condition.metric]
        if not (now := self.reading(track, since_ns)):
            return None
        if isinstance(condition, ThresholdCondition):
            is_above = condition.direction == "above"
            if now.value <= condition.threshold if is_above else now.value >= condition.threshold:
                return None
            opens = metric.statistic == "sum" or now.samples >= condition.min_samples
            state, usually = f"{condition.direction} {amount(condition.threshold, metric.unit)}", ""
        elif found := shift(condition, metric, now, self.past(track, since_ns)):
            opens, state = found.is_sure, "unusually high" if found.is_up else "unusually low"
            usually = (
                f" It is usually at {'most' if found.is_up else 'least'} {amount(found.usual, metric.unit)}."
            )
        else:
            return None
        until_ns = since_ns + condition.window_seconds * SECOND
        window = lasting(condition.window_seconds).removeprefix("1 ")
        basis = "" if metric.statistic == "sum" else f", from {counted(now.samples, 'sample')}"
        facts = Facts(
            condition.kind,
            f"{metric_title(condition)} is {state}{whose(track.labels)}",
            f"It was {amount(now.value, metric.unit)} in the {window} to {at(until_ns)}{basis}.{usually}",
            track.labels,
            value=now.value,
            pages=runs_page(track.filter, since_ns, until_ns + SECOND),
            has_filter=bool(condition.filter),
        )
        return Step(since_ns, until_ns, opens, facts)

    def steps(self, track: Track, starts: Collection[int]) -> Iterator[Step]:
        return filter(None, (self.step(track, since_ns) for since_ns in sorted(starts)))

    def note(self, windows: Windows, since_ns: int) -> str:
        condition, metric = self.condition, METRICS[self.condition.metric]
        if isinstance(condition, ChangeCondition):
            pasts = (self.past(track, since_ns) for track in windows.tracks.values())
            if not any(references(condition, metric, past) for past in pasts):
                return _LEARNING[metric.statistic == "sum"]
        fewest = (
            fewest_samples(condition, metric)
            if isinstance(condition, ChangeCondition)
            else condition.min_samples
        )
        most = max(
            (one.samples for track in windows.tracks.values() for one in track.readings.values()), default=0
        )
        if metric.statistic != "sum" and most < fewest:
            return f"A window needs {counted(fewest, 'sample')} to be judged, and holds {most:,}."
        return next(iter(windows.notes), "")


class MetricWatch:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def _judge(self, look: Look, condition: MetricCondition, since_ns: int) -> Judge:
        if isinstance(condition, ThresholdCondition) or METRICS[condition.metric].statistic != "sum":
            return Judge(condition)
        earlier = [(since_ns - (DAYS + _IDLE_DAYS) * DAY, look.now_ns)]
        days = read_through(self._metrics, look.project, Question("runs"), earlier, DAY_SECONDS)
        return Judge(condition, days.tracks[""].readings.keys())

    def now(self, look: Look, condition: MetricCondition) -> Seen[Sighting]:
        since_ns = look.now_ns - condition.window_seconds * SECOND
        if (
            watches_for_less(condition)
            and look.unwatched_ns(since_ns, look.now_ns) > (look.now_ns - since_ns) / 10
        ):
            return Seen(look.kept(), "The server was down for a part of the window, so it is not judged.")
        days, recent = _earlier(condition)
        ranges = [(since_ns - ago_ns, look.now_ns - ago_ns) for ago_ns in (0, *days, *recent)]
        windows = read_ranges(self._metrics, look.project, question_of(condition), ranges)
        for alert in look.firing.values():  # a value of the split that has no runs left is not in the answer
            if (
                condition.split
                and (key := alert.facts.labels.get(condition.split))
                and look.rule.id in alert.rule_ids
            ):
                windows.tracks.setdefault(key, Track(alert.facts.labels, condition.filter))
        judge = self._judge(look, condition, since_ns)
        seen = {
            cause: Sighting(look.rule.id, cause, step.facts, step.opens, condition.hold_seconds, look.now_ns)
            for key, track in windows.tracks.items()
            if (step := judge.step(track, since_ns)) and (cause := look.cause(key))
        }
        if look.reviews_the_day and not watches_for_less(condition):
            for late in self._late(look, condition):
                if late.cause not in look.firing and not (late.cause in seen and seen[late.cause].opens):
                    seen[late.cause] = late
        return Seen(list(seen.values()), judge.note(windows, since_ns))

    def _late(self, look: Look, condition: MetricCondition) -> Iterator[Sighting]:
        """A run counts where it started, so a slow or late one can breach a window that has passed."""
        since_ns = max(look.now_ns - DAY, look.rule.changed_ns)
        if look.now_ns - since_ns < condition.window_seconds * SECOND:
            return
        judge, windows = self._through(look, condition, since_ns)
        in_a_row = math.ceil(condition.hold_seconds / condition.window_seconds) + 1
        for key, track in windows.tracks.items():
            after_ns = max(since_ns, look.dealt_with_ns.get(cause := look.cause(key), 0))
            steps = judge.steps(track, [start for start in windows.starts if start >= after_ns])
            if found := episodes(steps, in_a_row, look.rule.clear_seconds):
                facts = found[-1].facts
                facts = replace(facts, summary=f"{facts.summary} That could be seen only afterwards.")
                yield Sighting(look.rule.id, cause, facts, through_ns=found[-1].ended_ns or 0)

    def _through(self, look: Look, condition: MetricCondition, since_ns: int) -> tuple[Judge, Windows]:
        days, recent = _earlier(condition)
        ranges = [(since_ns - ago_ns, look.now_ns - ago_ns) for ago_ns in (0, *days, *recent)]
        windows = read_through(
            self._metrics, look.project, question_of(condition), ranges, condition.window_seconds
        )
        return self._judge(look, condition, since_ns), windows

    def past(self, look: Look, condition: MetricCondition, since_ns: int) -> Seen[Episode]:
        judge, windows = self._through(look, condition, since_ns)
        in_a_row, found = condition.hold_seconds // condition.window_seconds + 1, []
        starts = [start for start in windows.starts if start >= since_ns]
        for track in windows.tracks.values():
            found += episodes(judge.steps(track, starts), in_a_row, look.rule.clear_seconds)
        return Seen(found, judge.note(windows, max(starts, default=since_ns)))
