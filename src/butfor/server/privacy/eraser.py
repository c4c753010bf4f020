"""Takes requests to erase a person, and works through them."""

import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from msgspec import json, to_builtins
from sqlalchemy import select

from butfor.contract.shapes.values import MAX_TEXT
from butfor.server.ingest.erased import Erased
from butfor.server.model.scope import Scope
from butfor.server.privacy.belongings import Person
from butfor.server.privacy.dropped import belongings_of, dropped_traces
from butfor.server.privacy.erasing import Means, Round, kept_by_holds, present_ns, rows_of
from butfor.server.privacy.erasures import Amounts, Erasure, ErasureStore, Kept, Outcome, Work
from butfor.server.privacy.masking import Mask, is_distinctive
from butfor.server.privacy.purges import Purges
from butfor.server.store import tombstones as stones
from butfor.server.store.erasure_notes import add_note, begin_ratchet
from butfor.server.store.errors import obstacle
from butfor.server.store.journal import add_entry
from butfor.server.store.obstacles import Obstacles
from butfor.server.store.outlines import Outlines
from butfor.server.store.subjects import folded
from butfor.server.store.tables.privacy import erasures, holds, late_traces

_HELD_BY_A_BACKUP = "A backup is being sent, and its snapshot may hold the person until it ends."


@dataclass(frozen=True, slots=True)
class Request:
    user_id: str
    identifiers: Sequence[str] = ()  # others of the same person, such as their address or name
    tenant: str = ""


@dataclass(frozen=True, slots=True)
class Preview:
    removed: Amounts
    kept: list[Kept]
    searched_mentions: bool


class Eraser:
    def __init__(self, means: Means, erased: Erased) -> None:
        self._means = means
        self._stores = means.stores
        self._erased = erased
        self._outlines = Outlines(means.stores.engine)
        self._idle: set[str] = set()  # projects that are known to have nothing to do
        self._purges = Purges(means.stores.peers)
        self.records = ErasureStore(means.stores.records)
        self.obstacles = Obstacles(means.stores.peers, "erasures")
        begin_ratchet(means.stores.records)
        for table in erasures, holds, late_traces:
            means.stores.peers.on_change(table, self._idle.clear)
        means.stores.peers.on_change(erasures, self._notice_erasures)

    def _notice_erasures(self) -> None:
        """This process may have refused a span of the person."""
        erasing = select(erasures.c.project).where(erasures.c.step != "done").distinct()
        with self._stores.records.reading() as connection:
            for project_id in connection.scalars(erasing):
                self._means.refusals.forget(Scope(project_id, "admin"))

    def _spellings(self, project: Scope, identifiers: Collection[str]) -> list[str]:
        typed = set().union(*map(_as_typed, identifiers))
        spelt = {one for given in typed for one in self._means.capture.stored_spellings(project, given)}
        if addresses := {folded(one) for one in spelt if "@" in one}:
            spelt |= addresses | self._outlines.user_ids_like(project, addresses)
        return sorted(spelt)

    def _subjects(self, project: Scope, spellings: Collection[str]) -> list[str]:
        return [self._stores.subjects.mark(project, one[:MAX_TEXT]) for one in spellings]

    def preview(self, scope: Scope, asked: Request) -> Preview:
        project, now = Scope(scope.project, "admin"), present_ns(self._stores, scope)
        identifiers = self._spellings(project, [asked.user_id, *asked.identifiers])
        person = Person(
            self._subjects(project, identifiers), self._stores.subjects.mark(project, asked.tenant), now
        )
        found = belongings_of(self._stores, project, person, identifiers)
        rows, held = rows_of(self._outlines, project, found, now), self._means.holds.held(project)
        dropped = set(dropped_traces(self._stores, project, found)) - held.traces.keys()
        removed = Amounts.of([row for row in rows if not held.by(row)], dropped)
        return Preview(removed, kept_by_holds(held, rows), _is_sought(asked))

    def request(self, scope: Scope, asked: Request, reference: str) -> Erasure:
        """From when this returns, the person's past runs are no longer taken."""
        project = Scope(scope.project, "admin")
        identifiers = self._spellings(project, [asked.user_id, *asked.identifiers])
        too_short = () if _is_sought(asked) else _as_typed(asked.user_id)
        sought = [one for one in identifiers if one == one.strip() and one not in too_short]
        erasure = Erasure(
            secrets.token_hex(6),
            self._subjects(project, identifiers),
            self._stores.subjects.mark(project, asked.tenant),
            Mask(sought).text(reference),
            present_ns(self._stores, project),
            scope.actor,
            outcome=Outcome(searched_mentions=_is_sought(asked)),
            work=Work(identifiers, sought),
        )
        marks = [stones.person_mark(subject, erasure.tenant) for subject in erasure.subjects]
        marks += map(stones.anywhere_mark, erasure.subjects)
        tombstones = stones.Tombstones(self._stores.records, self._stores.subjects)
        self._erased.note(project, erasure.requested_ns)
        with self._stores.records.writing() as connection:
            self.records.add(connection, project, erasure)
            add_note(connection, project, erasure.id, json.encode(erasure))
            tombstones.add(connection, project, marks, stones.Tombstone(erasure.id, erasure.requested_ns))
            add_entry(connection, scope, "erasure", "request", erasure.id, {})
        self._idle.discard(scope.project)
        return erasure

    def of_person(self, scope: Scope, user_id: str) -> list[Erasure]:
        project = Scope(scope.project, "admin")
        subjects = set(self._subjects(project, self._spellings(project, [user_id])))
        return [one for one in self.records.newest_first(project) if subjects.intersection(one.subjects)]

    def look_again(self, scope: Scope) -> None:
        """A hold has ended."""
        self._idle.discard(scope.project)

    def work(self, project: Scope) -> Iterator[None]:
        if project.project in self._idle and project.project not in self._erased.has_late_traces:
            return
        self._idle.add(project.project)
        self._erased.has_late_traces.discard(project.project)
        has_finished = False
        try:
            self._reopen(project)
            unfinished = self.records.unfinished(project)
            yield from self._advance(project, unfinished)
            has_finished = not unfinished
        finally:
            if not has_finished:
                self._idle.discard(project.project)

    def _reopen(self, project: Scope) -> None:
        """Those that a late span has shown more of, or whose hold has ended."""
        standing = {hold.id for hold in self._means.holds.newest_first(project) if not hold.released_ns}
        again = {row.erasure for row in self._stores.records.rows(project, late_traces)}
        for erasure in self.records.held_back(project):
            if not standing.issuperset(kept.hold_id for kept in erasure.outcome.kept):
                again.add(erasure.id)
        for erasure_id in again:
            self.take_up_again(project, erasure_id)

    def take_up_again(self, project: Scope, erasure_id: str) -> None:
        """Unless it is at work already."""
        done = erasures.update().filter_by(project=project.project, id=erasure_id, step="done")
        with self._stores.records.writing() as connection:
            connection.execute(done, {"step": "finding", "completed_ns": None})
        self._idle.discard(project.project)

    def _advance(self, project: Scope, unfinished: list[Erasure]) -> Iterator[None]:
        """One that fails holds up no other, and neither does one that waits for files to be deleted."""
        failure = None
        for erasure_id in (erasure.id for erasure in unfinished):
            erasure = self.records.get(project, erasure_id)  # one before it may have masked its reference
            try:
                if erasure.step != "purging":
                    self._purges.note_round(project, erasure_id)
                yield from Round(self._means, project, erasure).until_purging()
                if erasure.step == "purging" and self._has_purged(project, erasure):
                    self._complete(project, erasure)
            except Exception as error:
                failure = error
                self.obstacles.note(erasure_id, obstacle(error))
        if failure:
            raise failure

    def _has_purged(self, project: Scope, erasure: Erasure) -> bool:
        remover, purges = self._means.remover, self._purges.of(project)
        if self._is_in_a_snapshot():
            self.obstacles.note(erasure.id, _HELD_BY_A_BACKUP)
            return False
        if not (purge := purges.get(erasure.id)):
            purge = purges[erasure.id] = remover.start_purge()
        return remover.has_purged(purge) and not self._is_in_a_snapshot()

    def _is_in_a_snapshot(self) -> bool:
        return bool(self._stores.snapshots and self._stores.snapshots.one_exists)

    def _complete(self, project: Scope, erasure: Erasure) -> None:
        erasure.step, erasure.completed_ns = "done", time.time_ns()
        with self._stores.records.writing() as connection:
            self.records.save(connection, project, erasure)
            add_entry(connection, project, "erasure", "complete", erasure.id, to_builtins(erasure.outcome))
        self._purges.of(project).pop(erasure.id, None)
        self.obstacles.clear(erasure.id)


def _as_typed(identifier: str) -> set[str]:
    """A pasted one may bring spaces along, and an accent may be a character of its own."""
    return {identifier, *(normalize(form, identifier.strip()) for form in ("NFC", "NFD")), identifier.strip()}


def _is_sought(asked: Request) -> bool:
    return is_distinctive(user_id := asked.user_id.strip()) or user_id in asked.identifiers
