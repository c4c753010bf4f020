"""What happened to the runs of two releases, and whether chance could account for the difference."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, get_args

from butfor.server.analysis.proportions import Count, interval, log_chance
from butfor.server.model.explanation import FinalState
from butfor.server.model.filter import quoted
from butfor.server.model.registry import Estimate, OutcomeKind, OutcomeUnit, OutcomeVerdict, ReleaseOutcome
from butfor.server.store.release_outcomes import Moments, Tallies

FALSE_ALARM_CHANCE = 0.05  # of a whole comparison
FEWEST_FOR_A_SHARE = 5
FEWEST_FOR_AN_AVERAGE = 10
FEWEST_TO_SEE_NO_DIFFERENCE = 30

_LISTED_INCIDENTS = 5
_ROUNDING = 1e-9
_Z95 = 1.96
_STATE_WORDS = {"mismatch": "a mismatch"}
_BETTER_STATE: dict[str, Literal["higher", "lower"]] = {
    "confirmed": "higher",
    **dict.fromkeys(("absent", "duplicated", "mismatch"), "lower"),
}


@dataclass(frozen=True, slots=True)
class Side:
    tallies: Tallies
    filter: str

    def _sample(self, runs: int) -> int:
        """Runs of one task fail together, so they count once."""
        return math.ceil(runs * self.tallies.tasks / max(self.tallies.runs, 1))

    def _where(self, condition: str) -> str:
        return f"{self.filter} and {condition}" if condition else self.filter

    def count(self, share: Estimate) -> Count:
        sample = self._sample(share.runs)
        return Count(sample, round(share.value * sample))

    def share(self, runs: int, count: int, condition: str) -> Estimate | None:
        if not runs:
            return None
        sample, share = self._sample(runs), count / runs
        low, high = interval(share, sample) if sample >= FEWEST_FOR_A_SHARE else (None, None)
        return Estimate(share, low, high, runs, count, self._where(condition))

    def mean(self, moments: Moments | None, condition: str = "") -> Estimate | None:
        if not moments or not moments.runs:
            return None
        low = high = None
        if (sample := self._sample(moments.runs)) >= FEWEST_FOR_AN_AVERAGE:
            student = _Z95 + 2.7 / (sample - 1)  # within 1% of the quantile from 10 runs on
            reach = student * moments.deviation / math.sqrt(sample)
            low, high = moments.mean - reach, moments.mean + reach
        return Estimate(moments.mean, low, high, moments.runs, None, self._where(condition))

    def latency(self) -> Estimate | None:
        (low, median, high), runs = self.tallies.latency, self.tallies.runs
        if runs >= FEWEST_FOR_AN_AVERAGE:
            return Estimate(median, low, high, runs, None, self.filter)
        return Estimate(median, None, None, runs, None, self.filter) if runs else None


def _chance(outcome: ReleaseOutcome, sides: tuple[Side, Side]) -> float | None:
    """That of so large a difference between two releases that are alike. None with too few runs."""
    before, after = outcome.before, outcome.after
    if not before or not after:
        return None
    if before.low is None or before.high is None or after.low is None or after.high is None:
        return None
    if outcome.unit == "share":
        was, now = sides[0].count(before), sides[1].count(after)
        return min(2 * math.exp(min(log_chance(one, was + now) for one in (was, now))), 1)
    difference = after.value - before.value
    if abs(difference) <= _ROUNDING * abs(before.value):
        return 1
    if difference > 0:
        reach = math.hypot(after.value - after.low, before.high - before.value)
    else:
        reach = math.hypot(after.high - after.value, before.value - before.low)
    return 2 * NormalDist().cdf(-_Z95 * abs(difference) / reach) if reach else 0


def outcomes(before: Side, after: Side) -> list[ReleaseOutcome]:
    """Those that either release has a figure for. Holm's method allows for how many there are."""
    found = list(_estimated(before, after))
    chances = ((_chance(one, (before, after)), at) for at, one in enumerate(found))
    tested = sorted((chance, at) for chance, at in chances if chance is not None)
    is_clear = True
    for rank, (chance, at) in enumerate(tested):
        is_clear = is_clear and chance * (len(tested) - rank) <= FALSE_ALARM_CHANCE
        found[at].verdict = _verdict(found[at], is_clear)
    return found


def _verdict(outcome: ReleaseOutcome, is_clear: bool) -> OutcomeVerdict:
    before, after = outcome.before, outcome.after
    assert before and after
    if is_clear:
        return "higher" if after.value > before.value else "lower"
    return "no_clear_difference" if min(before.runs, after.runs) >= FEWEST_TO_SEE_NO_DIFFERENCE else "too_few"


def _estimated(before: Side, after: Side) -> Iterator[ReleaseOutcome]:
    def row(
        kind: OutcomeKind,
        name: str,
        estimate: Callable[[Side], Estimate | None],
        unit: OutcomeUnit = "share",
        better: Literal["higher", "lower"] | None = "lower",
    ) -> list[ReleaseOutcome]:
        was, now = estimate(before), estimate(after)
        return [ReleaseOutcome(kind, name, unit, better, was, now, "too_few")] if was or now else []

    def incident(key: str) -> Callable[[Side], Estimate | None]:
        return lambda s: s.share(s.tallies.explained, s.tallies.incidents[key], f"cause.incident = {key}")

    def state(name: str) -> Callable[[Side], Estimate | None]:
        return lambda s: s.share(s.tallies.acted, s.tallies.final_states[name], f"final_state = {name}")

    def failures(name: str) -> Callable[[Side], Estimate | None]:
        return lambda s: s.share(*s.tallies.judged.get(name, (0, 0)), f"{quoted(f'score.{name}')} = fail")

    def values(name: str) -> Callable[[Side], Estimate | None]:
        return lambda s: s.mean(s.tallies.valued.get(name), f"{quoted(f'score.{name}')} != none")

    was, now = before.tallies, after.tallies
    yield from row(
        "errors", "Ended in an error", lambda s: s.share(s.tallies.runs, s.tallies.errors, "status = error")
    )
    yield from row(
        "incidents",
        "Had a root cause",
        lambda s: s.share(s.tallies.explained, s.tallies.incidents.total(), "cause != none"),
    )
    for key, _ in (was.incidents + now.incidents).most_common(_LISTED_INCIDENTS):
        yield from row("incidents", (was.headlines | now.headlines)[key], incident(key))
    for name in get_args(FinalState):
        if was.final_states[name] or now.final_states[name]:
            said = f"A write is {_STATE_WORDS.get(name, name)}"
            yield from row("final_state", said, state(name), better=_BETTER_STATE.get(name))
    for name in sorted(was.judged | now.judged):
        yield from row("score", f"Failed {name}", failures(name))
    for name in sorted(was.valued | now.valued):
        yield from row("score", f"Mean of {name}", values(name), "value", None)
    yield from row(
        "feedback",
        "Rated bad",
        lambda s: s.share(s.tallies.rated, s.tallies.rated_bad, "feedback.rating = bad"),
    )
    yield from row("cost", "Mean cost", lambda s: s.mean(s.tallies.cost), "usd")
    yield from row("latency", "Median duration", Side.latency, "ms")
