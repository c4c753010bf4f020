"""From what a driver or a plug-in gives to records that JSON can hold, within the limits."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from butfor.contract.jsontext import parse_json
from butfor.reconcilers.errors import SourceError
from butfor.reconcilers.work import MAX_RECORD_BYTES, MAX_RECORDS


class Found(NamedTuple):
    records: list[dict[str, Any]]
    truncated: bool


def _number(value: Decimal) -> int | float | str:
    """Text only where a number would lose digits."""
    if not value.is_finite() or abs(value.adjusted()) > 100:
        return str(value)
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else format(value, "f")


def _plain(value: Any) -> Any:
    match value:
        case Decimal():
            return _number(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case Enum():
            return value.value
        case Mapping():
            return dict(value)
        case Set():
            return sorted(value, key=str)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return str(value)


def plain(value: Any) -> Any:
    return parse_json(json.dumps(value, default=_plain))


def collect(rows: Iterable[Any]) -> Found:
    """Takes no more rows than it needs to know that there are too many."""
    records: list[dict[str, Any]] = []
    size = 0
    for row in rows:
        if not isinstance(record := plain(row), dict):
            raise SourceError(f"a record must be an object with fields, and this is a {type(row).__name__}")
        size += len(json.dumps(record, ensure_ascii=False).encode()) + 2
        if len(records) == MAX_RECORDS or size > MAX_RECORD_BYTES:
            return Found(records, truncated=True)
        records.append(record)
    return Found(records, truncated=False)
