"""Rules, alerts, mutes and deliveries as the API gives them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.server.alerts.conditions import AlertCondition, AlertKind

AlertState = Literal["pending", "firing", "resolved"]
Resolution = Literal["cleared", "by_a_person", "incident_resolved", "rule_stopped"]
NoticeType = Literal["alert.firing", "alert.updated", "alert.resolved", "alert.test"]
DestinationKind = Literal["webhook", "slack", "email"]
DeliveryState = Literal["waiting", "delivered", "failed"]


@dataclass(slots=True)
class AlertRule:
    id: str
    name: str
    description: str  # the condition, as a sentence
    condition: AlertCondition
    destinations: list[str]
    group_seconds: int
    clear_seconds: int
    paused: bool
    firing: int
    note: str | None  # why its last look could not judge
    looked_at: datetime | None
    created_by: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class RuleName:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class AlertLink:
    label: str
    url: str


@dataclass(slots=True)
class Alert:
    id: str
    state: AlertState  # a pending one has yet to hold for as long as its rule asks
    kind: AlertKind
    title: str
    summary: str
    labels: dict[str, str]
    count: int | None  # tasks or writes, where it is about runs
    value: float | None
    rules: list[RuleName]  # less those that were removed
    incident_id: str | None
    trace_ids: list[str]  # of its latest runs
    evidence: list[AlertLink]  # addresses on this server, without its origin
    told: list[str]  # destinations
    muted_until: datetime | None
    is_clearing: bool  # its cause has gone, but not yet for long enough
    can_be_resolved: bool  # by a person
    began_at: datetime
    fired_at: datetime | None
    resolved_at: datetime | None
    resolution: Resolution | None
    resolved_by: str | None


@dataclass(slots=True)
class AlertList:
    items: list[Alert]
    next_cursor: str | None
    firing: int
    failing_destinations: list[str]


@dataclass(frozen=True, slots=True)
class Firing:
    """One that a rule would have raised."""

    at: datetime
    until: datetime | None  # where that can be told
    title: str
    summary: str
    labels: dict[str, str]


@dataclass(slots=True)
class AlertPreview:
    description: str
    since: datetime
    until: datetime
    count: int
    firings: list[Firing]  # the latest first, and at most 100
    note: str | None


@dataclass(slots=True)
class Mute:
    id: str
    rule: RuleName | None
    labels: dict[str, str]
    reason: str
    until: datetime
    created_by: str
    created_at: datetime


@dataclass(slots=True)
class AlertDestination:
    name: str
    kind: DestinationKind
    address: str  # a URL without its path, or the recipients
    header_names: list[str]
    relay: str | None  # of mail, where the destination has its own
    paused: bool
    waiting: int
    delivered_at: datetime | None
    error: str | None  # of the last attempt
    created_at: datetime
    secret: str | None = None  # that signs a webhook; given only when it is made


@dataclass(slots=True)
class Delivery:
    id: str  # also the header webhook-id
    destination: str
    type: NoticeType
    subject: str
    alert_ids: list[str]
    state: DeliveryState
    attempts: int
    error: str | None  # of the last attempt
    queued_at: datetime
    next_attempt_at: datetime | None
    ended_at: datetime | None
