"""What an export is before it has a format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import json

ColumnType = Literal["text", "integer", "number", "flag", "time", "texts", "text_map", "number_map", "json"]
Row = Sequence[Any]


@dataclass(frozen=True, slots=True)
class Table:
    """Any value may be None. Making a batch is a short piece of work."""

    columns: dict[str, ColumnType]
    batches: Iterator[list[Row]]


def json_text(value: Any) -> str | None:
    return None if value is None else json.encode(value).decode()
