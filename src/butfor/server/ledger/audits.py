"""Each project's latest audits. One runs in the process that was asked for it, and any can tell of it."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from msgspec import json
from sqlalchemy import ColumnElement, Connection, select

from butfor.server.ledger.log import Logs
from butfor.server.ledger.reports import Audit, Discrepancy
from butfor.server.ledger.seals import opened
from butfor.server.ledger.tree import raw
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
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
    def __init__(self, stores: Stores, logs: Logs, pieces: Callable[[Scope, Audit], Iterator[None]]) -> None:
        self._stores, self._records, self._peers = stores, stores.records, stores.peers
        self._logs, self._pieces = logs, pieces
        self._own: dict[tuple[str, str], tuple[Audit, threading.Thread]] = {}  # until their end is stored
        self._waiting: dict[str, Audit] = {}  # by project, one that has not yet looked at anything
        self._starting = threading.Lock()
        self._closing = threading.Event()

    def lock(self, scope: Scope) -> Lock:
        """Whoever holds it knows that no audit is looking at the project."""
        return self._peers.lock(f"auditing {scope.project}")

    def start(self, scope: Scope) -> Audit:
        """One at a time in a project. Those who ask here meanwhile share the next, which begins later."""
        with self._starting:
            if not (audit := self._waiting.get(scope.project)):
                audit = Audit(secrets.token_hex(8), datetime.now(UTC))
                with self._records.writing() as connection:
                    self._add(connection, scope, audit)
                thread = threading.Thread(target=self._run, args=(scope, audit), name="audit", daemon=True)
                self._waiting[scope.project], self._own[scope.project, audit.id] = audit, (audit, thread)
                thread.start()
            return audit

    def _add(self, connection: Connection, scope: Scope, audit: Audit) -> None:
        ours = audits.c.project == scope.project
        staying = select(audits.c.id).where(ours).order_by(audits.c.started_ns.desc()).limit(_KEPT - 1)
        connection.execute(audits.delete().where(ours, audits.c.id.not_in(staying.correlate(None))))
        row = {
            "project": scope.project,
            "id": audit.id,
            "started_ns": time.time_ns(),
            "process": self._peers.id,
        }
        connection.execute(audits.insert(), row | self._tagged(scope, audit))

    def _tagged(self, scope: Scope, audit: Audit) -> dict[str, bytes]:
        """Or whoever edits the records could make the audit that finds it pass."""
        report = json.encode(audit)
        return {"report": report, "tag": self._logs.tag("audit", scope.project, report)}

    def _stored(self, scope: Scope, *conditions: ColumnElement[bool]) -> Iterator[tuple[Audit, str]]:
        """Each with the id of its process."""
        chosen = select(raw(audits.c.report), raw(audits.c.tag), audits.c.process)
        with self._records.reading() as connection:
            found = connection.execute(chosen.where(audits.c.project == scope.project, *conditions)).all()
        for sealed, tag, process_id in found:
            report = opened(self._stores.keyring.cipher, sealed)
            if tag == self._logs.tag("audit", scope.project, report):
                yield json.decode(report, type=Audit), process_id

    def get(self, scope: Scope, audit_id: str) -> Audit | None:
        if own := self._own.get((scope.project, audit_id)):
            return own[0]
        for audit, process_id in self._stored(scope, audits.c.id == audit_id):
            if audit.status == "running" and not self._peers.is_alive(process_id):
                audit.status, audit.error = "interrupted", _ORPHANED
            return audit if audit.id == audit_id else None
        return None

    def forget_actions(self, scope: Scope, of_rows: Collection[int] | None) -> None:
        """With the lock. An action's id may name a person. None stands for every row."""
        for audit, _ in self._stored(scope):
            if any(found.action_id for found in audit.discrepancies):
                audit.discrepancies = _without_actions(audit.discrepancies, of_rows)
                self._save(scope, audit)

    def _save(self, scope: Scope, audit: Audit) -> None:
        this = audits.update().filter_by(project=scope.project, id=audit.id)
        with self._records.writing() as connection:
            connection.execute(this, self._tagged(scope, audit))

    def _run(self, asker: Scope, audit: Audit) -> None:
        try:
            with self.lock(asker):
                self._stop_sharing(asker, audit)
                self._look(asker, audit)
                ended = replace(
                    audit, ended_at=datetime.now(UTC), status="failed" if audit.counts else "passed"
                )
                self._save(asker, ended)
                audit.ended_at, audit.status = ended.ended_at, ended.status
        except Exception as error:
            self._stop_sharing(asker, audit)
            if not isinstance(error, StoreUnavailableError):
                logger.exception("The audit of project %s broke off", asker.project)
            audit.error, audit.ended_at = obstacle(error), datetime.now(UTC)
            audit.status = "interrupted"
            self._note_interruption(asker, audit)
        del self._own[asker.project, audit.id]

    def _stop_sharing(self, scope: Scope, audit: Audit) -> None:
        with self._starting:
            if self._waiting.get(scope.project) is audit:
                del self._waiting[scope.project]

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
