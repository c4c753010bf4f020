"""Notices on their way. Each destination has a queue, of which only the first is ever tried."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, func, select

from butfor.server.alerts import rows
from butfor.server.alerts.conditions import DAY_SECONDS
from butfor.server.alerts.delivery.notices import Notice, subject
from butfor.server.alerts.model import Delivery
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.outgoing.retrying import backoff
from butfor.server.store.tables.alerts import alert_deliveries as deliveries
from butfor.server.store.tables.alerts import alert_destinations as destinations

MAX_WAITING = 1000
GIVEN_UP_AFTER_DAYS = 3
KEPT_DAYS = 30

_FIRST_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 600
_LONGEST_ASKED_SECONDS = 3600
_ATTEMPTS_AT_A_REFUSAL = 3


@dataclass(frozen=True, slots=True)
class Outcome:
    is_delivered: bool
    error: str = ""
    asked_seconds: float | None = None
    is_refusal: bool = False  # of this notice, which must not hold up the next
    is_gone: bool = False  # the destination wants no more


def new_id() -> str:
    return secrets.token_hex(12)


def waiting_for(scope: Scope, destination: str) -> ColumnElement[bool]:
    c = deliveries.c
    return and_(c.state == "waiting", c.project == scope.project, c.destination == destination)


def _next_place(connection: Connection, scope: Scope) -> int:
    last = connection.scalar(
        select(func.max(deliveries.c.queued_ns)).where(deliveries.c.project == scope.project)
    )
    return max(time.time_ns(), (last or 0) + 1)


def give_up(connection: Connection, which: ColumnElement[bool], why: str) -> None:
    connection.execute(
        deliveries.update().where(which).values(state="failed", error=why, ended_ns=time.time_ns())
    )


def enqueue(connection: Connection, scope: Scope, destination: str, notice: Notice, id: str = "") -> None:
    queued_ns, queue = _next_place(connection, scope), waiting_for(scope, destination)
    row = {"project": scope.project, "id": id or new_id(), "destination": destination, "notice": notice}
    row |= {"alert_ids": " ".join(alert["id"] for alert in notice["data"]["alerts"]), "state": "waiting"}
    connection.execute(
        deliveries.insert(), row | {"queued_ns": queued_ns, "due_ns": 0, "attempts": 0, "error": ""}
    )
    surplus = select(deliveries.c.id).where(queue).order_by(deliveries.c.queued_ns.desc()).offset(MAX_WAITING)
    give_up(connection, queue & deliveries.c.id.in_(surplus), f"Over {MAX_WAITING:,} notices were waiting.")
    is_old = deliveries.c.queued_ns < queued_ns - KEPT_DAYS * DAY_SECONDS * SECOND
    rows.delete(connection, scope, deliveries, is_old)


def queue_again(connection: Connection, scope: Scope, id: str) -> None:
    again = {"state": "waiting", "queued_ns": _next_place(connection, scope), "ended_ns": None}
    rows.update(connection, scope, deliveries, id, again | {"due_ns": 0, "attempts": 0})


def heads(connection: Connection) -> Sequence[Any]:
    """The first of each queue, in every project."""
    c = deliveries.c
    firsts = select(c.project, func.min(c.queued_ns).label("first_ns")).where(c.state == "waiting")
    first = firsts.group_by(c.project, c.destination).subquery()
    chosen = (
        select(c.project, c.destination, c.id, c.due_ns, c.queued_ns)
        .join(first, and_(c.project == first.c.project, c.queued_ns == first.c.first_ns))
        .join(destinations, and_(destinations.c.project == c.project, destinations.c.name == c.destination))
    )
    return connection.execute(chosen.where(~destinations.c.is_paused)).all()


def lease(connection: Connection, head: Row[Any], until_ns: int) -> Row[Any] | None:
    """None if another process has it. After a crash it is tried again when the lease ends."""
    c = deliveries.c
    is_free = and_(c.project == head.project, c.id == head.id, c.state == "waiting", c.due_ns == head.due_ns)
    return connection.execute(
        deliveries.update().where(is_free).values(due_ns=until_ns).returning(deliveries)
    ).first()


def after_attempt(attempts: int, queued_ns: int, outcome: Outcome, now_ns: int) -> dict[str, Any]:
    values: dict[str, Any] = {"attempts": attempts, "error": outcome.error}
    is_stale = now_ns - queued_ns > GIVEN_UP_AFTER_DAYS * DAY_SECONDS * SECOND
    if outcome.is_delivered or is_stale or (outcome.is_refusal and attempts >= _ATTEMPTS_AT_A_REFUSAL):
        return values | {"state": "delivered" if outcome.is_delivered else "failed", "ended_ns": now_ns}
    own_wait = backoff(attempts, first=_FIRST_WAIT_SECONDS, longest=_LONGEST_WAIT_SECONDS)
    seconds = max(own_wait, min(outcome.asked_seconds or 0, _LONGEST_ASKED_SECONDS))
    return values | {"due_ns": now_ns + int(seconds * SECOND)}


def note_on_destination(connection: Connection, scope: Scope, name: str, outcome: Outcome) -> None:
    values: dict[str, Any] = {"error": outcome.error}
    values |= {"delivered_ns": time.time_ns()} if outcome.is_delivered else {}
    values |= {"is_paused": True} if outcome.is_gone else {}
    this = destinations.c.project == scope.project, destinations.c.name == name
    connection.execute(destinations.update().where(*this).values(values))


def shown(row: Row[Any]) -> Delivery:
    return Delivery(
        id=row.id,
        destination=row.destination,
        type=row.notice["type"],
        subject=subject(row.notice),
        alert_ids=row.alert_ids.split(),
        state=row.state,
        attempts=row.attempts,
        error=row.error or None,
        queued_at=moment(row.queued_ns),
        next_attempt_at=moment(row.due_ns) if row.state == "waiting" and row.attempts else None,
        ended_at=moment(row.ended_ns) if row.ended_ns else None,
    )
