"""The inbox: causes grouped across runs, with the owner and state that people have given them."""

import time
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from butfor.server.investigation.cursors import cursor_number
from butfor.server.investigation.errors import NotFoundError
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.incident import SEVERITIES, Inbox, Incident, IncidentState
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment, nanoseconds
from butfor.server.store import tables
from butfor.server.store.stores import Stores

MAX_INCIDENTS = 5000
STATES: tuple[IncidentState, ...] = ("regressed", "open", "resolved")


def _urgency(incident: Incident) -> tuple[int, int]:
    return STATES.index(incident.state), SEVERITIES.index(incident.severity)


class Incidents:
    def __init__(self, stores: Stores, verdicts: VerdictIndex) -> None:
        self._stores = stores
        self._verdicts = verdicts

    def inbox(self, scope: Scope, states: Collection[IncidentState], cursor: str | None, limit: int) -> Inbox:
        """Regressed ones first, then by severity, then the most recently seen."""
        start = cursor_number(cursor)
        lag_seconds = self._verdicts.lag_seconds(scope)
        incidents = self._incidents(scope, None)
        chosen = sorted((found for found in incidents if not states or found.state in states), key=_urgency)
        counts = Counter(incident.state for incident in incidents)
        return Inbox(
            items=chosen[start : start + limit],
            next_cursor=str(start + limit) if len(chosen) > start + limit else None,
            counts={state: counts[state] for state in STATES},
            lag_seconds=lag_seconds,
        )

    def get(self, scope: Scope, incident_id: str) -> Incident:
        if not (found := self._incidents(scope, incident_id)):
            raise NotFoundError(f"No incident has the id {incident_id}.")
        return found[0]

    def assign(self, scope: Scope, incident_id: str, owner: str | None) -> None:
        self.get(scope, incident_id)
        self._stores.records.put(scope, tables.incidents, {"id": incident_id, "owner": owner or None})

    def resolve(self, scope: Scope, incident_id: str, is_resolved: bool) -> None:
        """A run that starts after this, with the same cause, makes the incident regressed."""
        # A sender's clock may run ahead of ours, and the runs that are known must count as before.
        resolved_ns = max(time.time_ns(), nanoseconds(self.get(scope, incident_id).last_at))
        values = {"id": incident_id, "resolved_ns": resolved_ns if is_resolved else None}
        self._stores.records.put(scope, tables.incidents, values)

    def _incidents(self, scope: Scope, incident_id: str | None) -> list[Incident]:
        self._verdicts.catch_up_signals(scope)
        handled = {row.id: row for row in self._stores.records.rows(scope, tables.incidents)}
        incidents = []
        for incident in self._stores.verdicts.incidents(scope, time.time_ns(), MAX_INCIDENTS, incident_id):
            if row := handled.get(incident.id):
                incident = replace(incident, owner=row.owner)
                if row.resolved_ns is not None:
                    incident.resolved_at = moment(row.resolved_ns)
                    incident.state = "regressed" if incident.last_at > incident.resolved_at else "resolved"
            incidents.append(incident)
        return incidents
