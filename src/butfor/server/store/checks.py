"""The queue of attempts that reconcilers still watch. It holds the ids of spans, and no content."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import func, select

from butfor.contract.integers import MAX_INT64
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.store.records import Records
from butfor.server.store.tables import checks
from butfor.server.store.upserts import insert


@dataclass(frozen=True, slots=True)
class QueuedCheck:
    reconciler: str
    attempt: SpanRef
    task_trace_id: str  # a trace from which the whole task is found
    due_ns: int
    polls: int = 0
    leased_until_ns: int = 0


class Backlog(NamedTuple):
    waiting: int
    due: int


def _key(scope: Scope, check: QueuedCheck) -> dict[str, str]:
    attempt = {"trace_id": check.attempt.trace_id, "span_id": check.attempt.span_id}
    return {"project": scope.project, "reconciler": check.reconciler, **attempt}


def _is(scope: Scope, check: QueuedCheck) -> list[Any]:
    return [checks.c[column] == value for column, value in _key(scope, check).items()]


class CheckQueue:
    def __init__(self, records: Records) -> None:
        self._records = records

    def add(self, scope: Scope, added: Sequence[QueuedCheck]) -> None:
        """One that is queued keeps its place in the schedule."""
        if not added:
            return
        statement = insert(checks).values(polls=0, leased_until_ns=0)
        statement = statement.on_conflict_do_update(
            index_elements=checks.primary_key, set_={"task_trace_id": statement.excluded.task_trace_id}
        )
        rows = [
            _key(scope, one) | {"task_trace_id": one.task_trace_id, "due_ns": one.due_ns} for one in added
        ]
        with self._records.writing() as connection:
            connection.execute(statement, rows)

    def lease(self, scope: Scope, reconcilers: Collection[str], limit: int, for_ns: int) -> list[QueuedCheck]:
        """The longest due. Nobody else gets them until they are settled or the lease ends."""
        now = time.time_ns()
        is_due = (checks.c.due_ns <= now, checks.c.leased_until_ns <= now)
        ours = (checks.c.project == scope.project, checks.c.reconciler.in_(list(reconcilers)))
        due = select(checks).where(*ours, *is_due).order_by(checks.c.due_ns)
        with self._records.reading() as connection:
            if connection.execute(due.limit(1)).first() is None:
                return []
        until = now + for_ns
        with self._records.writing() as connection:
            leased = [
                QueuedCheck(
                    r.reconciler, SpanRef(r.trace_id, r.span_id), r.task_trace_id, r.due_ns, r.polls, until
                )
                for r in connection.execute(due.limit(limit))
            ]
            for check in leased:
                connection.execute(checks.update().where(*_is(scope, check)).values(leased_until_ns=until))
        return leased

    def settle(self, scope: Scope, leased: Mapping[QueuedCheck, QueuedCheck | None]) -> None:
        """End each lease with the check's next turn, or None. One that another holds by now is left."""
        if not leased:
            return
        with self._records.writing() as connection:
            for check, turn in leased.items():
                held = (*_is(scope, check), checks.c.leased_until_ns == check.leased_until_ns)
                if turn is None:
                    connection.execute(checks.delete().where(*held))
                else:
                    values = {
                        "due_ns": min(turn.due_ns, MAX_INT64),
                        "polls": turn.polls,
                        "leased_until_ns": 0,
                    }
                    connection.execute(checks.update().where(*held).values(values))

    def backlogs(self, scope: Scope) -> dict[str, Backlog]:
        due = func.count().filter(checks.c.due_ns <= time.time_ns())
        counted = select(checks.c.reconciler, func.count(), due).where(checks.c.project == scope.project)
        with self._records.reading() as connection:
            rows = connection.execute(counted.group_by(checks.c.reconciler))
            return {key: Backlog(waiting, due_now) for key, waiting, due_now in rows}
