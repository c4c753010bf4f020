"""What the rest of the server asks of the ledger."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from msgspec import DecodeError
from sqlalchemy import func, select

from butfor.proofs import bundle
from butfor.proofs.notes import to_base64
from butfor.server.ledger.audits import AUDIT_TARGET, Audits
from butfor.server.ledger.bundles import Bundler, UnprovableError
from butfor.server.ledger.log import Logs
from butfor.server.ledger.reports import Audit, Consistency, LastAudit, LedgerHealth
from butfor.server.ledger.sanctions import Sanctions
from butfor.server.ledger.sealing import Sealer
from butfor.server.ledger.settings import LedgerSettings
from butfor.server.ledger.stored import Stored
from butfor.server.ledger.timestamping import Timestamper
from butfor.server.ledger.tree import Tree
from butfor.server.model.removal import Removal
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import moment
from butfor.server.store.cipher import DamagedValueError
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores
from butfor.server.store.tables import journal
from butfor.server.store.tables.ledger import pending

logger = logging.getLogger(__name__)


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
        self._audits = Audits(stores, self._logs, self._audit)
        self.key = str(self._logs.signer.public)
        for project in stores.records.project_ids():
            self._sealer.start(Scope(project, "admin"))

    def _bundling(self, scope: Scope) -> Lock:
        """A removal takes the audits' lock and then this. Audits and bundles do not wait for each other."""
        return self._stores.peers.lock(f"bundling {scope.project}")

    def work(self, scope: Scope) -> Iterator[None]:
        yield from self._sealer.pieces(scope)
        bundling = self._bundling(scope)
        if self._sanctions.is_unsettled(scope) and bundling.acquire(blocking=False):
            try:
                self._sanctions.settle(scope)  # of a removal that a crash or an error cut short
            finally:
                bundling.release()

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
        scope = _whole(scope)
        with self._audits.lock(scope), self._bundling(scope):
            self._sanctions.settle(scope)
            self._sealer.cover(scope, chain(removal.removed, removal.changed))
            self._audits.forget_actions(scope, None if removal.reason == "erasure" else removal.removed)
            self._sanctions.announce(scope, removal)
            try:
                yield
            finally:
                self._sanctions.settle(scope)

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
            with self._bundling(scope):
                bundler = Bundler(self._stores, self._logs, self._timestamper, scope, read_task())
                self._sanctions.settle(_whole(scope))
                self._sealer.cover(_whole(scope), bundler.gather())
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
        return self._audits.start(scope)

    def audit(self, scope: Scope, audit_id: str) -> Audit | None:
        return self._audits.get(scope, audit_id)

    def _audit(self, asker: Scope, audit: Audit) -> Iterator[None]:
        from butfor.server.ledger.audit import Auditor

        with self._bundling(scope := _whole(asker)):
            self._sanctions.settle(scope)
        return Auditor(self._stores, self._logs, self._sealer, scope, audit).pieces()

    def close(self) -> None:
        """Once this process can receive nothing more. Only a lone server knows then that nobody can."""
        self._audits.close()
        if not self._stores.peers.is_alone:
            return
        self._stores.writer.drain()
        try:
            for project_id in self._stores.records.project_ids():
                self._sealer.stop(Scope(project_id, "admin"))
        except StoreUnavailableError as error:
            logger.warning("Some evidence will be sealed at the next start. %s.", error)


def _last_audit(stored: Stored, scope: Scope) -> LastAudit | None:
    is_audit = (
        journal.c.project == scope.project,
        journal.c.target == AUDIT_TARGET,
        journal.c.kind == "audit",
    )
    last = select(func.max(journal.c.sequence)).where(*is_audit).correlate(None).scalar_subquery()
    match stored.entries(journal.c.sequence == last):
        case [{"at_ns": at_ns, "facts": {"id": str(audit_id), "discrepancies": int(count)}}]:
            return LastAudit(audit_id, moment(at_ns), count)
    return None
