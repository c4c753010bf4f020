"""Changes to a project's alerts. The notices that they cause are queued in the same transaction."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict

from sqlalchemy import Connection, func, select

from butfor.server.alerts import rows, telling
from butfor.server.alerts.conditions import DAY_SECONDS
from butfor.server.alerts.delivery import outbox
from butfor.server.alerts.delivery.notices import notices_of
from butfor.server.alerts.lifecycle import Advance, Sighting
from butfor.server.alerts.rows import AlertRow
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store.alert_queries import SAMPLE_RUNS
from butfor.server.store.batches import in_batches
from butfor.server.store.records import Records
from butfor.server.store.tables import incidents
from butfor.server.store.tables.alerts import alert_runs, alerts

_AT_ONCE = 5000


def latest_runs(connection: Connection, scope: Scope, alert_ids: Collection[str]) -> dict[str, list[str]]:
    place = func.row_number().over(partition_by=alert_runs.c.alert_id, order_by=alert_runs.c.start_ns.desc())
    found: dict[str, list[str]] = defaultdict(list)
    for batch in in_batches(alert_ids, _AT_ONCE):
        ranked = (
            select(alert_runs.c.alert_id, alert_runs.c.trace_id, place.label("place"))
            .where(alert_runs.c.project == scope.project, alert_runs.c.alert_id.in_(batch))
            .subquery()
        )
        for row in connection.execute(select(ranked).where(ranked.c.place <= SAMPLE_RUNS).order_by("place")):
            found[row.alert_id].append(row.trace_id)
    return found


class Sitting:
    """The unresolved alerts within one transaction. Whatever is changed in `alerts` is saved at its end."""

    def __init__(self, connection: Connection, scope: Scope, now_ns: int) -> None:
        self.connection, self._scope, self.now_ns = connection, scope, now_ns
        self.alerts = rows.read_alerts(connection, scope, alerts.c.state.in_(("pending", "firing")))
        self._before = {alert.id: copy.deepcopy(alert) for alert in self.alerts}
        self.next_ns = 0.0  # known at its end

    def resolve_incident(self, incident_id: str, last_run_ns: int) -> None:
        """A sender's clock may run ahead of ours, and the runs that are known must count as before."""
        key, values = (
            {"project": self._scope.project, "id": incident_id},
            {"resolved_ns": max(self.now_ns, last_run_ns)},
        )
        if not self.connection.execute(incidents.update().filter_by(**key).values(values)).rowcount:
            self.connection.execute(incidents.insert(), key | values)

    def resolve_with_their_incidents(self) -> None:
        named = incidents.c.project == self._scope.project, incidents.c.resolved_ns.is_not(None)
        resolved = {
            row.id: row.resolved_ns for row in self.connection.execute(select(incidents).where(*named))
        }
        for alert in self.alerts:
            # That time lies ahead where a sender's clock does, and must not resolve a regression.
            resolved_ns = resolved.get(alert.cause, 0)
            is_since = alert.state == "firing" and alert.began_ns <= resolved_ns <= self.now_ns
            if is_since and self._first_start_ns(alert) <= resolved_ns:
                alert.resolve(self.now_ns, "incident_resolved")

    def _first_start_ns(self, alert: AlertRow) -> int:
        first = select(func.min(alert_runs.c.start_ns)).filter_by(
            project=self._scope.project, alert_id=alert.id
        )
        return self.connection.scalar(first) or 0

    def let_go(self, rule_id: str) -> None:
        """Of a rule that is paused or removed."""
        for alert in [alert for alert in self.alerts if rule_id in alert.rule_ids]:
            if alert.rule_ids != [rule_id]:
                alert.rule_ids.remove(rule_id)
            elif alert.state == "pending":
                self.alerts.remove(alert)
            else:
                alert.resolve(self.now_ns, "rule_stopped")

    def advance(self, rules: Mapping[str, rows.RuleRow], seen: Mapping[str, list[Sighting]]) -> None:
        own = [alert for alert in self.alerts if alert.rule_ids[0] in rules]
        has_new = bool(seen.keys() - {alert.cause for alert in own})
        lately = alerts.c.state == "resolved", alerts.c.resolved_ns > self.now_ns - DAY_SECONDS * SECOND
        relapses = select(alerts.c.cause).where(alerts.c.project == self._scope.project, *lately)
        runs_of = latest_runs(
            self.connection, self._scope, [one.id for one in own if one.facts.is_about_runs]
        )
        counted = Counter(self.connection.scalars(relapses) if has_new else ())
        remaining = Advance(rules, self.now_ns, runs_of, counted)(own, seen)
        self.alerts = [alert for alert in self.alerts if alert.rule_ids[0] not in rules] + remaining
        for alert in remaining:
            if any(one.runs for one in seen.get(alert.cause, ())):
                self._keep_runs(alert, seen[alert.cause])
            elif alert.cause not in seen:  # should its runs prove duplicated after all, that is news
                its_own = alert_runs.update().filter_by(project=self._scope.project, alert_id=alert.id)
                self.connection.execute(its_own.values(is_duplicated=False))

    def _keep_runs(self, alert: AlertRow, sightings: list[Sighting]) -> None:
        """Where writes were duplicated, those are its evidence."""
        first = [one for one in sightings if one.facts.kind == sightings[0].facts.kind]
        is_duplicated = first[0].facts.kind == "duplicated_write"
        wanted = {
            (trace_id, start_ns, is_duplicated) for one in first for trace_id, start_ns in one.runs.items()
        }
        its_own = alert_runs.c.project == self._scope.project, alert_runs.c.alert_id == alert.id
        columns = alert_runs.c.trace_id, alert_runs.c.start_ns, alert_runs.c.is_duplicated
        stored = {tuple(row) for row in self.connection.execute(select(*columns).where(*its_own))}
        for batch in in_batches([trace_id for trace_id, *_ in stored - wanted], _AT_ONCE):
            self.connection.execute(alert_runs.delete().where(*its_own, alert_runs.c.trace_id.in_(batch)))
        place = {"project": self._scope.project, "alert_id": alert.id}
        if added := [
            place | {c.name: v for c, v in zip(columns, run, strict=True)} for run in wanted - stored
        ]:
            self.connection.execute(alert_runs.insert(), added)

    def end(self, origin: str) -> bool:
        """Whether it queued a notice."""
        connection, scope = self.connection, self._scope
        rules = rows.read_rules(connection, scope)
        plan = telling.plan(self.alerts, rules, rows.read_mutes(connection, scope, self.now_ns), self.now_ns)
        runs_of = latest_runs(connection, scope, {one.id for told in plan.notices.values() for one in told})
        # Where a cause has come back, the end of its last alert is told first.
        for group, told in sorted(plan.notices.items(), key=lambda item: item[0].type != "alert.resolved"):
            for notice in notices_of(group.type, scope.project, origin, told, rules, runs_of, self.now_ns):
                outbox.enqueue(connection, scope, group.destination, notice)
        self._save()
        self.next_ns = plan.next_ns
        return bool(plan.notices)

    def _save(self) -> None:
        connection, scope = self.connection, self._scope
        for alert in self.alerts:
            if not (before := self._before.pop(alert.id, None)):
                rows.insert(connection, scope, alerts, alert)
            elif alert != before:
                rows.update(connection, scope, alerts, alert.id, asdict(alert))
        for withdrawn in self._before:
            rows.delete(connection, scope, alerts, alerts.c.id == withdrawn)
            rows.delete(connection, scope, alert_runs, alert_runs.c.alert_id == withdrawn)


class Desk:
    def __init__(self, records: Records, origin: str, on_queued: Callable[[], None]) -> None:
        self._records, self.origin, self._on_queued = records, origin, on_queued

    @contextmanager
    def sitting(self, scope: Scope, now_ns: int) -> Iterator[Sitting]:
        with self._records.writing() as connection:
            yield (sitting := Sitting(connection, scope, now_ns))
            has_queued = sitting.end(self.origin)
        if has_queued:
            self._on_queued()
