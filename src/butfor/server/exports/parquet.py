"""A table as Parquet. Import this only when it is wanted: pyarrow takes time and memory."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow
from pyarrow.parquet import ParquetWriter

from butfor.server.exports.table import ColumnType, Row, Table, json_text

_ROW_GROUP_BYTES = 8 * 2**20

_TYPES: dict[ColumnType, Any] = {
    "text": pyarrow.string(),
    "integer": pyarrow.int64(),
    "number": pyarrow.float64(),
    "flag": pyarrow.bool_(),
    "time": pyarrow.timestamp("us", "UTC"),
    "texts": pyarrow.list_(pyarrow.string()),
    "text_map": pyarrow.map_(pyarrow.string(), pyarrow.string()),
    "number_map": pyarrow.map_(pyarrow.string(), pyarrow.float64()),
    "json": pyarrow.string(),
}


def _taken_from(written: io.BytesIO) -> bytes:
    """The writer counts its offsets itself."""
    piece = written.getvalue()
    written.seek(0)
    written.truncate()
    return piece


def _in_columns(table: Table, schema: Any, rows: list[Row]) -> Any:
    columns = [
        list(map(json_text, values)) if kind == "json" else values
        for kind, values in zip(table.columns.values(), zip(*rows, strict=True), strict=True)
    ]
    return pyarrow.table(columns, schema=schema)


def parquet(table: Table) -> Iterator[bytes]:
    schema = pyarrow.schema((name, _TYPES[kind]) for name, kind in table.columns.items())
    written, group, group_bytes = io.BytesIO(), [], 0
    with ParquetWriter(written, schema, compression="zstd") as writer:
        for rows in table.batches:
            if rows:
                group.append(_in_columns(table, schema, rows))
                group_bytes += group[-1].nbytes
            if group_bytes >= _ROW_GROUP_BYTES:
                writer.write_table(pyarrow.concat_tables(group))
                group, group_bytes = [], 0
            yield _taken_from(written)
        if group:
            writer.write_table(pyarrow.concat_tables(group))
    yield _taken_from(written)
