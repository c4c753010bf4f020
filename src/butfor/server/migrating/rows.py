"""Copies the engine's tables, in ranges of their sort keys.

An insert over several shards can land in part. So each is noted before it is sent, and after an
interruption the last one is ended and its range emptied.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from butfor.server.model.time import SECOND
from butfor.server.store.arrival_clock import Fence
from butfor.server.store.cluster.engine import ServerEngine
from butfor.server.store.embedded_engine import EmbeddedEngine
from butfor.server.store.engine import Engine

ROWS_AT_ONCE = 20_000
_BYTES_AT_ONCE = 2**25
_TO_BEGIN_NS = 5 * SECOND
_TABLES = """SELECT name, engine, sorting_key FROM system.tables
    WHERE database = currentDatabase() AND engine LIKE '%MergeTree' ORDER BY name"""
_COLUMNS = """SELECT name, type FROM system.columns
    WHERE database = currentDatabase() AND table = {table:String} AND default_kind IN ('', 'DEFAULT')
    ORDER BY position"""

Key = Sequence[str]  # the text of each of its values, in hex. Empty before the first row


@dataclass(frozen=True, slots=True)
class Insert:
    """The rows before it are copied, as are the tables before its table."""

    table: str
    after: Key
    fence: Fence


@dataclass(frozen=True, slots=True)
class EngineTable:
    name: str
    rows: str  # for a FROM: without those that newer ones have replaced
    types: dict[str, str]
    key: list[str]

    def after(self, key: Key) -> str:
        """Spelled out, since the primary index does not serve a comparison of tuples."""
        condition = "0"
        for name, value in reversed(list(zip(self.key, key, strict=False))):
            bound = f"CAST(unhex('{value}'), '{self.types[name]}')"
            condition = f"({name} > {bound} OR {name} = {bound} AND {condition})"
        return condition if key else "1"

    def count(self, engine: Engine, condition: str = "1") -> int:
        return int(engine.rows(f"SELECT count() FROM {self.rows} WHERE {condition}", {})[0][0])


def engine_tables(source: EmbeddedEngine) -> list[EngineTable]:
    found = []
    for name, engine, sorting_key in source.rows(_TABLES, {}):
        types = {row[0]: row[1] for row in source.rows(_COLUMNS, {"table": name})}
        key = list(takewhile(types.__contains__, sorting_key.split(", ")))
        found.append(EngineTable(name, name if engine == "MergeTree" else f"{name} FINAL", types, key))
    return found


def take_back(target: ServerEngine, tables: Sequence[EngineTable], last: Insert, *, of_all: bool) -> None:
    """Removes what the last insert has left or, `of_all`, every row."""
    target.end_inserts([last.fence.id], last.fence.begin_by_ns)
    target.await_alterations()
    for table in tables:
        doubtful = table.after(() if of_all else last.after)
        if (of_all or table.name == last.table) and table.count(target, doubtful):
            target.alter(table.name, [f"DELETE WHERE {doubtful}"], {})


def copy_rows(
    source: EmbeddedEngine,
    target: ServerEngine,
    table: EngineTable,
    after: Key,
    note: Callable[[Insert], None],
) -> Iterator[int]:
    """Yields the number of rows in each insert."""
    columns = ", ".join(f"`{name}`" for name in table.types)
    while True:
        last, condition, count = _next_range(source, table, after, columns)
        if count:
            rows = source.native(f"SELECT {columns} FROM {table.rows} WHERE {condition}")
            begin_by_ns = target.rows("SELECT toUnixTimestamp64Nano(now64(9))", {})[0][0] + _TO_BEGIN_NS
            note(Insert(table.name, after, fence := Fence(f"butfor-migration-{begin_by_ns}", begin_by_ns)))
            target.insert(table.name, list(table.types), rows, fence, data_format="Native")
            yield count
        if not (after := last):
            return


def _next_range(source: EmbeddedEngine, table: EngineTable, after: Key, columns: str) -> tuple[Key, str, int]:
    """Its last key, which is empty at the table's end; its condition; and its number of rows."""
    key, texts = ", ".join(table.key), ", ".join(f"hex(toString({name}))" for name in table.key)
    following, most = table.after(after), ROWS_AT_ONCE
    while True:
        ending = (
            f"SELECT {texts} FROM {table.name} WHERE {following} ORDER BY {key} LIMIT 1 OFFSET {most - 1}"
        )
        last = next(map(tuple, source.rows(ending, {})), ())
        condition = f"{following} AND NOT {table.after(last)}" if last else following
        measuring = f"SELECT count(), sum(byteSize({columns})) FROM {table.rows} WHERE {condition}"
        ((count, size),) = source.rows(measuring, {})
        if size <= _BYTES_AT_ONCE or most == 1:
            return last, condition, count
        most = max(1, min(most, count) * _BYTES_AT_ONCE // size * 3 // 4)
