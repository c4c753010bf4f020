"""Brings the records of a restored backup up to a list of erasures. The eraser then does the rest."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection, select

from butfor.server.backups.erasure_list import ErasureList, ListedErasure, ListedHold, ListedProject
from butfor.server.model.scope import Scope
from butfor.server.privacy.erasures import Erasure, ErasureStore, Outcome, Work
from butfor.server.store.erasure_notes import read_ratchet, save_ratchet
from butfor.server.store.journal import add_entry
from butfor.server.store.stores import Stores
from butfor.server.store.tables.access import api_keys
from butfor.server.store.tables.backups import erasure_notes
from butfor.server.store.tables.people import browser_sessions, invitations, people
from butfor.server.store.tables.privacy import erasures, held_traces, holds, late_traces, tombstones
from butfor.server.store.tombstones import Tombstone, Tombstones
from butfor.server.store.upserts import insert

_REASON_OF_A_HOLD = "Placed after the backup that was restored."


@dataclass(slots=True)
class Reapplied:
    erasures: int = 0
    without_mentions: int = 0  # of those, where the identifiers could not be had to look for in others' runs
    holds: int = 0  # placed or released
    revoked_keys: int = 0
    closed_accounts: int = 0


def end_sign_ins(stores: Stores) -> None:
    """Any of these may have been ended or used up since."""
    with stores.records.writing() as connection:
        connection.execute(browser_sessions.delete())
        connection.execute(invitations.delete())
        connection.execute(people.update(), {"reset_digest": None, "reset_expires_ns": None})


def catch_up(stores: Stores, listed: ErasureList) -> Reapplied:
    restored = set(stores.records.project_ids())
    with stores.records.writing() as connection:
        catcher = _Catcher(stores, connection, listed)
        for project_id in restored.intersection(listed.projects):
            catcher.in_project(Scope(project_id, "admin"), listed.projects[project_id])
        is_open = people.c.disabled_ns.is_(None), people.c.removed_ns.is_(None)
        for person_id, at_ns in listed.closed_accounts.items():
            closing = people.update().where(people.c.id == person_id, *is_open).values(disabled_ns=at_ns)
            catcher.done.closed_accounts += connection.execute(closing).rowcount
    return catcher.done


def _opened_notes(connection: Connection, listed: ErasureList) -> dict[str, bytes]:
    """By erasure. Afterwards this record store can open none of them either."""
    ratchet, opened = read_ratchet(connection), {}
    every = (erasure for project in listed.projects.values() for erasure in project.erasures)
    noted = [(one.step, one.id, one.note) for one in every if one.step is not None and one.note]
    for step, erasure_id, sealed in sorted(noted):
        ratchet = ratchet.at(step)
        if note := ratchet.open(sealed):
            opened[erasure_id] = note
    save_ratchet(connection, ratchet.at(max((step + 1 for step, _, _ in noted), default=0)))
    return opened


class _Catcher:
    def __init__(self, stores: Stores, connection: Connection, listed: ErasureList) -> None:
        self.done = Reapplied()
        self._connection = connection
        self._erasures = ErasureStore(stores.records)
        self._tombstones = Tombstones(stores.records, stores.subjects)
        self._notes = _opened_notes(connection, listed)

    def in_project(self, project: Scope, listed: ListedProject) -> None:
        connection = self._connection
        for hold in listed.holds:
            self._hold(project, hold)
        known = set(connection.scalars(select(erasures.c.id).filter_by(project=project.project)))
        standing = set(connection.scalars(select(tombstones.c.mark).filter_by(project=project.project)))
        for erasure in listed.erasures:
            if erasure.id not in known:
                self._request(project, erasure)
            self._mark(project, erasure, standing)
        for key_id, at_ns in listed.revoked_keys.items():
            revoking = api_keys.update().filter_by(project=project.project, id=key_id, revoked_ns=None)
            self.done.revoked_keys += connection.execute(revoking.values(revoked_ns=at_ns)).rowcount

    def _request(self, project: Scope, listed: ListedErasure) -> None:
        work = Work()
        if note := self._notes.get(listed.id):
            erasure = msgspec.json.decode(note, type=Erasure)
            work = erasure.work or work
        else:
            asked = listed.id, listed.subjects, listed.tenant, "", listed.requested_ns, listed.requested_by
            erasure = Erasure(*asked, outcome=Outcome(searched_mentions=False), work=work)
            self.done.without_mentions += 1
        for kind, *place in (mark.split(":") for mark in listed.marks):
            if kind == "span":
                work.belongings.spans.add((place[0], place[1]))
        self._erasures.add(self._connection, project, erasure)
        add_entry(self._connection, project, "erasure", "request", erasure.id, {"after_restore": True})
        if listed.note:  # so that this server's lists serve older backups too
            row = {"project": project.project, "erasure": listed.id, "step": listed.step, "note": listed.note}
            self._connection.execute(erasure_notes.insert(), row)
        self.done.erasures += 1

    def _mark(self, project: Scope, listed: ListedErasure, standing: set[str]) -> None:
        """A mark that stands from an earlier erasure of the same person gets the later time."""
        stone = Tombstone(listed.id, listed.requested_ns)
        self._tombstones.add(self._connection, project, listed.marks, stone)
        # The span that showed a trace to be theirs may have come after the backup.
        new = set(listed.marks) - standing
        traces = [mark.removeprefix("trace:") for mark in new if mark.startswith("trace:")]
        if rows := [{"project": project.project, "trace": one, "erasure": listed.id} for one in traces]:
            self._connection.execute(insert(late_traces).on_conflict_do_nothing(), rows)

    def _hold(self, project: Scope, listed: ListedHold) -> None:
        """Or an erasure would take what a later hold keeps, and spare what an ended one kept."""
        connection, this = self._connection, {"project": project.project, "id": listed.id}
        if listed.released_ns:
            ended = {"released_ns": listed.released_ns, "released_by": listed.released_by}
            releasing = holds.update().filter_by(**this, released_ns=None).values(ended)
            self.done.holds += connection.execute(releasing).rowcount
            connection.execute(held_traces.delete().filter_by(project=project.project, hold=listed.id))
        elif listed.traces:
            placed = {"placed_ns": listed.placed_ns, "placed_by": listed.placed_by}
            what = {"kind": "trace", "target": listed.traces[0], "reason": _REASON_OF_A_HOLD}
            placing = insert(holds).values(this | placed | what).on_conflict_do_nothing()
            self.done.holds += connection.execute(placing).rowcount
            pins = [{"project": project.project, "hold": listed.id, "trace": one} for one in listed.traces]
            connection.execute(insert(held_traces).on_conflict_do_nothing(), pins)
