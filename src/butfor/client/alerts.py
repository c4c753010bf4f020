"""Alerts from Python, as `Client.alerts`, with its `rules`, `mutes`, `destinations` and `deliveries`."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NotRequired, TypedDict, cast

from butfor.client.arguments import given, listed
from butfor.client.connection import Connection
from butfor.client.section import Section

AlertState = Literal["pending", "firing", "resolved"]
DestinationKind = Literal["webhook", "slack", "email"]
DeliveryState = Literal["waiting", "delivered", "failed"]

_RULES, _MUTES, _DESTINATIONS = "alert-rules", "alert-mutes", "alert-destinations"


class RuleName(TypedDict):
    id: str
    name: str


class AlertLink(TypedDict):
    label: str
    url: str


class Alert(TypedDict):
    id: str
    state: AlertState
    kind: str
    title: str
    summary: str
    labels: dict[str, str]
    count: int | None
    value: float | None
    rules: list[RuleName]
    incident_id: str | None
    trace_ids: list[str]
    evidence: list[AlertLink]
    told: list[str]
    muted_until: str | None
    is_clearing: bool
    can_be_resolved: bool
    began_at: str
    fired_at: str | None
    resolved_at: str | None
    resolution: Literal["cleared", "by_a_person", "incident_resolved", "rule_stopped"] | None
    resolved_by: str | None


class AlertRule(TypedDict):
    id: str
    name: str
    description: str
    condition: dict[str, Any]
    destinations: list[str]
    group_seconds: int
    clear_seconds: int
    paused: bool
    firing: int
    note: str | None
    looked_at: str | None
    created_by: str
    created_at: str


class Firing(TypedDict):
    at: str
    until: str | None
    title: str
    summary: str
    labels: dict[str, str]


class AlertPreview(TypedDict):
    description: str
    since: str
    until: str
    count: int
    firings: list[Firing]
    note: str | None


class Mute(TypedDict):
    id: str
    rule: RuleName | None
    labels: dict[str, str]
    reason: str
    until: str
    created_by: str
    created_at: str


class MailRelay(TypedDict):
    host: str
    sender: str
    security: NotRequired[Literal["starttls", "tls", "none"]]
    port: NotRequired[int]
    user: NotRequired[str]
    password: NotRequired[str]


class AlertDestination(TypedDict):
    name: str
    kind: DestinationKind
    address: str
    header_names: list[str]
    relay: str | None
    paused: bool
    waiting: int
    delivered_at: str | None
    error: str | None
    created_at: str
    secret: str | None


class Delivery(TypedDict):
    id: str
    destination: str
    type: str
    subject: str
    alert_ids: list[str]
    state: DeliveryState
    attempts: int
    error: str | None
    queued_at: str
    next_attempt_at: str | None
    ended_at: str | None


class AlertRules(Section):
    """A condition is a dictionary such as `{"kind": "duplicated_write"}`."""

    def create(
        self,
        condition: Mapping[str, Any],
        *,
        name: str = "",
        destinations: Sequence[str] = (),
        group_seconds: int | None = None,
        clear_seconds: int | None = None,
    ) -> AlertRule:
        body = {"condition": dict(condition), "name": name, "destinations": listed(destinations)}
        pace = given(group_seconds=group_seconds, clear_seconds=clear_seconds)
        return cast(AlertRule, self._reply("POST", _RULES, json=body | pace))

    def preview(
        self, condition: Mapping[str, Any], *, days: int = 7, clear_seconds: int | None = None
    ) -> AlertPreview:
        """The alerts that it would have raised. Nothing is stored or sent."""
        body = given(condition=dict(condition), days=days, clear_seconds=clear_seconds)
        return cast(AlertPreview, self._reply("POST", _RULES, "preview", json=body))

    def all(self) -> list[AlertRule]:
        return self._list(_RULES)

    def get(self, rule_id: str) -> AlertRule:
        return cast(AlertRule, self._get(_RULES, rule_id))

    def change(
        self,
        rule_id: str,
        *,
        condition: Mapping[str, Any] | None = None,
        name: str | None = None,
        destinations: Sequence[str] | None = None,
        group_seconds: int | None = None,
        clear_seconds: int | None = None,
    ) -> AlertRule:
        """A condition replaces the whole of the last."""
        body = given(name=name, group_seconds=group_seconds, clear_seconds=clear_seconds)
        body |= {} if condition is None else {"condition": dict(condition)}
        body |= {} if destinations is None else {"destinations": listed(destinations)}
        return cast(AlertRule, self._reply("PATCH", _RULES, rule_id, json=body))

    def pause(self, rule_id: str) -> AlertRule:
        """Its alerts are resolved."""
        return cast(AlertRule, self._reply("PATCH", _RULES, rule_id, json={"paused": True}))

    def resume(self, rule_id: str) -> AlertRule:
        return cast(AlertRule, self._reply("PATCH", _RULES, rule_id, json={"paused": False}))

    def delete(self, rule_id: str) -> None:
        self._reply("DELETE", _RULES, rule_id)


class Mutes(Section):
    def add(
        self,
        until: datetime | timedelta,
        *,
        rule_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        reason: str = "",
    ) -> Mute:
        """The alerts of that rule which have all those labels. With neither, all alerts."""
        end = datetime.now(UTC) + until if isinstance(until, timedelta) else until
        body = given(until=end, rule_id=rule_id, labels=dict(labels or {}), reason=reason)
        return cast(Mute, self._reply("POST", _MUTES, json=body))

    def all(self) -> list[Mute]:
        return self._list(_MUTES)

    def end(self, mute_id: str) -> None:
        self._reply("DELETE", _MUTES, mute_id)


class AlertDestinations(Section):
    """All but `all` are for whoever manages the server."""

    def add(
        self,
        name: str,
        kind: DestinationKind,
        *,
        url: str | None = None,
        headers: Mapping[str, str] | None = None,
        recipients: Sequence[str] | None = None,
        relay: MailRelay | None = None,
    ) -> AlertDestination:
        """A webhook's `secret` is given only here."""
        body = {"name": name, "kind": kind} | _reach(url, headers, recipients, relay)
        return cast(AlertDestination, self._reply("POST", _DESTINATIONS, json=body))

    def all(self) -> list[AlertDestination]:
        return self._list(_DESTINATIONS)

    def change(
        self,
        name: str,
        *,
        url: str | None = None,
        headers: Mapping[str, str] | None = None,
        recipients: Sequence[str] | None = None,
        relay: MailRelay | None = None,
        use_server_relay: bool = False,
        paused: bool | None = None,
    ) -> AlertDestination:
        """A new `url` drops the headers."""
        body = _reach(url, headers, recipients, relay) | given(paused=paused)
        body |= {"relay": None} if use_server_relay else {}
        return cast(AlertDestination, self._reply("PATCH", _DESTINATIONS, name, json=body))

    def renew_secret(self, name: str) -> AlertDestination:
        """For a day, notices are signed with the last secret too."""
        return cast(AlertDestination, self._reply("POST", _DESTINATIONS, name, "secret"))

    def test(self, name: str) -> Delivery:
        return cast(Delivery, self._reply("POST", _DESTINATIONS, name, "test"))

    def remove(self, name: str) -> None:
        self._reply("DELETE", _DESTINATIONS, name)


def _reach(
    url: str | None,
    headers: Mapping[str, str] | None,
    recipients: Sequence[str] | None,
    relay: MailRelay | None,
) -> dict[str, Any]:
    return given(
        url=url,
        headers=None if headers is None else dict(headers),
        recipients=None if recipients is None else listed(recipients),
        relay=relay,
    )


class Deliveries(Section):
    def all(
        self, *, state: DeliveryState | None = None, alert_id: str | None = None, limit: int | None = None
    ) -> Iterator[Delivery]:
        """Newest first."""
        return self._items("alert-deliveries", limit=limit, state=state, alert_id=alert_id)

    def retry(self, delivery_id: str) -> Delivery:
        return cast(Delivery, self._reply("POST", "alert-deliveries", delivery_id, "retry"))


class Alerts(Section):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.rules, self.mutes = AlertRules(connection), Mutes(connection)
        self.destinations, self.deliveries = AlertDestinations(connection), Deliveries(connection)

    def all(self, *states: AlertState, limit: int | None = None) -> Iterator[Alert]:
        """Newest first. With no state, those of every state."""
        return self._items("alerts", limit=limit, state=list(states))

    def get(self, alert_id: str) -> Alert:
        return cast(Alert, self._get("alerts", alert_id))

    def resolve(self, alert_id: str) -> Alert:
        """One about runs or about silence. Its incident is resolved with it."""
        return cast(Alert, self._reply("POST", "alerts", alert_id, "resolve"))
