"""Works through one remapping. Each step may be taken again, so after a crash it goes on where it was."""

import logging
import time
from collections.abc import Generator, Iterator
from functools import partial

from butfor.server import dialects
from butfor.server.ledger.documents import Row
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.privacy.service import Privacy
from butfor.server.remapping.model import RemapRow, RemapStep
from butfor.server.remapping.rereading import Rereader, Rereading
from butfor.server.remapping.stored import Stored, write
from butfor.server.store.alterations import RowChanges
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.journal import add_entry

logger = logging.getLogger(__name__)

_ROWS_A_READ = 250
# A statement writes every part that it touches anew, so many reads share one.
_ROWS_A_STATEMENT = 20_000
_BYTES_A_STATEMENT = 8 * 2**20


class Remapper:
    def __init__(self, parts: Parts, privacy: Privacy, project: Scope, remap: RemapRow) -> None:
        self._parts, self._privacy, self._project, self._remap = parts, privacy, project, remap
        stores = self._stores = parts.stores
        self._stored = Stored(stores, project)
        self._rereader = Rereader(partial(stores.blobs.get, project), partial(stores.subjects.mark, project))

    def pieces(self) -> Iterator[None]:
        """It ends early where it has to wait for another job."""
        remap, project = self._remap, self._project
        runs, verdicts = self._parts.run_index, self._parts.verdict_index
        while remap.step == "mapping":
            if not (yield from self._map_some()):
                return
        if remap.step == "erasing" and self._erase_again():
            self._privacy.remover.forget_cached()  # a process that was killed after a change has told nobody
            runs.redo(project)
            self._go_on("listing")
        if remap.step == "listing" and not runs.is_redoing(project):  # explanations compare with other runs
            remap.position = verdicts.explained_through(project)
            verdicts.redo(project)
            self._go_on("explaining")
        if remap.step == "explaining" and verdicts.explained_through(project) >= remap.position:
            self._go_on("done")

    def _save(self) -> bool:
        with self._stores.records.writing() as connection:
            return write(connection, self._project, self._remap)

    def _go_on(self, step: RemapStep) -> None:
        remap = self._remap
        remap.step, remap.ended_ns = step, time.time_ns() if step == "done" else None
        with self._stores.records.writing() as connection:
            if write(connection, self._project, remap) and step == "done" and not remap.is_dry_run:
                facts = {"read": remap.tally.read, "changed": remap.tally.changed, "left": remap.tally.left}
                add_entry(connection, self._project, "remapping", "complete", remap.id, facts)

    def _reread(self, row: Row) -> Rereading:
        try:
            return self._rereader.reread(self._stored.with_history(row))
        except StoreUnavailableError:
            raise
        except Exception:  # one damaged row must not hold up the others for good
            logger.exception("Span %s of trace %s could not be mapped again", row["span_id"], row["trace_id"])
            return Rereading(left="suspect")

    def _map_some(self) -> Generator[None, None, bool]:
        """False if another remapping has taken this one's place."""
        remap, changes = self._remap, RowChanges()
        fingerprints: dict[int, int] = {}
        position, read, size = remap.position, 0, 0
        while read < _ROWS_A_STATEMENT and size < _BYTES_A_STATEMENT:
            # After an upgrade in its course, what it has changed so far still has to be followed.
            is_current = remap.version == dialects.MAPPING_VERSION
            if not (found := self._stored.next_rows(remap, position, _ROWS_A_READ) if is_current else []):
                break
            for row in found:
                position, rereading = row["received_ns"], self._reread(row)
                if position > remap.tallied_ns:
                    remap.tally.add(position, rereading)
                    remap.tallied_ns = position
                if rereading.columns and not remap.is_dry_run:
                    changes.rewritten[position], fingerprints[position] = (
                        rereading.columns,
                        row["fingerprint"],
                    )
                    size += sum(len(str(value)) for value in rereading.columns.values())
            read += len(found)
            if not self._save():  # the tally before the change: afterwards the rows no longer show it
                return False
            yield
        if fingerprints:
            self._rewrite(changes, fingerprints)
        remap.position = position
        if not read:
            self._go_on("erasing" if remap.tally.changed and not remap.is_dry_run else "done")
        return not read or self._save()

    def _rewrite(self, changes: RowChanges, fingerprints: dict[int, int]) -> None:
        """A row that an erasure or expiry has changed since it was read must not get back what it lost."""
        self._stores.writer.require_room()
        with self._privacy.holds.alone_with_the_rows():
            now = self._stored.fingerprints(fingerprints.keys())
            changes.rewritten = {
                at: columns for at, columns in changes.rewritten.items() if now.get(at) == fingerprints[at]
            }
            self._privacy.remover.change(self._project, "remapping", self._remap.id, changes)

    def _erase_again(self) -> bool:
        """An erasure could not find the spans whose user was not recognised. False while one is at work."""
        eraser = self._privacy.eraser
        if "subject" not in self._remap.tally.differences:
            return True
        erasures = eraser.records.newest_first(self._project)
        if any(erasure.step != "done" for erasure in erasures):
            return False
        starts = self._stored.first_starts({subject for erasure in erasures for subject in erasure.subjects})
        for erasure in erasures:
            if any(starts[one] <= erasure.requested_ns for one in erasure.subjects if one in starts):
                eraser.take_up_again(self._project, erasure.id)
        return True
