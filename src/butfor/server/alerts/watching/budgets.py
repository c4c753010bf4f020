"""Spend in a calendar day or month, against shares of a budget."""

from itertools import groupby
from zoneinfo import ZoneInfo

from butfor.server.alerts.conditions import BudgetCondition
from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.links import runs_page
from butfor.server.alerts.rows import Facts
from butfor.server.alerts.watching.look import Episode, Look, Seen
from butfor.server.alerts.watching.windows import Track, question_of, read_ranges, read_through
from butfor.server.alerts.wording import amount, whose
from butfor.server.model.time import SECOND, moment, nanoseconds
from butfor.server.traffic.metrics import Metrics

_STEP_SECONDS = 900  # every time zone's midnight lies on one


def period_start(condition: BudgetCondition, time_ns: int) -> int:
    midnight = (
        moment(time_ns)
        .astimezone(ZoneInfo(condition.time_zone))
        .replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    )
    return nanoseconds(midnight.replace(day=1) if condition.period == "month" else midnight)


def overspent(condition: BudgetCondition, track: Track, start_ns: int, usd: float) -> Facts | None:
    if not (passed := [share for share in condition.shares if round(usd / condition.usd, 9) >= share]):
        return None
    start = moment(start_ns).astimezone(ZoneInfo(condition.time_zone))
    budget, period = (
        ("daily", f"on {start:%Y-%m-%d}") if condition.period == "day" else ("monthly", f"in {start:%Y-%m}")
    )
    return Facts(
        "budget",
        f"Spend has reached {amount(passed[-1], 'ratio')} of the {budget} budget{whose(track.labels)}",
        f"{amount(usd, 'usd')} of {amount(condition.usd, 'usd')} was spent {period} ({condition.time_zone}).",
        track.labels,
        value=usd,
        step=passed[-1],
        pages=runs_page(track.filter, start_ns),
        has_filter=bool(condition.filter),
    )


class BudgetWatch:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def now(self, look: Look, condition: BudgetCondition) -> Seen[Sighting]:
        start_ns = period_start(condition, look.now_ns)
        windows = read_ranges(
            self._metrics, look.project, question_of(condition), [(start_ns, look.now_ns + SECOND)]
        )
        found = [
            Sighting(look.rule.id, look.cause(key, str(start_ns)), facts)
            for key, track in windows.tracks.items()
            if track.readings
            and (facts := overspent(condition, track, start_ns, track.readings[start_ns].value))
        ]
        return Seen(found, next(iter(windows.notes), ""))

    def past(self, look: Look, condition: BudgetCondition, since_ns: int) -> Seen[Episode]:
        step_ns, found = _STEP_SECONDS * SECOND, []
        whole = [(period_start(condition, since_ns), look.now_ns + step_ns)]
        windows = read_through(self._metrics, look.project, question_of(condition), whole, _STEP_SECONDS)
        for track in windows.tracks.values():
            for start_ns, steps in groupby(sorted(track.readings), lambda ns: period_start(condition, ns)):
                usd, first = 0.0, None
                for time_ns in steps:
                    usd += track.readings[time_ns].value
                    if facts := overspent(condition, track, start_ns, usd):
                        first = Episode(
                            first.fired_ns if first else min(time_ns + step_ns, look.now_ns), None, facts
                        )
                found += [first] if first and first.fired_ns >= since_ns else []
        return Seen(found, next(iter(windows.notes), ""))
