"""What a watch is given, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.rows import AlertRow, Facts, RuleRow
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Look:
    """One rule's, at one time."""

    project: Scope
    rule: RuleRow
    now_ns: int  # up to which the figures are complete
    mark: Callable[[str], str]  # a keyed hash
    firing: Mapping[str, AlertRow] = field(default_factory=dict)  # by cause
    dealt_with_ns: Mapping[str, int] = field(default_factory=dict)  # by cause, of resolved alerts
    reviews_the_day: bool = False  # for runs that arrived after their window had passed

    def cause(self, *names: str) -> str:
        return self.mark("\n".join((self.rule.id, *names)))

    def unwatched_ns(self, since_ns: int, until_ns: int) -> int:
        """For how much of that time the server was down, or too far behind to look."""
        return sum(max(min(end, until_ns) - max(start, since_ns), 0) for start, end in self.rule.outages)

    def kept(self) -> list[Sighting]:
        """For when it cannot judge: what fires goes on firing."""
        own = (alert for alert in self.firing.values() if self.rule.id in alert.rule_ids)
        return [
            Sighting(self.rule.id, one.cause, one.facts, opens=False) for one in own if not one.clearing_ns
        ]


@dataclass(slots=True)
class Seen(Generic[Item]):
    items: list[Item]
    note: str = ""  # what could not be judged
    has_failed: bool = False  # so it must look again, although nothing changes


class Episode(NamedTuple):
    fired_ns: int
    ended_ns: int | None
    facts: Facts


class Step(NamedTuple):
    """A past window that was enough to keep an alert firing."""

    since_ns: int
    until_ns: int
    opens: bool
    facts: Facts


def episodes(steps: Iterable[Step], in_a_row: int, clear_seconds: int) -> list[Episode]:
    """The alerts that those windows, the oldest first, would have raised."""
    found: list[Episode] = []
    streak: Sequence[Step] = ()
    for step in steps:
        if found and step.since_ns - (found[-1].ended_ns or 0) <= clear_seconds * SECOND:
            found[-1] = found[-1]._replace(ended_ns=step.until_ns)
            continue
        goes_on = streak and streak[-1].until_ns == step.since_ns
        streak = () if not step.opens else (*streak, step) if goes_on else (step,)
        if len(streak) >= in_a_row:
            found.append(Episode(step.until_ns, step.until_ns, step.facts))
            streak = ()
    return found
