"""What an erasure leaves behind, so that what it removed is not stored again."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, select

from butfor.server.model.scope import Scope
from butfor.server.store.batches import in_batches
from butfor.server.store.records import Records
from butfor.server.store.subjects import Subjects
from butfor.server.store.tables.privacy import erasures, late_traces, tombstones
from butfor.server.store.upserts import insert

TieKind = Literal["task", "session", "action"]

_MARKS_A_QUERY = 10_000
_ANY_TENANT, _NO_TENANT = "\x01any", "\x01none"


@dataclass(frozen=True, slots=True)
class Tombstone:
    erasure: str
    erased_ns: int


def person_mark(subject: str, tenant_mark: str) -> str:
    return f"person:{subject}:{tenant_mark}"


def anywhere_mark(subject: str) -> str:
    """Says that a user of this id was erased, in whichever tenant."""
    return f"person:{subject}"


def trace_mark(trace_id: str) -> str:
    return f"trace:{trace_id}"


def partial_mark(trace_id: str) -> str:
    """Says that the trace has marks for single spans or log records."""
    return f"partial:{trace_id}"


def span_mark(trace_id: str, span_id: str) -> str:
    """The span was removed, with its log records."""
    return f"span:{trace_id}:{span_id}"


def copy_mark(trace_id: str, span_id: str, log_time_ns: int | None = None) -> str:
    """The stored span or log record was masked, and another copy would not be."""
    return f"copy:{trace_id}:{span_id}" + ("" if log_time_ns is None else f":{log_time_ns}")


def source_mark(trace_id: str) -> str:
    """No case or result may be made from the run, which holds an erased person's words or did so."""
    return f"source:{trace_id}"


def case_mark(digest: str) -> str:
    """An erasure removed a case that held just this."""
    return f"case:{digest}"


def standing_marks(connection: Connection, scope: Scope, marks: Collection[str]) -> set[str]:
    """Ask in the transaction that writes: an erasure sets its marks before it looks for rows."""
    ours = select(tombstones.c.mark).where(tombstones.c.project == scope.project)
    if not connection.scalar(ours.limit(1)):
        return set()
    batches = in_batches(marks, _MARKS_A_QUERY)
    return {mark for some in batches for mark in connection.scalars(ours.where(tombstones.c.mark.in_(some)))}


class Tombstones:
    def __init__(self, records: Records, subjects: Subjects) -> None:
        self._records = records
        self._subjects = subjects

    def tie_marks(self, scope: Scope, kind: TieKind, tenant: str, tie_id: str) -> list[str]:
        """To set. An id is unique within a tenant, and whoever states no tenant may mean any."""
        return [self._tie_mark(scope, kind, one, tie_id) for one in (tenant or _NO_TENANT, _ANY_TENANT)]

    def marks_meeting(self, scope: Scope, kind: TieKind, tenant: str, tie_id: str) -> list[str]:
        """To look for."""
        tenants = (tenant, _NO_TENANT) if tenant else (_ANY_TENANT,)
        return [self._tie_mark(scope, kind, one, tie_id) for one in tenants]

    def _tie_mark(self, scope: Scope, kind: TieKind, tenant: str, tie_id: str) -> str:
        return f"{kind}:" + self._subjects.mark(scope, f"{tenant}\n{tie_id}")

    def latest_erasure_ns(self, scope: Scope) -> int:
        latest = select(func.max(erasures.c.requested_ns)).where(erasures.c.project == scope.project)
        with self._records.reading() as connection:
            return connection.scalar(latest) or 0

    def among(self, scope: Scope, marks: Collection[str]) -> dict[str, Tombstone]:
        found = {}
        for batch in in_batches(marks, _MARKS_A_QUERY):
            for row in self._records.rows(scope, tombstones, tombstones.c.mark.in_(batch)):
                found[row.mark] = Tombstone(row.erasure, row.erased_ns)
        return found

    def add(self, connection: Connection, scope: Scope, marks: Iterable[str], stone: Tombstone) -> None:
        values = {"erasure": stone.erasure, "erased_ns": stone.erased_ns}
        statement = insert(tombstones).on_conflict_do_update(
            index_elements=tombstones.primary_key, set_=values, where=tombstones.c.erased_ns < stone.erased_ns
        )
        if rows := [{"project": scope.project, "mark": mark, **values} for mark in marks]:
            connection.execute(statement, rows)

    def add_late(self, scope: Scope, marks: Iterable[str], stone: Tombstone, trace_id: str | None) -> None:
        """Other spans of the trace may be stored already, so the erasure is asked to look at it."""
        late = {"project": scope.project, "trace": trace_id, "erasure": stone.erasure}
        with self._records.writing() as connection:
            self.add(connection, scope, marks, stone)
            if trace_id:
                connection.execute(insert(late_traces).values(late).on_conflict_do_nothing())

    def lift(self, scope: Scope, marks: Collection[str]) -> None:
        for batch in in_batches(marks, _MARKS_A_QUERY):
            self._records.delete(scope, tombstones, tombstones.c.mark.in_(batch))
