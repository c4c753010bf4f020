"""Empties the outbox. Each attempt has a thread of its own, so a dead destination holds up no other."""

import logging
import threading
import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import Gauge
from sqlalchemy import Row

from butfor.server.alerts import rows
from butfor.server.alerts.delivery import outbox
from butfor.server.alerts.delivery.sender import ATTEMPT_SECONDS, Sender
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.outgoing.posting import StoppingError
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import if_free
from butfor.server.store.records import Records
from butfor.server.store.tables.alerts import alert_deliveries, alert_destinations

logger = logging.getLogger(__name__)

_LEASE_SECONDS = ATTEMPT_SECONDS + 5
_LONGEST_REST_SECONDS = 30
_REST_WHILE_HELD_UP_SECONDS = 2
_LAG = Gauge("butfor_alert_delivery_lag_seconds", "The age of the oldest notice that waits, or 0.")


class Courier:
    def __init__(self, records: Records, sender: Sender, is_closing: threading.Event) -> None:
        self._records, self._sender = records, sender
        self._thread = threading.Thread(target=self._run, name="deliver notices", daemon=True)
        self._woken, self._closing = threading.Event(), is_closing
        self._attempts: dict[tuple[str, str], threading.Thread] = {}
        for table in alert_deliveries, alert_destinations:
            records.peers.on_change(table, self.wake)

    def start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        """Mail that is under way is left to its lease."""
        self.wake()
        if self._thread.ident:
            self._thread.join()
        deadline = time.monotonic() + 1
        for attempt in list(self._attempts.values()):
            attempt.join(max(deadline - time.monotonic(), 0))

    def _run(self) -> None:
        while not self._closing.is_set():
            self._woken.clear()
            try:
                rest = min(self._begin_those_due(), default=_LONGEST_REST_SECONDS)
            except StoreUnavailableError:
                rest = _REST_WHILE_HELD_UP_SECONDS
            except Exception:
                logger.exception("The outbox of alerts could not be read")
                rest = _LONGEST_REST_SECONDS
            self._woken.wait(min(rest, _LONGEST_REST_SECONDS))

    def _begin_those_due(self) -> Iterator[float]:
        """Yields the seconds until each of the others is."""
        with self._records.reading() as connection:
            heads, now_ns = outbox.heads(connection), time.time_ns()
        _LAG.set(max((max(now_ns - head.queued_ns, 0) / SECOND for head in heads), default=0))
        for head in heads:
            if (queue := (head.project, head.destination)) in self._attempts:
                continue
            if head.due_ns > now_ns:
                yield (head.due_ns - now_ns) / SECOND
                continue
            attempt = threading.Thread(target=self._attempt, args=(head,), daemon=True)
            self._attempts[queue] = attempt
            attempt.start()

    def _attempt(self, head: Row[Any]) -> None:
        has_had_its_turn = False
        try:
            has_had_its_turn = self._take_turn(head)
        except Exception:
            logger.exception("A notice could not be sent", extra={"event": "notice_failed", "id": head.id})
        finally:
            self._closing.wait(0 if has_had_its_turn else _REST_WHILE_HELD_UP_SECONDS)
            del self._attempts[head.project, head.destination]
            self.wake()

    def _take_turn(self, head: Row[Any]) -> bool:
        """A lease is not enough: whoever hastens a queue ends it, also while another worker is sending."""
        turn = self._records.peers.lock(f"deliver notices to {head.project}/{head.destination}")
        with if_free(turn) as is_ours:
            if is_ours:
                with self._records.writing() as connection:
                    delivery = outbox.lease(connection, head, time.time_ns() + _LEASE_SECONDS * SECOND)
                if delivery:
                    self._deliver(Scope(delivery.project, "admin"), delivery)
            return is_ours

    def _deliver(self, project: Scope, delivery: Row[Any]) -> None:
        named = alert_destinations.c.name == delivery.destination
        for destination in self._records.rows(project, alert_destinations, named):
            try:
                outcome = self._sender.send(destination, delivery.id, delivery.notice)
            except StoppingError:
                with self._records.writing() as connection:
                    rows.update(connection, project, alert_deliveries, delivery.id, {"due_ns": 0})
                return
            values = outbox.after_attempt(delivery.attempts + 1, delivery.queued_ns, outcome, time.time_ns())
            with self._records.writing() as connection:
                rows.update(connection, project, alert_deliveries, delivery.id, values)
                outbox.note_on_destination(connection, project, destination.name, outcome)
            if outcome.error and outcome.error != destination.error:
                facts = {"event": "notice_failed", "destination": destination.name}
                logger.warning("A notice was not delivered. %s", outcome.error, extra=facts)
