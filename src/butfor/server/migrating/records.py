"""Copies the records in the order of their keys, so that the last row copied says where to go on."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import JSON, LargeBinary, Row, String, Table, TableClause, column, func, select, table, tuple_

from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.records import Records
from butfor.server.store.sealed import SealedBytes
from butfor.server.store.tables import metadata, projects
from butfor.server.store.upserts import insert

_ROWS_AT_ONCE = 2000
_BYTES_AT_ONCE = 2**24


def count_records(records: Records) -> dict[str, int]:
    with records.reading() as connection:
        return {
            name: connection.execute(select(func.count()).select_from(one)).scalar_one()
            for name, one in sorted(metadata.tables.items())
        }


def clear_records(records: Records) -> None:
    with records.writing() as connection:
        for one in reversed(metadata.sorted_tables):
            connection.execute(one.delete())


def copy_records(source: Records, target: Records) -> Iterator[int]:
    """Yields the number of rows in each transaction."""
    _copy_projects(source, target)
    for one in metadata.sorted_tables:
        try:
            yield from _copy(source, target, one)
        except StoreUnavailableError as error:
            raise StoreUnavailableError(f"The table {one.name} could not be copied. {error}") from error


def _copy_projects(source: Records, target: Records) -> None:
    """The target has a default project of its own from the start."""
    adding = insert(projects)
    replacing = adding.on_conflict_do_update(projects.primary_key, set_=adding.excluded)
    with source.reading() as reading, target.writing() as writing:
        writing.execute(replacing, [row._asdict() for row in reading.execute(select(projects))])


def _as_stored(one: Table) -> TableClause:
    """Nothing is decrypted or parsed on the way."""

    def plain(kind: Any) -> Any:
        return LargeBinary if isinstance(kind, SealedBytes) else String if isinstance(kind, JSON) else kind

    return table(one.name, *(column(own.name, plain(own.type)) for own in one.columns))


def _copy(source: Records, target: Records, one: Table) -> Iterator[int]:
    stored = _as_stored(one)
    key = [stored.c[own.name] for own in one.primary_key]
    rest = select(stored).order_by(*key)
    with target.reading() as connection:
        if last := connection.execute(select(*key).order_by(*(part.desc() for part in key)).limit(1)).first():
            rest = rest.where(tuple_(*key) > tuple(last))
    with source.reading() as reading:
        for batch in _batches(reading.execute(rest)):
            with target.writing() as writing:
                writing.execute(stored.insert(), batch)
            yield len(batch)


def _batches(rows: Iterable[Row[Any]]) -> Iterator[list[dict[str, Any]]]:
    batch, size = list[dict[str, Any]](), 0
    for row in rows:
        batch.append(row._asdict())
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(batch) == _ROWS_AT_ONCE or size > _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
