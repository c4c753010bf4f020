"""From feedback as it was sent to stored rows."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from butfor.contract import attributes as names
from butfor.contract.feedback import KINDS
from butfor.redaction import redact_text
from butfor.server.access.errors import ForbiddenError
from butfor.server.capture.service import Capture
from butfor.server.evaluation.feedback.given import NewFeedback, Part
from butfor.server.model.feedback import FeedbackSource
from butfor.server.model.scope import Scope
from butfor.server.model.time import nanoseconds
from butfor.server.store import tombstones as stones
from butfor.server.store.feedback import suitability
from butfor.server.store.runs import RunRow
from butfor.server.store.signals import note_changed
from butfor.server.store.stores import Stores
from butfor.server.store.subjects import folded
from butfor.server.store.tables.feedback import feedback
from butfor.server.store.upserts import insert

MAX_ITEMS_OF_A_BROWSER = 50  # for each trace and user

_LATEST_RUNS = 20  # of a session, among which its feedback's run is sought
_SAID_AGAIN = ("rating", "text", "source", "actor", "given_ns", "received_ns")
_NEW = insert(feedback)
_PUT = _NEW.on_conflict_do_update(
    index_elements=feedback.primary_key,
    set_={name: _NEW.excluded[name] for name in _SAID_AGAIN},
    where=feedback.c.given_ns <= _NEW.excluded.given_ns,
)
_THIS = feedback.c.project == bindparam("project"), feedback.c.id == bindparam("id")
_TAKE_BACK = feedback.delete().where(*_THIS, feedback.c.given_ns <= bindparam("given_ns"))
_TRACE_SO_FAR = select(feedback.c.trace_id).where(*_THIS)


@dataclass(slots=True)
class _Arrival:
    """Its ids are as the capture policy stores them."""

    sent: NewFeedback
    session_id: str
    user_id: str
    given_ns: int
    parts: list[Part]
    run: RunRow | None = None

    def likeliest(self, runs: Sequence[RunRow]) -> RunRow:
        return max(runs, key=lambda run: suitability(self.given_ns, run.start_ns))


class Taking:
    """Of one request."""

    def __init__(self, stores: Stores, capture: Capture, scope: Scope, source: FeedbackSource) -> None:
        self._stores, self._capture, self._scope, self._source = stores, capture, scope, source
        self._reader = scope.with_every_right()
        self._mark = partial(stores.subjects.mark, scope)
        self._intake = capture.intake(scope)
        self._tombstones = stones.Tombstones(stores.records, stores.subjects)
        self._now = time.time_ns()
        self._changed: set[str] = set()

    def has_run(self, sent: NewFeedback) -> bool:
        self._find_runs([arrival := self._arrival(sent)])
        return arrival.run is not None

    def take(self, items: Sequence[NewFeedback], asked_ns: int | None = None) -> list[str]:
        """Gives the ids of the rows. `asked_ns` is when a browser was given its token."""
        arrivals, ids = list(map(self._arrival, items)), list[str]()
        self._find_runs(arrivals)
        with self._stores.records.writing() as connection:
            # An erasure writes its tombstones before it looks for rows, and cannot while this writes.
            has_erased = self._tombstones.latest_erasure_ns(self._scope)
            for arrival in arrivals:
                if not (has_erased and self._is_erased(arrival, asked_ns)):
                    ids += self._store(connection, arrival)
            note_changed(connection, self._scope, self._changed)
            if self._source == "browser":
                self._require_few(connection, arrivals[0])
        self._find_runs([one for one in arrivals if not one.run])  # it may have been derived meanwhile
        self._stores.feedback.place(self._scope, [one.run for one in arrivals if one.run], are_new=False)
        return ids

    def _arrival(self, sent: NewFeedback) -> _Arrival:
        given_ns = max(0, min(nanoseconds(sent.given_at), self._now)) if sent.given_at else self._now
        session_id = self._stored_id(sent.session_id, names.SESSION_ID)
        parts = [part._replace(text=self._stored_text(part.text)) for part in sent.parts()]
        return _Arrival(sent, session_id, self._stored_id(sent.user_id, names.USER_ID), given_ns, parts)

    def _stored_id(self, given: str | None, name: str) -> str:
        if not given:
            return ""
        return self._intake.identifier(redact_text(given), name) if self._intake else redact_text(given)

    def _stored_text(self, given: str) -> str:
        return self._intake.message(redact_text(given)) if self._intake and given else redact_text(given)

    def _find_runs(self, arrivals: Sequence[_Arrival]) -> None:
        store, sessions = self._stores.runs, defaultdict(list)
        runs = store.unexpired(self._reader, [one.sent.trace_id for one in arrivals if one.sent.trace_id])
        # The team names the session as it is stored.
        spellings = {name for one in arrivals for name in (one.session_id, one.sent.session_id) if name}
        for run in store.latest_of_sessions(self._reader, list(spellings), _LATEST_RUNS):
            sessions[run.session_id].append(run)
        for one in arrivals:
            if one.sent.trace_id:
                one.run = runs.get(one.sent.trace_id)
            elif choices := sessions[one.session_id] or sessions[one.sent.session_id or ""]:
                one.run = one.likeliest(choices)

    def _is_erased(self, arrival: _Arrival, asked_ns: int | None) -> bool:
        """An erased person's new runs are taken, and so is what they say of those."""
        scope, sent, run = self._scope, arrival.sent, arrival.run
        tenant = scope.tenant or (run.tenant if run else "")
        gone = []
        if sent.trace_id:
            gone = [stones.trace_mark(sent.trace_id), stones.span_mark(sent.trace_id, sent.span_id or "")]
        elif not run:
            for spelling in self._capture.stored_spellings(scope, sent.session_id or ""):
                gone += self._tombstones.marks_meeting(scope, "session", tenant, spelling)
        person = []
        if user_id := sent.user_id:
            for subject in map(
                self._mark, {*self._capture.stored_spellings(scope, user_id), folded(user_id)}
            ):
                within = [stones.person_mark(subject, place) for place in ("", self._mark(tenant))]
                person += within if tenant or run else [stones.anywhere_mark(subject)]
        found = self._tombstones.among(scope, gone + person)
        earliest_ns = min(arrival.given_ns, asked_ns or self._now, run.start_ns if run else self._now)
        return any(mark in gone or earliest_ns <= stone.erased_ns for mark, stone in found.items())

    def _store(self, connection: Connection, arrival: _Arrival) -> Iterator[str]:
        shared, run = self._shared_columns(arrival), arrival.run
        for part in arrival.parts:
            text = None if run and run.expired else part.text or None
            row = {
                **shared,
                "id": self._id(shared, part),
                "kind": part.kind,
                "rating": part.rating,
                "text": text,
            }
            is_taken_back = part.kind == "rating" and part.rating is None
            self._changed.update(connection.scalars(_TRACE_SO_FAR, row))
            connection.execute(_TAKE_BACK if is_taken_back else _PUT, row)
            if not is_taken_back:
                yield row["id"]

    def _shared_columns(self, arrival: _Arrival) -> dict[str, Any]:
        sent, run = arrival.sent, arrival.run
        return {
            "project": self._scope.project,
            "target": "span" if sent.span_id else "trace" if sent.trace_id else "session",
            "trace_id": sent.trace_id or "",
            "span_id": sent.span_id or "",
            "session": "" if sent.trace_id else self._mark(run.session_id if run else arrival.session_id),
            "tenant": "",
            "sender_tenant": self._mark(self._scope.tenant),
            "subject": self._mark(folded(arrival.user_id)),
            "user_id": arrival.user_id or None,
            "source": self._source,
            "actor": self._scope.actor,
            "given_ns": arrival.given_ns,
            "received_ns": self._now,
        }

    def _id(self, shared: dict[str, Any], part: Part) -> str:
        """An application cannot speak for the team, nor one tenant's for another's user."""
        member = f"team {shared['actor']}" if self._source == "team" else ""
        place = (shared[name] for name in ("sender_tenant", "trace_id", "span_id", "session", "subject"))
        words = part.text if part.kind == "comment" else ""
        # Lists go by falling id after time, so what is said at once shows in the order of the kinds.
        rank = len(KINDS) - KINDS.index(part.kind)
        return f"{rank:x}" + self._mark("\n".join((*place, member, part.kind, words)))[1:]

    def _require_few(self, connection: Connection, arrival: _Arrival) -> None:
        shared = self._shared_columns(arrival)
        same = (
            feedback.c[name] == shared[name]
            for name in ("project", "trace_id", "sender_tenant", "subject", "source")
        )
        if (connection.scalar(select(func.count()).where(*same)) or 0) > MAX_ITEMS_OF_A_BROWSER:
            raise ForbiddenError(
                f"A browser can leave {MAX_ITEMS_OF_A_BROWSER} items of feedback on a trace."
            )
