"""Ties feedback to its run, whichever of the two arrives first, and removes it."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, or_, select

from butfor.server.model.feedback import NEUTRAL, Ratings
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store.batches import in_batches
from butfor.server.store.records import Records
from butfor.server.store.runs import RunRow
from butfor.server.store.signals import note_changed
from butfor.server.store.subjects import Subjects
from butfor.server.store.tables.feedback import feedback

WAITING_HOURS = 24

IS_WAITING = feedback.c.run_start_ns.is_(None)
RATING_COUNTS = tuple(
    func.count(case((test, 1)))
    for test in (feedback.c.rating > NEUTRAL, feedback.c.rating == NEUTRAL, feedback.c.rating < NEUTRAL)
)

# The sum keeps SQLite from choosing that column's index, where this finds nearly every row.
_IS_PLACED = (feedback.c.run_start_ns + 0).is_not(None)
_AT_ONCE = 5_000
_PLACE = ("trace_id", "run_start_ns", "session", "tenant")
_PLACING = select(*(feedback.c[name] for name in ("id", "target", "sender_tenant", "given_ns", *_PLACE)))


def suitability(given_ns: int, start_ns: int) -> tuple[bool, int]:
    """A session's latest run that had begun, or failing that its first."""
    return start_ns <= given_ns, -abs(given_ns - start_ns)


class FeedbackStore:
    def __init__(self, records: Records, subjects: Subjects) -> None:
        self._records = records
        self._subjects = subjects

    def visible(self, scope: Scope) -> list[ColumnElement[bool]]:
        conditions = [feedback.c.project == scope.project, _IS_PLACED]
        if scope.tenant:
            conditions.append(feedback.c.tenant == self._subjects.mark(scope, scope.tenant))
        return conditions

    def ratings_of_sessions(self, scope: Scope, session_ids: Collection[str]) -> dict[str, Ratings]:
        if scope.hides_causes or not scope.may("evidence"):
            return {}
        ids = {self._subjects.mark(scope, session_id): session_id for session_id in session_ids}
        rated = feedback.c.session.in_(ids), feedback.c.kind == "rating"
        counts = select(feedback.c.session, *RATING_COUNTS).where(*self.visible(scope), *rated)
        with self._records.reading() as connection:
            rows = connection.execute(counts.group_by(feedback.c.session))
            return {ids[mark]: Ratings(*counted) for mark, *counted in rows}

    def place(self, project: Scope, runs: Sequence[RunRow], are_new: bool = True) -> None:
        """Runs that were not just derived may be outdated, so they move nothing that has its trace."""
        with self._records.reading() as connection:
            if not connection.scalar(select(feedback.c.id).where(self._ours(project)).limit(1)):
                return
        for batch in in_batches(runs, _AT_ONCE):
            with self._records.reading() as connection:
                is_due = bool(self._moves(connection, project, batch, are_new))
            if is_due:
                with self._records.writing() as connection:
                    for row, place in self._moves(connection, project, batch, are_new):
                        this = feedback.update().where(self._ours(project), feedback.c.id == row.id)
                        connection.execute(this, place)
                        note_changed(connection, project, {row.trace_id, place["trace_id"]})

    def _moves(
        self, connection: Connection, project: Scope, runs: Sequence[RunRow], are_new: bool
    ) -> list[tuple[Row[Any], dict[str, Any]]]:
        places: dict[str, dict[str, Any]] = {}
        sessions = defaultdict(list)
        for run in runs:
            tenant = self._subjects.mark(project, run.tenant if run.tenant_count < 2 else "")
            session = self._subjects.mark(project, run.session_id)
            place = dict(zip(_PLACE, (run.trace_id, run.start_ns, session, tenant), strict=True))
            # Nothing would take a text away again once the run's own content has expired.
            places[run.trace_id] = place | ({"text": None} if run.expired else {})
            sessions[session].append(places[run.trace_id])
        ours, of_session = _PLACING.where(self._ours(project)), feedback.c.target == "session"
        rows = [
            *connection.execute(ours.where(feedback.c.trace_id.in_(places), ~of_session)),
            *connection.execute(ours.where(feedback.c.session.in_(sessions.keys() - {""}), of_session)),
        ]
        moves = []
        for row in rows:
            if not (are_new or row.target == "session" or row.run_start_ns is None):
                continue
            choices = sessions[row.session] if row.target == "session" else [places[row.trace_id]]
            if not (choices := [one for one in choices if row.sender_tenant in ("", one["tenant"])]):
                continue
            best = max(choices, key=lambda one: suitability(row.given_ns, one["run_start_ns"]))
            stays = row.trace_id not in ("", best["trace_id"]) and (
                suitability(row.given_ns, row.run_start_ns) >= suitability(row.given_ns, best["run_start_ns"])
            )
            if not stays and any(getattr(row, name) != best[name] for name in _PLACE):
                moves.append((row, best))
        return moves

    def drop_unclaimed(self, project: Scope) -> None:
        """That whose run has not come, as when it was sampled out."""
        old = feedback.c.received_ns < time.time_ns() - WAITING_HOURS * 3600 * SECOND
        self.remove(project, IS_WAITING, old)

    def erase(
        self,
        project: Scope,
        subjects: Collection[str],
        tenant: str,
        sessions: Collection[str],
        until_ns: int,
        held: Collection[str],
    ) -> None:
        """What a person said of any run, and what waits for their sessions. `tenant` is a keyed hash."""
        in_tenant = [or_(feedback.c.tenant.in_((tenant, "")), IS_WAITING)] if tenant else []
        in_tenant += [feedback.c.sender_tenant.in_((tenant, ""))] if tenant else []
        is_past = or_(feedback.c.given_ns <= until_ns, feedback.c.run_start_ns <= until_ns)
        self.remove(
            project, feedback.c.subject.in_(subjects), is_past, feedback.c.trace_id.not_in(held), *in_tenant
        )
        for batch in in_batches([self._subjects.mark(project, one) for one in sessions if one], _AT_ONCE):
            self.remove(project, feedback.c.session.in_(batch), IS_WAITING, *in_tenant)

    def remove(self, project: Scope, *conditions: ColumnElement[bool]) -> bool:
        chosen = self._ours(project), *conditions
        with self._records.reading() as connection:
            if not connection.scalar(select(feedback.c.id).where(*chosen).limit(1)):
                return False
        with self._records.writing() as connection:
            placed = select(feedback.c.trace_id).where(*chosen, _IS_PLACED)
            note_changed(connection, project, set(connection.scalars(placed)))
            connection.execute(feedback.delete().where(*chosen))
        return True

    def _ours(self, project: Scope) -> ColumnElement[bool]:
        return feedback.c.project == project.project
