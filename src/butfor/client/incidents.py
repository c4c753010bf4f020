"""Incidents from Python, as `Client.incidents`."""

from collections.abc import Iterator
from typing import Literal, TypedDict, cast

from butfor.client.section import Section

IncidentState = Literal["open", "resolved", "regressed"]


class Incident(TypedDict):
    id: str
    workflow: str
    category: str
    code: str
    subject: str | None
    headline: str
    severity: str
    party: str
    count: int
    first_at: str
    last_at: str
    first_release: str | None
    last_release: str | None
    latest_trace_id: str
    trend: list[int]
    state: IncidentState
    owner: str | None
    resolved_at: str | None


class Incidents(Section):
    """Causes grouped across runs. `Client.runs("incident = ID")` lists the runs of one."""

    def all(self, *states: IncidentState, limit: int | None = None) -> Iterator[Incident]:
        """The most urgent first. With no state, those of every state."""
        return self._items("incidents", limit=limit, state=list(states))

    def get(self, incident_id: str) -> Incident:
        return cast(Incident, self._get("incidents", incident_id))

    def resolve(self, incident_id: str) -> Incident:
        """It becomes regressed when a later run has the same cause."""
        return self._change(incident_id, state="resolved")

    def reopen(self, incident_id: str) -> Incident:
        return self._change(incident_id, state="open")

    def assign(self, incident_id: str, owner: str | None) -> Incident:
        """None takes the owner away."""
        return self._change(incident_id, owner=owner)

    def lag_seconds(self) -> float:
        """The age of the oldest evidence that they do not reflect yet. 0 if there is none."""
        return float(self._get("incidents", limit=1)["lag_seconds"])

    def _change(self, incident_id: str, **values: str | None) -> Incident:
        return cast(Incident, self._reply("PATCH", "incidents", incident_id, json=values))
