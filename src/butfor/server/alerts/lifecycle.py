"""How what the rules see opens, keeps and resolves alerts. No I/O."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from butfor.server.alerts.conditions import ABOUT_RUNS
from butfor.server.alerts.rows import AlertRow, Facts, RuleRow
from butfor.server.model.time import SECOND

_LONGEST_CLEARING_SECONDS = 2 * 3600
_SHORTEST_WITHDRAWAL_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Sighting:
    """A cause that a rule sees."""

    rule_id: str
    cause: str
    facts: Facts
    opens: bool = True  # or else it is only enough to keep an alert firing
    hold_seconds: int = 0
    through_ns: int = 0
    runs: Mapping[str, int] = field(default_factory=dict)  # when each started, by trace id


def by_cause(sightings: Iterable[Sighting]) -> dict[str, list[Sighting]]:
    """The gravest of each comes first."""

    def rank(one: Sighting) -> tuple[int, int]:
        kind = one.facts.kind
        return ABOUT_RUNS.index(kind) if kind in ABOUT_RUNS else 0, -(one.facts.count or 0)

    grouped: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in sorted(sightings, key=rank):
        grouped[sighting.cause].append(sighting)
    return grouped


def clearing_seconds(rule: RuleRow, relapses: int) -> int:
    """A cause that keeps coming back must stay away for longer."""
    return max(min(rule.clear_seconds << min(relapses, 10), _LONGEST_CLEARING_SECONDS), rule.clear_seconds)


@dataclass(slots=True)
class Advance:
    """One look, by rules of which none shares an alert with a rule outside them."""

    rules: Mapping[str, RuleRow]
    now_ns: int
    runs_of: Mapping[str, Collection[str]] = field(default_factory=dict)  # by alert
    relapses: Mapping[str, int] = field(default_factory=dict)  # by cause

    def __call__(self, alerts: Sequence[AlertRow], seen: Mapping[str, list[Sighting]]) -> list[AlertRow]:
        """Changes the unresolved alerts of these rules. Gives those that remain, with the new ones."""
        known = {alert.cause: alert for alert in alerts}
        unseen = [alert for alert in alerts if alert.cause not in seen]
        remaining = []
        for cause, sightings in seen.items():
            opens = any(one.opens for one in sightings)
            alert = known.get(cause) or self._explained_anew(unseen, sightings)
            if opens or (alert and alert.state == "firing"):
                remaining.append(self._see(alert or self._new(sightings[0]), sightings))
        return remaining + [alert for alert in unseen if self._outlasts_its_cause(alert)]

    def _explained_anew(self, unseen: list[AlertRow], sightings: list[Sighting]) -> AlertRow | None:
        """Late evidence can give the same runs another cause, which is no new trouble."""
        runs = {trace_id for one in sightings for trace_id in one.runs}
        for alert in unseen if runs else ():
            if not runs.isdisjoint(self.runs_of.get(alert.id, ())):
                unseen.remove(alert)
                return alert
        return None

    def _new(self, sighting: Sighting) -> AlertRow:
        relapses = self.relapses.get(sighting.cause, 0)
        return AlertRow(
            secrets.token_hex(8), "", "pending", [], sighting.facts, self.now_ns, relapses=relapses
        )

    def _see(self, alert: AlertRow, sightings: list[Sighting]) -> AlertRow:
        first = sightings[0]
        alert.cause, alert.facts, alert.clearing_ns = first.cause, first.facts, None
        alert.rule_ids = list(dict.fromkeys(one.rule_id for one in sightings))
        alert.through_ns = max(alert.through_ns, *(one.through_ns for one in sightings))
        if alert.state == "pending" and self.now_ns - alert.began_ns >= first.hold_seconds * SECOND:
            alert.state, alert.fired_ns = "firing", self.now_ns
        return alert

    def _outlasts_its_cause(self, alert: AlertRow) -> bool:
        if alert.state == "pending":
            return False
        rule, age_ns = self.rules[alert.rule_ids[0]], self.now_ns - alert.began_ns
        is_young = age_ns <= max(rule.group_seconds, _SHORTEST_WITHDRAWAL_SECONDS) * SECOND
        if alert.facts.is_about_runs and is_young and not alert.told:
            return False  # it rested on a task whose evidence was still coming in
        if rule.destinations and not (alert.clearing_ns or alert.told or alert.facts.is_about_runs):
            alert.clearing_ns = self.now_ns
            return True  # a short breach is told before it resolves
        alert.clearing_ns = alert.clearing_ns or self.now_ns
        if self.now_ns - alert.clearing_ns >= clearing_seconds(rule, alert.relapses) * SECOND:
            alert.resolve(self.now_ns, "cleared")
        return True
