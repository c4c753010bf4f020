"""Each project's latest audits. One runs in the process that was asked for it, and any can tell of it."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from msgspec import convert, to_builtins
from sqlalchemy import Connection, Row, select

from butfor.server.ledger.reports import Audit, Discrepancy, moment
from butfor.server.model.scope import Scope
from butfor.server.store.errors import StoreUnavailableError, obstacle
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores
from butfor.server.store.tables.ledger import audits

logger = logging.getLogger(__name__)

AUDIT_TARGET = "ledger"

_KEPT = 10
_SAVE_EVERY_SECONDS = 2
_ORPHANED = "The server stopped."


class Audits:
    def __init__(self, stores: Stores, pieces: Callable[[Scope, Audit], Iterator[None]]) -> None:
        self._stores, self._records, self._peers = stores, stores.records, stores.peers
        self._pieces = pieces
        self._own: dict[tuple[str, str], tuple[Audit, threading.Thread]] = {}  # until their end is stored
        self._closing = threading.Event()

    def lock(self, scope: Scope) -> Lock:
        """Whoever holds it knows that no audit is looking at the project."""
        return self._peers.lock(f"auditing {scope.project}")

    def start(self, scope: Scope) -> Audit:
        """One at a time in a project. Those who ask meanwhile share the next, which sees what they saw."""
        ours = select(audits.c.id, audits.c.process, audits.c.is_waiting).filter_by(project=scope.project)
        with self._records.writing() as connection:
            earlier = connection.execute(ours.order_by(audits.c.started_ns.desc())).all()
            waiting = (row.id for row in earlier if row.is_waiting and self._peers.is_alive(row.process))
            if (audit_id := next(waiting, None)) and (audit := self.get(scope, audit_id)):
                return audit
            audit = self._add(connection, scope, [row.id for row in earlier[_KEPT - 1 :]])
            # Before the commit, which may take effect although it is reported as failed.
            thread = threading.Thread(target=self._run, args=(scope, audit), name="audit", daemon=True)
            self._own[scope.project, audit.id] = audit, thread
            thread.start()
        return audit

    def _add(self, connection: Connection, scope: Scope, outdated: list[str]) -> Audit:
        audit = Audit(secrets.token_hex(8), moment(now := time.time_ns()))
        connection.execute(audits.delete().filter_by(project=scope.project).where(audits.c.id.in_(outdated)))
        row = {"project": scope.project, "id": audit.id, "started_ns": now, "process": self._peers.id}
        connection.execute(audits.insert(), row | {"is_waiting": True, "report": to_builtins(audit)})
        return audit

    def get(self, scope: Scope, audit_id: str) -> Audit | None:
        if own := self._own.get((scope.project, audit_id)):
            return own[0]
        return next(map(self._told, self._records.rows(scope, audits, audits.c.id == audit_id)), None)

    def _told(self, row: Row[Any]) -> Audit:
        audit = convert(row.report, Audit)
        if audit.status == "running" and not self._peers.is_alive(row.process):
            audit.status, audit.error = "interrupted", _ORPHANED
        return audit

    def forget_actions(self, scope: Scope, of_rows: Collection[int] | None) -> None:
        """With the lock. An action's id may name a person. None stands for every row."""
        for row in self._records.rows(scope, audits):
            audit = convert(row.report, Audit)
            if any(found.action_id for found in audit.discrepancies):
                self._save(
                    scope, replace(audit, discrepancies=_without_actions(audit.discrepancies, of_rows))
                )

    def _save(self, scope: Scope, audit: Audit) -> None:
        this = audits.update().filter_by(project=scope.project, id=audit.id)
        with self._records.writing() as connection:
            connection.execute(this, {"is_waiting": False, "report": to_builtins(audit)})

    def _run(self, asker: Scope, audit: Audit) -> None:
        try:
            with self.lock(asker):
                self._save(asker, audit)
                self._look(asker, audit)
                ended = replace(
                    audit, ended_at=datetime.now(UTC), status="failed" if audit.counts else "passed"
                )
                self._save(asker, ended)
                audit.ended_at, audit.status = ended.ended_at, ended.status
        except Exception as error:
            if not isinstance(error, StoreUnavailableError):
                logger.exception("The audit of project %s broke off", asker.project)
            audit.error, audit.ended_at = obstacle(error), datetime.now(UTC)
            audit.status = "interrupted"
            self._note_interruption(asker, audit)
        del self._own[asker.project, audit.id]

    def _look(self, asker: Scope, audit: Audit) -> None:
        saved_at = time.monotonic()
        for _ in self._pieces(asker, audit):
            if self._closing.is_set():
                raise StoreUnavailableError("The server is stopping")
            if time.monotonic() > saved_at + _SAVE_EVERY_SECONDS:
                self._save(asker, audit)
                saved_at = time.monotonic()
        facts = {"id": audit.id, "leaves": audit.leaves, "discrepancies": sum(audit.counts.values())}
        self._stores.journal.add(asker, "audit", "end", AUDIT_TARGET, facts)

    def _note_interruption(self, scope: Scope, audit: Audit) -> None:
        """Until it is stored, the other processes think that the audit goes on."""
        audit.discrepancies = _without_actions(audit.discrepancies, None)  # an erasure may have begun
        while True:
            try:
                return self._save(scope, audit)
            except StoreUnavailableError:
                if self._closing.wait(_SAVE_EVERY_SECONDS):
                    return None

    def close(self) -> None:
        self._closing.set()
        for _, thread in list(self._own.values()):
            thread.join()


def _without_actions(found: list[Discrepancy], of_rows: Collection[int] | None) -> list[Discrepancy]:
    times = set(map(moment, of_rows or ()))
    return [
        replace(one, action_id=None) if of_rows is None or one.received_at in times else one for one in found
    ]
