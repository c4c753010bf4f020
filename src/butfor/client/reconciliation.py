"""Reconcilers from Python, as `Client.reconcilers`, and the shape of an observation."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, cast

from butfor.client.section import Section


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


class ReconcilerList(TypedDict):
    items: list[ReconcilerStatus]
    unreconciled: list[Unreconciled]


class Assignment(TypedDict):
    ticket: str
    target: str
    name: str
    values: dict[str, Any]


class Claimed(TypedDict):
    assignments: list[Assignment]
    more: bool


class Reconcilers(Section):
    def all(self) -> ReconcilerList:
        """How each fares, and the actions that none is declared for."""
        return cast(ReconcilerList, self._get("reconcilers"))

    def claim_lookups(self, reconcilers: Sequence[Mapping[str, Any]]) -> Claimed:
        """Declare reconcilers and take their due lookups, as `butfor reconcile` does."""
        return cast(Claimed, self._reply("POST", "reconcilers", "claims", json={"reconcilers": reconcilers}))

    def report_lookups(self, readings: Sequence[Mapping[str, Any]]) -> None:
        """Report what claimed lookups found: each has its `ticket`, and `records` or an `error`."""
        self._reply("POST", "reconcilers", "readings", json={"readings": readings})
