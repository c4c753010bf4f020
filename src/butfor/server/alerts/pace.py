"""When a rule is looked at. No I/O."""

import math
from dataclasses import dataclass

from butfor.server.alerts import conditions
from butfor.server.alerts.conditions import ABOUT_RUNS, AlertCondition, MetricCondition
from butfor.server.alerts.rows import RuleRow
from butfor.server.alerts.watching.measures import watches_for_less
from butfor.server.model.time import SECOND

_SHORTEST_REST_SECONDS = 2
_LONGEST_REST_SECONDS = 10
_REST_PER_SECOND_OF_WORK = 4
_LATE_LOOK_SECONDS = 120  # beyond its turn, after which the server counts as having been down
_KEPT_OUTAGES = 20
_BETWEEN_REVIEWS_SECONDS = {"threshold": 300, "change": 1800}


def watches_for_absence(condition: AlertCondition) -> bool:
    if isinstance(condition, MetricCondition):
        return watches_for_less(condition)
    return isinstance(condition, conditions.SilenceCondition)


def _tick_seconds(condition: AlertCondition) -> float:
    """Between two looks where only the clock has moved."""
    if isinstance(condition, conditions.SilenceCondition | conditions.UnverifiedWriteCondition):
        return min(max(condition.after_seconds / 10, 10), 60)
    if isinstance(condition, MetricCondition):
        return min(max(condition.window_seconds / 10, 30), 300)
    return 60


def _horizon_seconds(condition: AlertCondition) -> float:
    """For how long after the last change the clock alone can make it fire."""
    if watches_for_absence(condition):
        return math.inf
    if isinstance(condition, MetricCondition):
        return condition.window_seconds + _BETWEEN_REVIEWS_SECONDS[condition.kind]
    return condition.after_seconds + 60 if isinstance(condition, conditions.UnverifiedWriteCondition) else -1


def outages_until(rule: RuleRow, now_ns: int, up_since_ns: int) -> list[list[int]]:
    if not rule.looked_ns or not watches_for_absence(rule.condition):
        return rule.outages
    is_late = now_ns - rule.looked_ns > (_tick_seconds(rule.condition) + _LATE_LOOK_SECONDS) * SECOND
    if not is_late and rule.looked_ns >= up_since_ns:
        return rule.outages
    if rule.outages and rule.outages[-1][1] >= rule.looked_ns:
        return [*rule.outages[:-1], [rule.outages[-1][0], now_ns]]
    return [*rule.outages, [rule.looked_ns, now_ns]][-_KEPT_OUTAGES:]


@dataclass(slots=True)
class Pace:
    """One rule's. A restart forgets it, which costs one early look."""

    stamp: object = None  # of the project at the last look
    changed_ns: int = 0
    looked_ns: int = 0
    reviewed_ns: int = 0
    rest_ns: float = 0
    waits_for_the_clock: bool = False  # to resolve an alert, or to fire a pending one

    def is_due(self, rule: RuleRow, stamp: object, now_ns: int) -> bool:
        rested_ns, condition = now_ns - self.looked_ns, rule.condition
        if rule.changed_ns > self.looked_ns:
            return True
        if rested_ns < self.rest_ns:
            return False
        is_tick = rested_ns >= _tick_seconds(condition) * SECOND
        if stamp != self.stamp:
            return is_tick or condition.kind in (*ABOUT_RUNS, "judge_disagreement")
        is_open = self.looked_ns - self.changed_ns <= _horizon_seconds(condition) * SECOND
        return is_tick and (is_open or self.waits_for_the_clock)

    def is_review_due(self, rule: RuleRow, now_ns: int) -> bool:
        seconds = _BETWEEN_REVIEWS_SECONDS.get(rule.condition.kind, math.inf)
        return now_ns - self.reviewed_ns >= seconds * SECOND

    def note_look(self, stamp: object, now_ns: int, took_seconds: float) -> None:
        if stamp != self.stamp:
            self.stamp, self.changed_ns = stamp, now_ns
        self.looked_ns = now_ns
        self.rest_ns = (
            min(max(took_seconds * _REST_PER_SECOND_OF_WORK, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)
            * SECOND
        )
