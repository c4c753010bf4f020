"""What happened to the runs of two releases, and whether chance could account for the difference."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from butfor.server.analysis.proportions import interval
from butfor.server.model.explanation import FinalState
from butfor.server.model.filter import quoted
from butfor.server.model.registry import Estimate, OutcomeKind, OutcomeUnit, OutcomeVerdict, ReleaseOutcome
from butfor.server.store.release_outcomes import Moments, Tallies

FEWEST_FOR_A_SHARE = 5
FEWEST_FOR_AN_AVERAGE = 10
FEWEST_TO_SEE_NO_DIFFERENCE = 30

_LISTED_INCIDENTS = 5
_ROUNDING = 1e-9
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
            student = 1.96 + 2.7 / (sample - 1)  # within 1% of the quantile from 10 runs on
            reach = student * moments.deviation / math.sqrt(sample)
            low, high = moments.mean - reach, moments.mean + reach
        return Estimate(moments.mean, low, high, moments.runs, None, self._where(condition))

    def latency(self) -> Estimate | None:
        (low, median, high), runs = self.tallies.latency, self.tallies.runs
        if runs >= FEWEST_FOR_AN_AVERAGE:
            return Estimate(median, low, high, runs, None, self.filter)
        return Estimate(median, None, None, runs, None, self.filter) if runs else None


def _verdict(before: Estimate | None, after: Estimate | None) -> OutcomeVerdict:
    """The two intervals give one for the difference, as in Newcombe's method for shares."""
    if not before or not after:
        return "too_few"
    if before.low is None or before.high is None or after.low is None or after.high is None:
        return "too_few"
    difference, slack = after.value - before.value, _ROUNDING * abs(before.value)
    if difference > math.hypot(after.value - after.low, before.high - before.value) + slack:
        return "higher"
    if -difference > math.hypot(after.high - after.value, before.value - before.low) + slack:
        return "lower"
    return "no_clear_difference" if min(before.runs, after.runs) >= FEWEST_TO_SEE_NO_DIFFERENCE else "too_few"


def outcomes(before: Side, after: Side) -> Iterator[ReleaseOutcome]:
    """Those that either release has a figure for."""

    def row(
        kind: OutcomeKind,
        name: str,
        estimate: Callable[[Side], Estimate | None],
        unit: OutcomeUnit = "share",
        better: Literal["higher", "lower"] | None = "lower",
    ) -> list[ReleaseOutcome]:
        was, now = estimate(before), estimate(after)
        return [ReleaseOutcome(kind, name, unit, better, was, now, _verdict(was, now))] if was or now else []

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
            yield from row("final_state", f"A write is {name}", state(name), better=_BETTER_STATE.get(name))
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
