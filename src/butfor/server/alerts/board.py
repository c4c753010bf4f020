"""Alerts as people read and resolve them."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import Connection, func, select, tuple_

from butfor.server.alerts import links, rows
from butfor.server.alerts.delivery.destinations import Destinations
from butfor.server.alerts.desk import Desk, latest_runs
from butfor.server.alerts.model import Alert, AlertLink, AlertList, AlertState, RuleName
from butfor.server.alerts.rows import AlertRow
from butfor.server.alerts.telling import muted_until
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.investigation.incidents import Incidents
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment, nanoseconds
from butfor.server.parts import Parts
from butfor.server.store.tables.alerts import alerts


def _can_be_resolved(alert: AlertRow) -> bool:
    """A measure that is still beyond its bound would only fire again."""
    return alert.state == "firing" and (alert.facts.is_about_runs or alert.facts.kind == "silence")


class Board:
    def __init__(self, parts: Parts, incidents: Incidents, desk: Desk, destinations: Destinations) -> None:
        self._parts, self._records = parts, parts.stores.records
        self._incidents, self._desk, self._destinations = incidents, desk, destinations

    def page(self, scope: Scope, states: Collection[AlertState], cursor: str | None, limit: int) -> AlertList:
        order = alerts.c.began_ns, alerts.c.id
        chosen = select(alerts).filter_by(project=scope.project)
        if states:
            chosen = chosen.where(alerts.c.state.in_(states))
        if after := cursor_position(cursor):
            chosen = chosen.where(tuple_(*order) < after)
        firing = select(func.count()).select_from(alerts).filter_by(project=scope.project, state="firing")
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(*(one.desc() for one in order)).limit(limit + 1)).all()
            return AlertList(
                self._shown(connection, scope, [rows.alert_row(row) for row in found[:limit]]),
                next_cursor([(row.began_ns, row.id) for row in found], limit),
                connection.scalar(firing) or 0,
                self._destinations.failing(scope),
            )

    def get(self, scope: Scope, alert_id: str) -> Alert:
        with self._records.reading() as connection:
            if not (found := rows.read_alerts(connection, scope, alerts.c.id == alert_id)):
                raise NotFoundError(f"No alert has the id {alert_id}.")
            return self._shown(connection, scope, found)[0]

    def resolve(self, scope: Scope, alert_id: str) -> Alert:
        """With its incident, whose next run then counts as a regression."""
        shown = self.get(scope, alert_id)
        if shown.state == "resolved":
            return shown
        if not shown.can_be_resolved:
            raise BadQuestionError(
                "This alert resolves by itself when its cause has gone. Mute it until then."
            )
        incident = None
        with suppress(NotFoundError):  # its runs may have gone
            incident = self._incidents.get(scope, shown.incident_id) if shown.incident_id else None
        with self._desk.sitting(scope, time.time_ns()) as sitting:
            if incident:
                sitting.resolve_incident(incident.id, nanoseconds(incident.last_at))
            for alert in sitting.alerts:
                if alert.id == alert_id:
                    alert.resolve(sitting.now_ns, "by_a_person", scope.actor)
        return self.get(scope, alert_id)

    def _shown(self, connection: Connection, scope: Scope, found: Sequence[AlertRow]) -> list[Alert]:
        rules, mutes = rows.read_rules(connection, scope), rows.read_mutes(connection, scope, time.time_ns())
        runs_of = latest_runs(connection, scope, [alert.id for alert in found])
        names = self._parts.actor_names(scope.project) if any(one.resolved_by for one in found) else {}

        def shown(alert: AlertRow) -> Alert:
            facts, trace_ids = alert.facts, runs_of.get(alert.id, [])
            evidence = links.evidence(facts, trace_ids, with_content=scope.may("content"))
            muted_ns = min(muted_until(mutes, rule_id, alert) for rule_id in alert.rule_ids)
            return Alert(
                id=alert.id,
                state=alert.state,
                kind=facts.kind,
                title=facts.title,
                summary=facts.summary,
                labels=facts.labels,
                count=facts.count,
                value=facts.value,
                rules=[RuleName(id, rules[id].name) for id in alert.rule_ids if id in rules],
                incident_id=facts.labels.get("incident"),
                trace_ids=trace_ids,
                evidence=[AlertLink(*link) for link in evidence.items()],
                told=sorted(alert.told),
                muted_until=moment(muted_ns) if muted_ns and alert.state != "resolved" else None,
                is_clearing=bool(alert.clearing_ns),
                can_be_resolved=_can_be_resolved(alert),
                began_at=moment(alert.began_ns),
                fired_at=moment(alert.fired_ns) if alert.fired_ns else None,
                resolved_at=moment(alert.resolved_ns) if alert.resolved_ns else None,
                resolution=alert.resolution,
                resolved_by=names.get(alert.resolved_by, alert.resolved_by) or None,
            )

        return [shown(alert) for alert in found]
