"""A table as the pieces of a file. There is a piece for each batch, though it may be empty."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, Literal

from msgspec import json

from butfor.server.exports.table import ColumnType, Table, json_text
from butfor.server.spreadsheet import Cell, csv_heading, csv_lines

TableFormat = Literal["csv", "jsonl", "parquet"]


def _time_text(when: datetime) -> str:
    return when.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _as_it_is(value: Cell) -> Cell:
    return value


_AS_CELL: dict[ColumnType, Callable[[Any], Cell]] = {
    "text": _as_it_is,
    "integer": _as_it_is,
    "number": _as_it_is,
    "time": _time_text,
}


def _csv(table: Table) -> Iterator[bytes]:
    as_cells = [_AS_CELL.get(kind, json_text) for kind in table.columns.values()]
    heading = csv_heading(table.columns)
    for batch in table.batches:
        yield heading + csv_lines(
            [None if value is None else as_cell(value) for as_cell, value in zip(as_cells, row, strict=True)]
            for row in batch
        )
        heading = b""
    yield heading


def _json_lines(table: Table) -> Iterator[bytes]:
    encoder = json.Encoder()
    times = [name for name, kind in table.columns.items() if kind == "time"]
    for batch in table.batches:
        records = [dict(zip(table.columns, row, strict=True)) for row in batch]
        for record in records:
            record.update({name: _time_text(record[name]) for name in times if record[name]})
        yield encoder.encode_lines(records)


def pieces(table: Table, format: TableFormat) -> Iterator[bytes]:
    if format == "parquet":
        from butfor.server.exports.parquet import parquet

        yield from parquet(table)
    else:
        yield from (_csv if format == "csv" else _json_lines)(table)
