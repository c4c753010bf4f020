"""What erasure, expiry and sampling share: the ledger's sanction, and what follows from rows being gone."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from butfor.server.ledger.service import Ledger
from butfor.server.model.removal import Removal
from butfor.server.model.scope import Scope
from butfor.server.store import tables
from butfor.server.store.alterations import Alterations, RowChanges
from butfor.server.store.batches import in_batches
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.stored_rows import Rewrite, StoredRows
from butfor.server.store.stores import Stores

ROWS_A_STATEMENT = 50_000

_REWRITTEN_BYTES_A_STATEMENT = 8 * 2**20
_TRACES_A_DELETE = 10_000
_PATIENCE_SECONDS = 120

Reason = Literal["erasure", "expiry", "remapping"]


@dataclass(frozen=True, slots=True)
class Purge:
    replaced_parts: list[str]
    began: float


def _by_statement(rewrites: Iterable[Rewrite]) -> Iterator[RowChanges]:
    changes, size = RowChanges(), 0
    for received_ns, columns in rewrites:
        changes.rewritten[received_ns] = columns
        size += sum(map(len, map(str, columns.values())))
        if size > _REWRITTEN_BYTES_A_STATEMENT:
            yield changes
            changes, size = RowChanges(), 0
    if changes.rewritten:
        yield changes


class Remover:
    def __init__(self, stores: Stores, ledger: Ledger, forget_cached: Callable[[], None]) -> None:
        self._stores = stores
        self._ledger = ledger
        self._alterations = Alterations(stores.engine)
        self._rows = StoredRows(stores.engine)
        self._records_purged_from = 0.0  # once serves all erasures that waited by then
        self.forget_cached = forget_cached

    def change(self, project: Scope, reason: Reason, reference: str, changes: RowChanges) -> None:
        try:
            with self._ledger.sanctioning(
                project, Removal(reason, reference, changes.removed, changes.rewritten)
            ):
                self._alterations.change_spans(project, changes)
        finally:
            self.forget_cached()

    def thin(
        self, project: Scope, policy: int, rows: Sequence[int], last_look: Callable[[], Collection[int]]
    ) -> None:
        """Removes those of the rows that `last_look` gives. It is asked once nothing is left to wait for."""
        try:
            with self._ledger.sanctioning(project, Removal("sampling", str(policy), rows)):
                self._alterations.change_spans(
                    project, RowChanges(sorted(set(rows).intersection(last_look())))
                )
        finally:
            self.forget_cached()

    def rewrite(self, project: Scope, reason: Reason, reference: str, rewrites: Iterable[Rewrite]) -> None:
        for changes in _by_statement(rewrites):
            self.change(project, reason, reference, changes)

    def forget_traces(self, project: Scope, trace_ids: Collection[str]) -> None:
        """Empties every table of the record store that has a column `trace_id` of these traces."""
        records = self._stores.records
        of_traces = [table for table in tables.metadata.sorted_tables if "trace_id" in table.c]
        for batch in in_batches(trace_ids, _TRACES_A_DELETE):
            for trace_id in self._stores.preferences.reviews(project, batch):
                self._stores.preferences.remove_review(project, trace_id)  # which tells the journal
            for table in of_traces:
                records.delete(project, table, table.c.trace_id.in_(batch))

    def delete_unused_blobs(self, project: Scope) -> None:
        def in_use() -> set[str]:
            self._stores.writer.drain()
            return self._rows.blobs_in_use(project)

        self._stores.blobs.delete_unused(project, in_use)
        self._stores.passages.delete_unused(project, self._stores.writer.drain)

    def start_purge(self) -> Purge:
        return Purge(self._stores.engine.replaced_parts(), time.monotonic())

    def has_purged(self, purge: Purge) -> bool:
        """Whether no file and no cache holds what was removed before the purge began."""
        if self._stores.engine.still_there(purge.replaced_parts):
            if time.monotonic() > purge.began + _PATIENCE_SECONDS:
                raise StoreUnavailableError("The span store has not yet deleted the files that it replaced")
            self._stores.engine.hasten_cleanup()
            return False
        self._stores.engine.drop_spare_copies()
        self._stores.engine.forget_cached()
        self.forget_cached()
        if self._records_purged_from <= purge.began:
            now = time.monotonic()
            self._stores.records.purge()
            self._records_purged_from = now
        return True
