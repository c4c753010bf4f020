"""The server's replies about reconcilers and observations. A newer server may add keys."""

from typing import Any, TypedDict


class Observation(TypedDict):
    action_id: str
    tenant: str | None
    source: str
    observed_at: str
    records: list[Any]
    truncated: bool
    error: str | None


class ReconcilerStatus(TypedDict):
    name: str
    target: str
    kind: str
    source: str
    runs_in: str
    state: str
    backlog: int
    due: int
    last_seen_at: str
    last_success_at: str | None
    last_error: str | None
    last_error_at: str | None


class Unreconciled(TypedDict):
    name: str
    actions: int
    last_at: str


class Reconcilers(TypedDict):
    reconcilers: list[ReconcilerStatus]
    unreconciled: list[Unreconciled]


class Assignment(TypedDict):
    ticket: str
    target: str
    name: str
    values: dict[str, Any]


class Claimed(TypedDict):
    assignments: list[Assignment]
    more: bool
