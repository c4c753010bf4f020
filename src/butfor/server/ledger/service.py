"""What the rest of the server asks of the ledger."""

import logging
import secrets
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from msgspec import DecodeError
from sqlalchemy import func, select

from butfor.proofs import bundle
from butfor.proofs.notes import to_base64
from butfor.server.ledger.bundles import Bundler, UnprovableError
from butfor.server.ledger.log import Logs
from butfor.server.ledger.reports import Audit, Consistency, LastAudit, LedgerHealth, moment
from butfor.server.ledger.sanctions import Sanctions
from butfor.server.ledger.sealing import Sealer
from butfor.server.ledger.settings import LedgerSettings
from butfor.server.ledger.stored import Stored
from butfor.server.ledger.timestamping import Timestamper
from butfor.server.ledger.tree import Tree
from butfor.server.model.removal import Removal
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.store.cipher import DamagedValueError
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError
from butfor.server.store.stores import Stores
from butfor.server.store.tables import journal
from butfor.server.store.tables.ledger import pending

logger = logging.getLogger(__name__)

_AUDITS_KEPT = 10
_AUDIT_TARGET = "ledger"


@dataclass(slots=True)
class _Project:
    """A removal takes both locks, in this order. Audits and bundles do not wait for each other."""

    auditing: threading.Lock = field(default_factory=threading.Lock)
    bundling: threading.Lock = field(default_factory=threading.Lock)
    audits: list[Audit] = field(default_factory=list)
    waiting: Audit | None = None  # has not yet looked at anything
    auditor: threading.Thread | None = None


def _whole(scope: Scope) -> Scope:
    return Scope(scope.project, "admin")


class Ledger:
    def __init__(self, stores: Stores, settings: LedgerSettings) -> None:
        """Before anything can be received."""
        self._stores = stores
        self._logs = Logs(stores.records)
        self._sealer = Sealer(stores, self._logs)
        self._sanctions = Sanctions(stores, self._logs)
        self._timestamper = Timestamper(stores.records, self._logs, settings)
        self._projects: dict[str, _Project] = defaultdict(_Project)
        self._turn = threading.Lock()
        self._closing = threading.Event()
        self.key = str(self._logs.signer.public)
        for project in stores.records.project_ids():
            self._sealer.start(Scope(project, "admin"))

    def _of(self, scope: Scope) -> _Project:
        with self._turn:
            return self._projects[scope.project]

    def work(self, scope: Scope) -> Iterator[None]:
        yield from self._sealer.pieces(scope)
        if (project := self._of(scope)).bundling.acquire(blocking=False):
            try:
                self._sanctions.settle(scope)  # of a removal that a crash or an error cut short
            finally:
                project.bundling.release()

    def timestamp(self, scope: Scope) -> Iterator[None]:
        self._timestamper.stamp_if_due(scope.project)
        yield from ()  # it waits for the authority, and so takes nothing from requests

    def with_unsealed_entries(self) -> Sequence[str]:
        """A request to one project, or a sign-in, may leave an entry in the journal of another."""
        with self._stores.records.reading() as connection:
            return connection.scalars(select(pending.c.project).distinct()).all()

    @contextmanager
    def sanctioning(self, scope: Scope, removal: Removal) -> Iterator[None]:
        """Around each change to rows of evidence. After a crash it may be entered again for the same rows."""
        if scope.project not in self._stores.records.project_ids():  # a drill's made-up runs have no log
            yield
            return
        scope, project = _whole(scope), self._of(scope)
        with project.auditing, project.bundling:
            self._sanctions.settle(scope)
            self._sealer.catch_up(scope)
            self._sanctions.announce(scope, removal)
            try:
                yield
            finally:
                self._sanctions.settle(scope)
                for audit in project.audits if removal.reason == "erasure" else ():
                    audit.discrepancies = [replace(found, action_id=None) for found in audit.discrepancies]

    def checkpoint(self, scope: Scope) -> str:
        """It covers all that was acknowledged before the call."""
        self._sealer.catch_up(_whole(scope))
        return self._logs.head(scope.project).checkpoint

    def consistency(self, scope: Scope, old_size: int, size: int) -> Consistency | None:
        if not old_size <= size <= self._logs.open(self._logs.head(scope.project).checkpoint).size:
            return None
        with self._stores.records.reading() as connection:
            proof = Tree(connection, scope.project).consistency_proof(old_size, size)
        return Consistency([to_base64(hashed) for hashed in proof])

    def bundle(self, scope: Scope, read_task: Callable[[], Task]) -> bytes:
        """Raises UnprovableError."""
        try:
            with self._of(scope).bundling:
                bundler = Bundler(self._stores, self._logs, self._timestamper, scope, read_task())
                self._sanctions.settle(_whole(scope))
                bundler.gather()
                self._sealer.catch_up(_whole(scope))
                files = bundler.files()
        except (DamagedValueError, zlib.error, DecodeError) as error:
            raise UnprovableError("Part of the task can no longer be read.") from error
        if sum(map(len, files.values())) > bundle.MAX_BYTES:
            raise UnprovableError(f"The task's evidence comes to more than {bundle.MAX_BYTES >> 30} GiB.")
        return bundle.zipped(files)

    def health(self, scope: Scope) -> LedgerHealth:
        head, stored = self._logs.head(scope.project), Stored(self._stores, _whole(scope))
        signed, (rows, first_ns) = self._logs.open(head.checkpoint), stored.backlog(head.evidence_through)
        with self._stores.records.reading() as connection:
            entries = connection.execute(
                select(func.count()).where(pending.c.project == scope.project)
            ).scalar_one()
        return LedgerHealth(
            key=self.key,
            is_key_encrypted=self._stores.keyring.cipher.is_on,
            checkpoint=head.checkpoint,
            signed_at=moment(head.signed_ns),
            leaves=signed.size,
            disowned_leaves=len(signed.disowned),
            unsealed=rows + entries,
            lag_seconds=max(time.time_ns() - first_ns, 0) / 1e9 if rows else 0,
            timestamping=self._timestamper.health(scope.project),
            last_audit=_last_audit(stored, scope),
        )

    def start_audit(self, scope: Scope) -> Audit:
        """One at a time in a project. Those who ask meanwhile share the next, which sees what they saw."""
        project = self._of(scope)
        with self._turn:
            if not project.waiting:
                project.waiting = audit = Audit(secrets.token_hex(8), datetime.now(UTC))
                project.audits = [*project.audits, audit][-_AUDITS_KEPT:]
                project.auditor = threading.Thread(
                    target=self._audit, args=(scope, audit), name="audit", daemon=True
                )
                project.auditor.start()
            return project.waiting

    def audit(self, scope: Scope, audit_id: str) -> Audit | None:
        return next((audit for audit in self._of(scope).audits if audit.id == audit_id), None)

    def _audit(self, asker: Scope, audit: Audit) -> None:
        from butfor.server.ledger.audit import Auditor

        scope, project = _whole(asker), self._of(asker)
        try:
            with project.auditing:
                with self._turn:
                    project.waiting = None
                with project.bundling:
                    self._sanctions.settle(scope)
                for _ in Auditor(self._stores, self._logs, self._sealer, scope, audit).pieces():
                    if self._closing.is_set():
                        raise StoreUnavailableError("The server is stopping")
                facts = {"id": audit.id, "leaves": audit.leaves, "discrepancies": sum(audit.counts.values())}
                self._stores.journal.add(asker, "audit", "end", _AUDIT_TARGET, facts)
        except StoreUnavailableError as error:
            audit.error = f"{error}."
        except Exception:
            logger.exception("The audit of project %s broke off", scope.project)
            audit.error = OWN_FAULT
        audit.ended_at = datetime.now(UTC)
        audit.status = "interrupted" if audit.error else "failed" if audit.counts else "passed"

    def close(self) -> None:
        """Once nothing more can be received."""
        self._closing.set()
        for project in list(self._projects.values()):
            if project.auditor:
                project.auditor.join()
        self._stores.writer.drain()
        try:
            for project_id in self._stores.records.project_ids():
                self._sealer.stop(Scope(project_id, "admin"))
        except StoreUnavailableError as error:
            logger.warning("Some evidence will be sealed at the next start. %s.", error)


def _last_audit(stored: Stored, scope: Scope) -> LastAudit | None:
    is_audit = (
        journal.c.project == scope.project,
        journal.c.target == _AUDIT_TARGET,
        journal.c.kind == "audit",
    )
    last = select(func.max(journal.c.sequence)).where(*is_audit).correlate(None).scalar_subquery()
    match stored.entries(journal.c.sequence == last):
        case [{"at_ns": at_ns, "facts": {"id": str(audit_id), "discrepancies": int(count)}}]:
            return LastAudit(audit_id, moment(at_ns), count)
    return None
