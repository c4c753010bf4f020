"""Rules, alerts and mutes as they are stored."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from butfor.server.alerts.conditions import ABOUT_RUNS, CONDITIONS, AlertCondition, AlertKind
from butfor.server.alerts.model import AlertState, Resolution
from butfor.server.model.scope import Scope
from butfor.server.store.tables.alerts import alert_mutes, alert_rules, alerts

Labels = dict[str, str]


@dataclass(slots=True)
class RuleRow:
    id: str
    name: str
    condition: AlertCondition
    destinations: list[str] = field(default_factory=list)
    group_seconds: int = 60
    clear_seconds: int = 300
    is_paused: bool = False
    actor: str = ""
    created_ns: int = 0
    started_ns: int = 0
    changed_ns: int = 0
    looked_ns: int | None = None
    outages: list[list[int]] = field(default_factory=list)
    note: str = ""


@dataclass(frozen=True, slots=True)
class Facts:
    """What an alert says. None of it is content."""

    kind: AlertKind
    title: str
    summary: str
    labels: Labels = field(default_factory=dict)
    count: int | None = None
    value: float | None = None
    step: float = 0  # a rise is told at once: the share of a budget that has been passed
    pages: dict[str, str] = field(default_factory=dict)  # of evidence, by label
    has_filter: bool = False  # the page of its runs holds the rule's filter, which may quote content

    @property
    def is_about_runs(self) -> bool:
        return self.kind in ABOUT_RUNS


@dataclass(frozen=True, slots=True)
class Told:
    at_ns: int
    kind: AlertKind
    count: int | None
    step: float
    updates: int


@dataclass(slots=True)
class AlertRow:
    id: str
    cause: str
    state: AlertState
    rule_ids: list[str]
    facts: Facts
    began_ns: int
    fired_ns: int | None = None
    clearing_ns: int | None = None
    resolved_ns: int | None = None
    resolution: Resolution | None = None
    resolved_by: str = ""
    through_ns: int = 0
    relapses: int = 0
    told: dict[str, Told] = field(default_factory=dict)

    def resolve(self, now_ns: int, resolution: Resolution, actor: str = "") -> None:
        self.state, self.resolved_ns, self.clearing_ns = "resolved", now_ns, None
        self.resolution, self.resolved_by = resolution, actor


@dataclass(frozen=True, slots=True)
class MuteRow:
    id: str
    rule_id: str | None
    labels: Labels
    until_ns: int
    reason: str = ""
    actor: str = ""
    created_ns: int = 0

    def covers(self, rule_id: str, labels: Labels) -> bool:
        return self.rule_id in (None, rule_id) and self.labels.items() <= labels.items()


def _values(row: Row[Any], table: Table, **read: Any) -> dict[str, Any]:
    return {column.name: row._mapping[column] for column in table.c if column.name != "project"} | read


def rule_row(row: Row[Any]) -> RuleRow:
    return RuleRow(**_values(row, alert_rules, condition=CONDITIONS.validate_python(row.condition)))


def alert_row(row: Row[Any]) -> AlertRow:
    told = {destination: Told(**heard) for destination, heard in row.told.items()}
    return AlertRow(**_values(row, alerts, facts=Facts(**row.facts), told=told))


def _of_project(connection: Connection, scope: Scope, table: Table, *conditions: Any) -> Sequence[Row[Any]]:
    chosen = select(table).where(table.c.project == scope.project, *conditions)
    return sorted(connection.execute(chosen), key=lambda row: row.id)


def read_rules(connection: Connection, scope: Scope) -> dict[str, RuleRow]:
    """By id, the oldest first."""
    rules = map(rule_row, _of_project(connection, scope, alert_rules))
    return {rule.id: rule for rule in sorted(rules, key=lambda rule: rule.created_ns)}


def read_alerts(connection: Connection, scope: Scope, *conditions: Any) -> list[AlertRow]:
    return [alert_row(row) for row in _of_project(connection, scope, alerts, *conditions)]


def read_mutes(connection: Connection, scope: Scope, now_ns: int) -> list[MuteRow]:
    """Those in force."""
    found = _of_project(connection, scope, alert_mutes, alert_mutes.c.until_ns > now_ns)
    return [MuteRow(**_values(row, alert_mutes)) for row in found]


def insert(connection: Connection, scope: Scope, table: Table, row: RuleRow | AlertRow | MuteRow) -> None:
    connection.execute(table.insert(), {"project": scope.project, **asdict(row)})


def update(connection: Connection, scope: Scope, table: Table, id: str, values: Mapping[str, Any]) -> None:
    connection.execute(
        table.update().where(table.c.project == scope.project, table.c.id == id).values(values)
    )


def delete(connection: Connection, scope: Scope, table: Table, *conditions: Any) -> int:
    return connection.execute(table.delete().where(table.c.project == scope.project, *conditions)).rowcount
