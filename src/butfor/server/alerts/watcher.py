"""The job that looks at each rule when it is due."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import String, bindparam, func, select

from butfor.server.alerts import rows
from butfor.server.alerts.conditions import ABOUT_RUNS
from butfor.server.alerts.desk import Desk
from butfor.server.alerts.glances import Glances
from butfor.server.alerts.lifecycle import Sighting, by_cause
from butfor.server.alerts.pace import Pace, outages_until, watches_for_absence
from butfor.server.alerts.rows import AlertRow, RuleRow
from butfor.server.alerts.watching.look import Look, Seen
from butfor.server.alerts.watching.runs import resolved_incidents
from butfor.server.alerts.watching.watches import Watches
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.parts import Parts
from butfor.server.store.alert_queries import AlertQueries
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError
from butfor.server.store.tables import journal
from butfor.server.store.tables.alerts import alert_rules, alerts
from butfor.server.store.tables.feedback import changed_signals

logger = logging.getLogger(__name__)

_MICROSECOND_NS = 1000
_FRESH_BEFORE_A_NOTICE_SECONDS = 15

_OF_PROJECT = bindparam("project", type_=String)
# Every change that a person makes adds to the journal.
_RULES_AND_CHANGES = select(
    alert_rules,
    select(func.max(journal.c.sequence)).where(journal.c.project == _OF_PROJECT).scalar_subquery(),
    select(func.max(changed_signals.c.changed_ns))
    .where(changed_signals.c.project == _OF_PROJECT)
    .scalar_subquery(),
).where(alert_rules.c.project == _OF_PROJECT, ~alert_rules.c.is_paused)


@dataclass(slots=True)
class _Memory:
    """Of one project. It only spares work."""

    glances: Glances
    noted_ns: dict[str, int | None]  # each rule's last look, as it is stored
    paces: dict[str, Pace] = field(default_factory=lambda: defaultdict(Pace))
    journalled: int | None = None
    tell_ns: float = 0

    def is_outdated(self, rules: Sequence[RuleRow]) -> bool:
        """Whether another worker has had the project meanwhile."""
        return any(rule.looked_ns not in (None, self.noted_ns.get(rule.id)) for rule in rules)


def _in_teams(rules: Sequence[RuleRow]) -> list[list[RuleRow]]:
    """Rules that can share an alert look together."""
    about_runs = [rule for rule in rules if rule.condition.kind in ABOUT_RUNS]
    return [about_runs] * bool(about_runs) + [[rule] for rule in rules if rule not in about_runs]


def _waits_for_the_clock(alert: AlertRow) -> bool:
    is_fixed = alert.facts.kind in ("incident", "duplicated_write") and not alert.clearing_ns
    return alert.state != "resolved" and not is_fixed


class Watcher:
    def __init__(
        self, parts: Parts, watches: Watches, desk: Desk, clock: Callable[[], int] = time.time_ns
    ) -> None:
        self._parts, self._records = parts, parts.stores.records
        self._watches, self._desk, self._clock = watches, desk, clock
        self._up_since_ns = clock()
        self._memory: dict[str, _Memory] = {}

    def work(self, project: Scope) -> Iterator[None]:
        with self._records.reading() as connection:
            found = connection.execute(_RULES_AND_CHANGES, {"project": project.project}).all()
        if not found:
            self._memory.pop(project.project, None)
            return
        parts, rules = self._parts, sorted(map(rows.rule_row, found), key=lambda rule: rule.created_ns)
        if not (memory := self._memory.get(project.project)) or memory.is_outdated(rules):
            glances = Glances(AlertQueries(parts.stores.engine), project)
            memory = self._memory[project.project] = _Memory(
                glances, {one.id: one.looked_ns for one in rules}
            )
        journalled, signalled = found[0][-2:]
        versions = (
            one.version(project) for one in (parts.run_index, parts.verdict_index, parts.stores.signals)
        )
        stamp = journalled, signalled, *versions
        for team in _in_teams(rules):
            has_changed = stamp != memory.paces[team[0].id].stamp
            is_due = any(memory.paces[rule.id].is_due(rule, stamp, self._clock()) for rule in team)
            if is_due and not self._can_wait(project, team, stamp, memory):
                self._look(project, team, stamp, memory)
                if has_changed:  # a yield also tells the other jobs that the project is not quiet
                    yield
        if journalled != memory.journalled or self._clock() >= memory.tell_ns:
            with self._desk.sitting(project, self._clock()) as sitting:
                pass
            memory.journalled, memory.tell_ns = journalled, sitting.next_ns

    def _can_wait(self, project: Scope, team: list[RuleRow], stamp: object, memory: _Memory) -> bool:
        now_ns, looked_ns = self._clock(), min(memory.paces[rule.id].looked_ns for rule in team)
        if (
            team[0].condition.kind not in ABOUT_RUNS
            or any(rule.changed_ns > looked_ns for rule in team)
            or memory.tell_ns - now_ns < _FRESH_BEFORE_A_NOTICE_SECONDS * SECOND
            or now_ns - looked_ns >= memory.glances.wait_ns(team, now_ns)
        ):
            return False
        return not memory.glances.find_news(stamp, resolved_incidents(self._parts, project), now_ns)

    def _look(self, project: Scope, team: list[RuleRow], stamp: object, memory: _Memory) -> None:
        began, is_about_runs = time.monotonic(), team[0].condition.kind in ABOUT_RUNS
        with self._desk.sitting(project, self._clock()) as before:
            if is_about_runs:
                before.resolve_with_their_incidents()
        firing = {alert.cause: alert for alert in before.alerts if alert.state == "firing"}
        self._parts.run_index.catch_up_signals(project)
        lag_ns = int(self._parts.run_index.catch_up(project) * SECOND)
        complete_ns = (self._clock() - lag_ns) // _MICROSECOND_NS * _MICROSECOND_NS
        mark = partial(self._parts.stores.subjects.mark, project)
        dealt_with_ns = self._dealt_with(project)
        sightings: list[Sighting] = []
        has_failed = False
        for rule in team:
            rule.outages = outages_until(rule, complete_ns, self._up_since_ns)
            pace = memory.paces[rule.id]
            reviews = pace.is_review_due(rule, complete_ns)
            pace.reviewed_ns = complete_ns if reviews else pace.reviewed_ns
            seen = self._seen(Look(project, rule, complete_ns, mark, firing, dealt_with_ns, reviews))
            sightings += seen.items
            rule.note, has_failed = seen.note, has_failed or seen.has_failed
        with self._desk.sitting(project, self._clock()) as sitting:
            present = rows.read_rules(sitting.connection, project)
            still_firing = {one.cause: one.facts for one in sitting.alerts if one.state == "firing"}
            is_as_seen = all(
                (now := present.get(rule.id)) and not now.is_paused and now.condition == rule.condition
                for rule in team
            )
            if not is_as_seen or still_firing != {cause: one.facts for cause, one in firing.items()}:
                return  # a person or an erasure was quicker
            sitting.advance({rule.id: present[rule.id] for rule in team}, by_cause(sightings))
            for rule in team:
                noted = {"looked_ns": complete_ns, "outages": rule.outages, "note": rule.note}
                rows.update(sitting.connection, project, alert_rules, rule.id, noted)
        memory.tell_ns = sitting.next_ns
        memory.noted_ns |= {rule.id: complete_ns for rule in team}
        if is_about_runs and not has_failed:
            memory.glances.note_look()
        for rule in team:
            pace, own = memory.paces[rule.id], (one for one in sitting.alerts if rule.id in one.rule_ids)
            pace.note_look(stamp, sitting.now_ns, time.monotonic() - began)
            pace.waits_for_the_clock = has_failed or bool(lag_ns) or any(map(_waits_for_the_clock, own))

    def _dealt_with(self, project: Scope) -> dict[str, int]:
        resolved = alerts.c.project == project.project, alerts.c.state == "resolved", alerts.c.through_ns > 0
        latest = (
            select(alerts.c.cause, func.max(alerts.c.through_ns)).where(*resolved).group_by(alerts.c.cause)
        )
        with self._records.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(latest)}

    def _seen(self, look: Look) -> Seen[Sighting]:
        """One rule that fails must not blind the others."""
        try:
            if watches_for_absence(look.rule.condition):
                self._parts.stores.writer.require_room()  # without which nothing could have been received
            return self._watches.now(look)
        except (BadQuestionError, NotFoundError) as error:
            return Seen([], str(error))
        except StoreUnavailableError as error:
            look.rule.outages = outages_until(look.rule, look.now_ns, look.now_ns)
            return Seen(look.kept(), f"{error}.", has_failed=True)
        except Exception:
            logger.exception(
                "An alert rule failed", extra={"event": "alert_rule_failed", "rule": look.rule.id}
            )
            return Seen(look.kept(), OWN_FAULT, has_failed=True)
