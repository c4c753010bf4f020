"""Which destination is to hear what, and when. No I/O."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from butfor.server.alerts.model import NoticeType
from butfor.server.alerts.rows import AlertRow, MuteRow, RuleRow, Told
from butfor.server.model.time import SECOND

FIRST_UPDATE_SECONDS = 15 * 60
LONGEST_UPDATE_SECONDS = 4 * 3600


class Group(NamedTuple):
    """The alerts of one group share a notice."""

    destination: str
    type: NoticeType
    rule_id: str


@dataclass(slots=True)
class Plan:
    notices: dict[Group, list[AlertRow]] = field(default_factory=dict)
    next_ns: float = math.inf  # when the clock alone makes another due


def muted_until(mutes: Iterable[MuteRow], rule_id: str, alert: AlertRow) -> int:
    return max((mute.until_ns for mute in mutes if mute.covers(rule_id, alert.facts.labels)), default=0)


def _update_due(alert: AlertRow, told: Told) -> int | None:
    facts = alert.facts
    if facts.step > told.step:
        return told.at_ns
    is_graver = facts.kind == "duplicated_write" and told.kind != facts.kind
    if not is_graver and (facts.kind != told.kind or (facts.count or 0) <= (told.count or 0)):
        return None
    doublings = 0 if is_graver else min(told.updates, 10)
    return told.at_ns + min(FIRST_UPDATE_SECONDS << doublings, LONGEST_UPDATE_SECONDS) * SECOND


def _news(
    alert: AlertRow, rules: Mapping[str, RuleRow], mutes: Sequence[MuteRow], now_ns: int
) -> Iterator[tuple[Group, int]]:
    """At most one for each destination, with the time at which it is due."""
    if alert.state == "resolved":
        yield from ((Group(name, "alert.resolved", alert.rule_ids[0]), now_ns) for name in alert.told)
    if alert.state != "firing" or (alert.clearing_ns and alert.facts.is_about_runs):
        return
    reached: set[str] = set()
    for rule in (rules[rule_id] for rule_id in alert.rule_ids if not muted_until(mutes, rule_id, alert)):
        for name in set(rule.destinations) - reached:
            if not (told := alert.told.get(name)):
                wait_seconds = rule.group_seconds
                if alert.clearing_ns:  # a short breach is told before it resolves
                    wait_seconds = 0
                yield Group(name, "alert.firing", rule.id), (alert.fired_ns or 0) + wait_seconds * SECOND
            elif (due_ns := _update_due(alert, told)) is not None:
                yield Group(name, "alert.updated", rule.id), due_ns
        reached.update(rule.destinations)


def plan(
    alerts: Iterable[AlertRow], rules: Mapping[str, RuleRow], mutes: Sequence[MuteRow], now_ns: int
) -> Plan:
    """For unresolved alerts and those just resolved. Notes in each alert who is told.

    When one alert is due, all of its group go with it, so that a rule's pace holds for all its alerts.
    """
    waiting: dict[Group, list[tuple[int, AlertRow]]] = defaultdict(list)
    for alert in alerts:
        for group, due_ns in _news(alert, rules, mutes, now_ns):
            waiting[group].append((due_ns, alert))
    planned = Plan(next_ns=min((mute.until_ns for mute in mutes), default=math.inf))
    for group, members in waiting.items():
        if (due_ns := min(due_ns for due_ns, _ in members)) > now_ns:
            planned.next_ns = min(planned.next_ns, due_ns)
            continue
        planned.notices[group] = [alert for _, alert in members]
        for alert in planned.notices[group] if group.type != "alert.resolved" else ():
            before, facts = alert.told.get(group.destination), alert.facts
            updates = before.updates + 1 if before else 0
            alert.told[group.destination] = Told(now_ns, facts.kind, facts.count, facts.step, updates)
    return planned
