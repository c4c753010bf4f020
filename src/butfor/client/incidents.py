"""The server's replies about incidents. A newer server may add keys."""

from typing import Literal, TypedDict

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
