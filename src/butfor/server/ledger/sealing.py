"""Follows the evidence and the journal, and appends a leaf for each row. A crash only delays it."""

import threading
from collections.abc import Iterable, Iterator

from sqlalchemy import select

from butfor.proofs.leaves import Evidence, JournalEntry, parse_leaf
from butfor.server.ledger.log import Logs
from butfor.server.ledger.seals import Seals, new_seal, opened
from butfor.server.ledger.stored import BATCH, LATEST, Stored
from butfor.server.ledger.tree import raw
from butfor.server.model.scope import Scope
from butfor.server.store.askers import to_its_end
from butfor.server.store.stores import Stores
from butfor.server.store.tables.ledger import pending


class Sealer:
    """Its scopes are whole projects. Each append goes on from the head that its own transaction finds."""

    def __init__(self, stores: Stores, logs: Logs) -> None:
        self._stores = stores
        self._logs = logs
        self._cipher = stores.keyring.cipher
        self._turn = threading.Lock()

    def pieces(self, scope: Scope) -> Iterator[None]:
        """Seals what had been acknowledged when it began."""
        through_ns = self._stores.writer.committed_through(scope)
        while self._seal_entries(scope) == BATCH:
            yield
        while self._logs.head(scope.project).evidence_through < through_ns:
            self._seal_evidence(scope, through_ns)
            yield

    @to_its_end()
    def catch_up(self, scope: Scope) -> None:
        for _ in self.pieces(scope):
            pass

    def cover(self, scope: Scope, times: Iterable[int]) -> None:
        """Catches up, and with these rows: one can be read while an earlier insert is still underway."""
        if max(times, default=0) > self._stores.writer.committed_through(scope):
            self._stores.writer.drain()
        self.catch_up(scope)

    def start(self, scope: Scope) -> None:
        """Rows that appeared after a clean stop were not received. They are left for the audit to find."""
        with self._logs.appending(scope.project) as log:
            if log.is_stopped:
                log.evidence_through = max(log.evidence_through, self._stores.writer.committed_through(scope))
            log.is_stopped = False
        self._stores.writer.not_before(log.evidence_through)

    def stop(self, scope: Scope) -> None:
        """Once nothing more can arrive. An insert that was reported as failed may have left rows too."""
        self.catch_up(scope)
        while self._seal_evidence(scope, LATEST):
            pass
        with self._logs.appending(scope.project) as log:
            log.is_stopped = True

    def _seal_evidence(self, scope: Scope, through_ns: int) -> int:
        stored = Stored(self._stores, scope)
        with self._turn:
            rows = stored.next_evidence(self._logs.head(scope.project).evidence_through, through_ns)
            fresh = {row["received_ns"]: new_seal(row, stored.documents(row)) for row in reversed(rows)}
            with self._logs.appending(scope.project) as log:
                seals = [
                    (time_ns, log.append(Evidence(time_ns, digests)), secret)
                    for time_ns, (secret, digests) in sorted(fresh.items())
                    if time_ns > log.evidence_through  # or another process has sealed it meanwhile
                ]
                Seals(log.connection, self._cipher, scope.project, "evidence").put(seals)
                is_all = len(rows) < BATCH and through_ns != LATEST
                log.evidence_through = max(log.evidence_through, through_ns if is_all else 0, *fresh)
        return len(rows)

    def _seal_entries(self, scope: Scope) -> int:
        """An entry that the server did not write has no leaf with the right tag, and stays unsealed."""
        if not self._stores.records.has_rows(scope, pending):
            return 0
        project, is_ours = scope.project, pending.c.project == scope.project
        first = select(pending.c.sequence).where(is_ours).order_by(pending.c.sequence).limit(BATCH)
        with self._logs.appending(project) as log:
            waiting = first.with_only_columns(raw(pending.c.leaf), raw(pending.c.secret), raw(pending.c.tag))
            found, seals = log.connection.execute(waiting).all(), []
            for data, secret, tag in found:
                leaf = parse_leaf(data) if tag == self._logs.tag("entry", project, data) else None
                if isinstance(leaf, JournalEntry) and leaf.sequence > log.journal_through:
                    seals.append((leaf.sequence, log.append(leaf), opened(self._cipher, secret)))
                    log.journal_through = leaf.sequence
            Seals(log.connection, self._cipher, project, "journal").put(seals)
            log.connection.execute(pending.delete().where(is_ours, pending.c.sequence.in_(first)))
        return len(found)
