"""Starts, times and marks drills, and says what a person in one may read."""

import time
from dataclasses import astuple, replace

from butfor.redaction import redact_text
from butfor.server.drills.marking import mark
from butfor.server.drills.scoreboard import scoreboard
from butfor.server.investigation.cursors import cursor_number
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.drill import Drill, DrillAnswer, DrillResult, DrillSource, Scoreboard
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.store.drills import DrillRow, DrillStore


def _result(row: DrillRow) -> DrillResult | None:
    if not (row.answered_ns and row.answer and row.marks):
        return None
    outcome = (row.answer, row.marks, all(astuple(row.marks)), row.answer_key)
    return DrillResult(moment(row.answered_ns), *outcome, row.trace_id, row.evidence_gaps)


def _seconds(started_ns: int, until_ns: int) -> float:
    return round(max(until_ns - started_ns, 0) / SECOND, 1)


def shown(row: DrillRow) -> Drill:
    """The symptom stays back until the clock runs, and the run and the key until it has stopped."""
    started_ns = row.started_ns
    return Drill(
        id=row.id,
        source="generated" if row.sandbox else "reviewed",
        state="answered" if row.answered_ns else "running" if started_ns else "ready",
        created_at=moment(row.created_ns),
        target_seconds=row.target_seconds,
        participant=row.participant,
        symptom=row.symptom if started_ns else None,
        started_at=moment(started_ns) if started_ns else None,
        elapsed_seconds=_seconds(started_ns, row.answered_ns or time.time_ns()) if started_ns else None,
        result=_result(row),
    )


def _unknown(drill_id: str) -> NotFoundError:
    return NotFoundError(f"No drill has the id {drill_id}.")


class Drills:
    def __init__(self, store: DrillStore) -> None:
        self._store = store

    def get(self, scope: Scope, drill_id: str) -> Drill:
        return shown(self._row(scope, drill_id))

    def page(self, scope: Scope, cursor: str | None, limit: int) -> Page[Drill]:
        rows = self._store.newest(scope, cursor_number(cursor), limit + 1)
        next_cursor = str(rows[limit - 1].created_ns) if len(rows) > limit else None
        return Page([shown(row) for row in rows[:limit]], next_cursor)

    def scoreboard(self, scope: Scope, source: DrillSource | None) -> Scoreboard:
        drills = map(shown, self._store.newest(scope, None, None))
        return scoreboard(drill for drill in drills if source in (None, drill.source))

    def start(self, scope: Scope, drill_id: str, participant: str | None) -> Drill:
        self._row(scope, drill_id)
        if not self._store.start(scope, drill_id, participant or None, time.time_ns()):
            raise BadQuestionError("This drill has been started already, and its clock cannot be reset.")
        return self.get(scope, drill_id)

    def answer(self, scope: Scope, drill_id: str, answer: DrillAnswer) -> Drill:
        now_ns, row = time.time_ns(), self._row(scope, drill_id)
        if row.started_ns is None:
            raise BadQuestionError("This drill has not been started.")
        marks = mark(answer, row.answer_key, _seconds(row.started_ns, now_ns), row.target_seconds)
        authority = redact_text(answer.authority) if answer.authority else None
        missing = list(dict.fromkeys(answer.missing))
        kept = replace(answer, authority=authority, missing=missing, note=redact_text(answer.note))
        if not self._store.answer(scope, drill_id, kept, marks, now_ns):
            raise BadQuestionError("This drill has been answered already, and the first answer stands.")
        return self.get(scope, drill_id)

    def remove(self, scope: Scope, drill_id: str) -> None:
        if not self._store.remove(scope, drill_id):
            raise _unknown(drill_id)

    def scope_within(self, scope: Scope, drill_id: str) -> Scope:
        """The runs that the drill is about, with causes hidden until it is answered."""
        row = self._row(scope, drill_id)
        if row.started_ns is None:
            raise BadQuestionError("This drill has not been started.")
        within = replace(scope, project=row.sandbox, tenant="") if row.sandbox else scope
        return replace(within, hides_causes=row.answered_ns is None)

    def _row(self, scope: Scope, drill_id: str) -> DrillRow:
        if not (row := self._store.get(scope, drill_id)):
            raise _unknown(drill_id)
        return row
