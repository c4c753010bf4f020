"""What remapping asks of the table `spans`, and keeps in the record store."""

from collections.abc import Collection
from dataclasses import asdict

from msgspec import convert
from sqlalchemy import Connection

from butfor.contract.integers import MAX_INT64
from butfor.server.ledger.documents import SEALED_COLUMNS, Row
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.remapping.model import RemapRow
from butfor.server.store import rows
from butfor.server.store.outlines import among
from butfor.server.store.passages import with_histories
from butfor.server.store.query import Query
from butfor.server.store.stores import Stores
from butfor.server.store.tables.remapping import remappings

_COLUMNS = (*SEALED_COLUMNS, "expired")
_FINGERPRINT = f"cityHash64({', '.join(_COLUMNS)})"


def write(connection: Connection, project: Scope, remap: RemapRow) -> bool:
    """False if another has taken its place."""
    this = remappings.update().filter_by(project=project.project, id=remap.id)
    return bool(connection.execute(this.values(asdict(remap))).rowcount)


class Stored:
    def __init__(self, stores: Stores, project: Scope) -> None:
        self._stores, self._project = stores, project

    def remaps(self) -> list[RemapRow]:
        """The real one first."""
        found = self._stores.records.rows(self._project, remappings)
        return [convert(row, RemapRow, from_attributes=True) for row in found]

    def _older(self, query: Query, version: int, after_ns: int, through_ns: int) -> str:
        return query.spans(
            f"mapping_version < {version:d} AND NOT {rows.IS_OBSERVATION}",
            f"received_ns > {query.integer(after_ns)} AND received_ns <= {query.integer(through_ns)}",
        )

    def count(self, version: int, after_ns: int) -> int:
        query = Query(self._stores.engine, self._project)
        found: int = query.rows(f"SELECT count() {self._older(query, version, after_ns, MAX_INT64)}")[0][0]
        return found

    def next_rows(self, remap: RemapRow, after_ns: int, limit: int) -> list[Row]:
        """Finding the batch's end first keeps the engine from reading the bodies of all later rows."""
        query = Query(self._stores.engine, self._project)
        source = self._older(query, remap.version, after_ns, remap.through_ns)
        first = f"SELECT received_ns {source} ORDER BY received_ns LIMIT {limit:d}"
        source = self._older(
            query, remap.version, after_ns, query.rows(f"SELECT max(received_ns) FROM ({first})")[0][0]
        )
        found = query.rows(f"SELECT {', '.join(_COLUMNS)}, {_FINGERPRINT} {source} ORDER BY received_ns")
        return [dict(zip((*_COLUMNS, "fingerprint"), row, strict=True)) for row in found]

    def with_history(self, row: Row) -> Row:
        (whole,) = with_histories(self._stores.engine, self._project, list(row), [list(row.values())])
        return dict(zip(row, whole, strict=True))

    def fingerprints(self, arrivals: Collection[int]) -> dict[int, int]:
        query = Query(self._stores.engine, self._project)
        found = query.rows(f"SELECT received_ns, {_FINGERPRINT} {query.spans(among(arrivals))}")
        return {row[0]: row[1] for row in found}

    def places(self, arrivals: Collection[int]) -> dict[int, SpanRef]:
        query = Query(self._stores.engine, self._project)
        sql = f"SELECT received_ns, trace_id, span_id {query.spans(among(arrivals))}"
        return {row[0]: SpanRef(row[1], row[2]) for row in query.rows(sql)} if arrivals else {}

    def first_starts(self, subjects: Collection[str]) -> dict[str, int]:
        """Or arrivals, where a sender's clock was ahead."""
        query = Query(self._stores.engine, self._project)
        source = query.spans(f"subject IN {query.texts(subjects)}")
        sql = f"SELECT subject, min(least(start_ns, received_ns)) {source} GROUP BY subject"
        return {row[0]: row[1] for row in query.rows(sql)}
