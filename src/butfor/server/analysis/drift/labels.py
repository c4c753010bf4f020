"""When it was right to use a version that a label pointed at."""

from typing import NamedTuple

from butfor.contract.integers import MAX_INT64
from butfor.contract.prompts import DEFAULT_REFRESH_SECONDS
from butfor.server.model.manifest import LabelMoves
from butfor.server.model.time import SECOND

# For a refresh that is under way, and for a sender's clock that differs from the server's.
SLACK_NS = 30 * SECOND
NEVER_NS = MAX_INT64

_LONGEST_REFRESH_SECONDS = 365 * 86_400


class Period(NamedTuple):
    since_ns: int
    until_ns: int


def grace_ns(refresh: str = "") -> int:
    """How long after a move an application may still have the version from before."""
    try:
        seconds = float(refresh)
    except ValueError:
        seconds = DEFAULT_REFRESH_SECONDS
    is_plausible = 0 <= seconds <= _LONGEST_REFRESH_SECONDS
    return int((seconds if is_plausible else _LONGEST_REFRESH_SECONDS) * SECOND) + SLACK_NS


def held(moves: LabelMoves, version: str | None) -> list[Period]:
    """When the label pointed at the version. With None, when it was not set."""
    changes = [(0, None), *moves]
    ends = [*(time_ns for time_ns, _ in moves), NEVER_NS]
    return [
        Period(since_ns, until_ns)
        for (since_ns, target), until_ns in zip(changes, ends, strict=True)
        if (target and str(target)) == version
    ]


def allowed(moves: LabelMoves, version: str, grace: int) -> list[Period]:
    """When a run with this version could begin. A label that is not set rules nothing out."""
    periods = [*held(moves, version), *held(moves, None)]
    return [Period(since - SLACK_NS, min(until + grace, NEVER_NS)) for since, until in periods]


def overlaps(periods: list[Period], start_ns: int, end_ns: int) -> bool:
    return any(since <= end_ns and start_ns < until for since, until in periods)


def outside(whole: Period, periods: list[Period]) -> list[Period]:
    left, (position, end) = [], whole
    for since, until in [*sorted(periods), Period(end, end)]:
        if position < min(since, end):
            left.append(Period(position, min(since, end)))
        position = max(position, until)
    return left
