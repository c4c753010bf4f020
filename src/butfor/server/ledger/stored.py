"""Reads what the ledger seals, exactly as it is stored and whatever has been done to it."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, cast, func, select

from butfor.contract.attributes import ACTION_ID
from butfor.contract.integers import MAX_INT64, MIN_INT64
from butfor.server.ledger.documents import SEALED_COLUMNS, Row, documents
from butfor.server.ledger.tree import raw
from butfor.server.model.scope import Scope
from butfor.server.model.time import DAY
from butfor.server.store.journal import ENTRY_FIELDS
from butfor.server.store.query import Query
from butfor.server.store.rows import IS_OBSERVATION, id_token
from butfor.server.store.stores import Stores
from butfor.server.store.tables import journal

BATCH = 1000
EARLIEST, LATEST = MIN_INT64, MAX_INT64

_IS_EVIDENCE = "data_class = 'evidence'"
# Readers go by these, not by the class. Every member is tried, as JSON may repeat a name.
_READS_AS_EVIDENCE = f"""{IS_OBSERVATION} OR arrayExists(
    member -> member.1 = 'kind'
            AND JSONExtractString(member.2) IN ('action', 'memory', 'guardrail', 'evaluation')
        OR member.1 = 'details' AND JSONHas(member.2, '{ACTION_ID}'),
    JSONExtractKeysAndValuesRaw(mapped))"""


class Stored:
    def __init__(self, stores: Stores, scope: Scope) -> None:
        self._stores = stores
        self._scope = scope
        self.get_blob = partial(stores.blobs.get, scope)

    def documents(self, row: Row) -> tuple[bytes, ...]:
        return documents(row, self.get_blob)

    def _query(self) -> Query:
        return Query(self._stores.engine, self._scope)

    def _rows(self, query: Query, *conditions: str, limit: str = "") -> list[Row]:
        sql = f"SELECT {', '.join(SEALED_COLUMNS)} {query.spans(*conditions)} ORDER BY received_ns {limit}"
        return [dict(zip(SEALED_COLUMNS, row, strict=True)) for row in query.rows(sql)]

    def next_evidence(self, after_ns: int, through_ns: int) -> list[Row]:
        """Finding the batch's end first keeps the engine from reading the bodies of all later rows."""
        query = self._query()
        is_next = f"received_ns > {query.integer(after_ns)} AND {_IS_EVIDENCE}"
        source = query.spans(is_next, f"received_ns <= {query.integer(through_ns)}")
        first = f"SELECT received_ns {source} ORDER BY received_ns LIMIT {BATCH}"
        ((count, last_ns),) = query.rows(f"SELECT count(), max(received_ns) FROM ({first})")
        return self._rows(query, is_next, f"received_ns <= {query.integer(last_ns)}") if count else []

    def evidence_between(self, after_ns: int, through_ns: int) -> Iterator[Row]:
        while after_ns < through_ns:
            yield from (found := self.next_evidence(after_ns, through_ns))
            after_ns = found[-1]["received_ns"] if len(found) >= BATCH else through_ns

    def evidence_at(self, times: Sequence[int]) -> list[Row]:
        return self.rows_at(times, _IS_EVIDENCE)

    def rows_at(self, times: Sequence[int], *conditions: str) -> list[Row]:
        listed = ", ".join(f"{time_ns:d}" for time_ns in times)
        return self._rows(self._query(), f"received_ns IN ({listed})", *conditions)

    def evidence_of_traces(self, trace_ids: Collection[str]) -> list[Row]:
        query = self._query()
        return self._rows(query, f"trace_id IN {query.texts(trace_ids)}", _IS_EVIDENCE)

    def observations_of(self, action_ids: Collection[str]) -> list[Row]:
        """Of every tenant: one that states none may be a tenant's own."""
        query = Query(self._stores.engine, self._scope.with_every_tenant())
        has_id = query.carries(map(id_token, action_ids))
        return self._rows(query, has_id, IS_OBSERVATION) if action_ids else []

    def evidence_in_disguise(self) -> Iterator[Row]:
        """Rows that readers take for evidence, though their class keeps them from being sealed."""
        query = self._query()
        for (day,) in query.rows(f"SELECT DISTINCT intDiv(received_ns, {DAY}) {query.spans()}"):
            is_that_day = f"intDiv(received_ns, {DAY}) = {day:d}"
            conditions = is_that_day, f"NOT {_IS_EVIDENCE}", _READS_AS_EVIDENCE
            yield from self._rows(self._query(), *conditions, limit=f"LIMIT {BATCH}")

    def backlog(self, after_ns: int) -> tuple[int, int]:
        """How many rows of evidence arrived since then, and when the first did."""
        query = self._query()
        source = query.spans(f"received_ns > {query.integer(after_ns)}", _IS_EVIDENCE)
        ((count, first_ns),) = query.rows(f"SELECT count(), min(received_ns) {source}")
        return count, first_ns

    def is_being_changed(self) -> bool:
        """The engine goes on with a deletion after a restart, or after its caller has given up waiting."""
        return self._stores.engine.is_altering("spans")

    def last_entry(self) -> int:
        last = select(cast(func.max(journal.c.sequence), BigInteger))
        with self._stores.records.reading() as connection:
            return connection.scalar(last.where(journal.c.project == self._scope.project)) or 0

    def entries_between(self, after: int, through: int) -> Iterator[Row]:
        while after < through:
            found = self.entries(journal.c.sequence > after, journal.c.sequence <= through, limit=BATCH)
            yield from found
            after = found[-1]["sequence"] if len(found) == BATCH else through

    def entries(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[dict[str, Any]]:
        numbers = [cast(journal.c[name], BigInteger) for name in ENTRY_FIELDS[:2]]
        chosen = select(*numbers, *(raw(journal.c[name]) for name in ENTRY_FIELDS[2:]))
        chosen = chosen.where(journal.c.project == self._scope.project, *conditions)
        with self._stores.records.reading() as connection:
            return [
                _entry(row) for row in connection.execute(chosen.order_by(journal.c.sequence).limit(limit))
            ]


def _entry(row: Sequence[Any]) -> dict[str, Any]:
    *texts, facts = (data.decode(errors="replace") for data in row[2:])
    try:
        facts = json.loads(facts)
    except (ValueError, RecursionError):
        facts = {"unreadable": facts}
    return dict(zip(ENTRY_FIELDS, (*row[:2], *texts, facts), strict=True))
