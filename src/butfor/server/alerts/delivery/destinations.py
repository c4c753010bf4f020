"""Making, changing and testing destinations, and the record of what was sent to them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, Row, func, select, tuple_

from butfor.server.alerts import rows
from butfor.server.alerts.conditions import DAY_SECONDS
from butfor.server.alerts.delivery import outbox
from butfor.server.alerts.delivery.notices import notice
from butfor.server.alerts.delivery.sender import Sender, target_of
from butfor.server.alerts.delivery.targets import Target
from butfor.server.alerts.delivery.webhooks import new_secret
from butfor.server.alerts.desk import Desk
from butfor.server.alerts.model import AlertDestination, Delivery, DeliveryState, DestinationKind
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.outgoing.addresses import origin
from butfor.server.outgoing.posting import StoppingError
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.records import Records
from butfor.server.store.tables.alerts import alert_deliveries as deliveries
from butfor.server.store.tables.alerts import alert_destinations as destinations
from butfor.server.store.tables.alerts import alert_rules

MAX_DESTINATIONS = 50

_SETTINGS_OF: dict[DestinationKind, tuple[str, ...]] = {
    "webhook": ("url", "headers"),
    "slack": ("url",),
    "email": ("recipients", "relay"),
}


def _row(connection: Connection, scope: Scope, name: str) -> Row[Any]:
    if found := connection.execute(select(destinations).filter_by(project=scope.project, name=name)).first():
        return found
    raise NotFoundError(f"No destination is called “{name}”.")


def _shown(connection: Connection, scope: Scope, row: Row[Any]) -> AlertDestination:
    target = target_of(row)
    return AlertDestination(
        name=row.name,
        kind=row.kind,
        address=origin(target.url) if target.url else ", ".join(target.recipients),
        header_names=sorted(target.headers),
        relay="{}:{}".format(*target.relay.address) if target.relay else None,
        paused=row.is_paused,
        waiting=connection.scalar(select(func.count()).where(outbox.waiting_for(scope, row.name))) or 0,
        delivered_at=moment(row.delivered_ns) if row.delivered_ns else None,
        error=row.error or None,
        created_at=moment(row.created_ns),
    )


def _hasten(connection: Connection, scope: Scope, name: str) -> None:
    connection.execute(deliveries.update().where(outbox.waiting_for(scope, name)).values(due_ns=0))


class Destinations:
    def __init__(self, records: Records, desk: Desk, sender: Sender, wake: Callable[[], None]) -> None:
        self._records, self._desk, self._sender, self._wake = records, desk, sender, wake

    def all(self, scope: Scope) -> list[AlertDestination]:
        with self._records.reading() as connection:
            return [_shown(connection, scope, row) for row in self._records.rows(scope, destinations)]

    def failing(self, scope: Scope) -> list[str]:
        return [row.name for row in self._records.rows(scope, destinations) if row.error]

    def _with(self, kind: DestinationKind, target: Target, given: Mapping[str, Any]) -> Target:
        own = _SETTINGS_OF[kind]
        if strange := sorted(given.keys() - set(own)):
            raise BadQuestionError(f"A destination of the kind {kind} takes no {strange[0]}.")
        # Headers hold credentials for one address, and must not follow it to another.
        target = replace(replace(target, headers={}) if "url" in given else target, **given)
        if not getattr(target, own[0]):
            raise BadQuestionError(f"A destination of the kind {kind} needs {own[0]}.")
        if kind == "email" and not (target.relay or self._sender.relay):
            raise BadQuestionError("Mail needs a relay. Give one, or start the server with BUTFOR_SMTP_HOST.")
        return target

    def add(
        self, scope: Scope, name: str, kind: DestinationKind, given: Mapping[str, Any]
    ) -> AlertDestination:
        target = self._with(kind, Target(secret=new_secret() if kind == "webhook" else ""), given)
        row = {"project": scope.project, "name": name, "kind": kind, "settings": asdict(target)}
        with self._records.writing() as connection:
            names = connection.scalars(select(destinations.c.name).filter_by(project=scope.project)).all()
            if name in names:
                raise BadQuestionError(f"A destination is already called “{name}”.")
            if len(names) >= MAX_DESTINATIONS:
                raise BadQuestionError(f"A project has at most {MAX_DESTINATIONS} destinations.")
            connection.execute(
                destinations.insert(), row | {"is_paused": False, "error": "", "created_ns": time.time_ns()}
            )
            return replace(
                _shown(connection, scope, _row(connection, scope, name)), secret=target.secret or None
            )

    def _update(
        self, scope: Scope, name: str, values_for: Callable[[Row[Any]], dict[str, Any]]
    ) -> AlertDestination:
        with self._records.writing() as connection:
            values = values_for(_row(connection, scope, name))
            connection.execute(
                destinations.update().filter_by(project=scope.project, name=name).values(values)
            )
            _hasten(connection, scope, name)
            changed = _shown(connection, scope, _row(connection, scope, name))
        self._wake()
        return changed

    def change(
        self, scope: Scope, name: str, given: Mapping[str, Any], is_paused: bool | None
    ) -> AlertDestination:
        def values_for(row: Row[Any]) -> dict[str, Any]:
            values = {"is_paused": row.is_paused if is_paused is None else is_paused}
            return values | (
                {"settings": asdict(self._with(row.kind, target_of(row), given))} if given else {}
            )

        return self._update(scope, name, values_for)

    def renew_secret(self, scope: Scope, name: str) -> AlertDestination:
        secret, until_ns = new_secret(), time.time_ns() + DAY_SECONDS * SECOND

        def values_for(row: Row[Any]) -> dict[str, Any]:
            if not (target := target_of(row)).secret:
                raise BadQuestionError("Only a destination of the kind webhook has a secret.")
            renewed = replace(target, secret=secret, former_secret=target.secret, former_until_ns=until_ns)
            return {"settings": asdict(renewed)}

        return replace(self._update(scope, name, values_for), secret=secret)

    def remove(self, scope: Scope, name: str) -> None:
        with self._desk.sitting(scope, time.time_ns()) as sitting:
            connection = sitting.connection
            rows.delete(
                connection, scope, destinations, destinations.c.name == _row(connection, scope, name).name
            )
            outbox.give_up(connection, outbox.waiting_for(scope, name), "Its destination was removed.")
            for rule in rows.read_rules(connection, scope).values():
                others = [one for one in rule.destinations if one != name]
                rows.update(connection, scope, alert_rules, rule.id, {"destinations": others})
            for alert in sitting.alerts:
                alert.told.pop(name, None)

    def test(self, scope: Scope, name: str) -> Delivery:
        """At once, ahead of the queue, and only once."""
        with self._records.reading() as connection:
            destination = _row(connection, scope, name)
        id, said = outbox.new_id(), notice("alert.test", scope.project, self._desk.origin, [], time.time_ns())
        try:
            outcome = self._sender.send(destination, id, said)
        except StoppingError:
            raise StoreUnavailableError("The server is stopping") from None
        ended = {"state": "delivered" if outcome.is_delivered else "failed", "ended_ns": time.time_ns()}
        with self._records.writing() as connection:
            outbox.enqueue(connection, scope, name, said, id)
            rows.update(connection, scope, deliveries, id, ended | {"attempts": 1, "error": outcome.error})
            outbox.note_on_destination(connection, scope, name, outcome)
            if outcome.is_delivered:
                _hasten(connection, scope, name)
        self._wake()
        return self._delivery(scope, id)

    def _delivery(self, scope: Scope, id: str) -> Delivery:
        for row in self._records.rows(scope, deliveries, deliveries.c.id == id):
            return outbox.shown(row)
        raise NotFoundError(f"No delivery has the id {id}.")

    def deliveries(
        self, scope: Scope, state: DeliveryState | None, alert_id: str | None, cursor: str | None, limit: int
    ) -> Page[Delivery]:
        order = deliveries.c.queued_ns, deliveries.c.id
        chosen = select(deliveries).filter_by(project=scope.project, **{"state": state} if state else {})
        if alert_id:
            chosen = chosen.where(deliveries.c.alert_ids.contains(alert_id, autoescape=True))
        if after := cursor_position(cursor):
            chosen = chosen.where(tuple_(*order) < after)
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(*(one.desc() for one in order)).limit(limit + 1)).all()
        positions = [(row.queued_ns, row.id) for row in found]
        return Page([outbox.shown(row) for row in found[:limit]], next_cursor(positions, limit))

    def send_again(self, scope: Scope, id: str) -> Delivery:
        """One that waits is tried now, after those ahead of it. Any other joins the queue again."""
        delivery = self._delivery(scope, id)
        with self._records.writing() as connection:
            _hasten(connection, scope, _row(connection, scope, delivery.destination).name)
            if delivery.state != "waiting":
                outbox.queue_again(connection, scope, id)
        self._wake()
        return self._delivery(scope, id)
