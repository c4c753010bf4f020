"""The objects of a JSON or JSON Lines file as records, each with its line."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from butfor.contract.jsontext import MAX_DEPTH, parse_json
from butfor.datasets.columns import parts_of
from butfor.datasets.errors import CaseFileError

Record = tuple[int, dict[str, Any]]

_WRAPPERS = ("cases", "examples", "items", "data", "rows", "item", "row", "body")
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```)[^\r\n]*)*+")
_STARTS_AS_JSON = re.compile(r'\{|\[\s*(?:[\[{\]"]|//|$)')
_LINE_END = re.compile(r"\r\n?|\n")
_scanner = json.JSONDecoder(strict=False)


def line_at(text: str, position: int, start: int = 0) -> int:
    return len(_LINE_END.findall(text, start, position)) + 1


def _past_filler(text: str, position: int) -> int:
    found = _BETWEEN_VALUES.match(text, position)
    return found.end() if found else position


def is_json(text: str) -> bool:
    return bool(_STARTS_AS_JSON.match(text, _past_filler(text, 0)))


def _value_at(text: str, position: int, line: int) -> tuple[Any, int]:
    try:
        _, end = _scanner.raw_decode(text, position)
        return parse_json(text[position:end]), end
    except json.JSONDecodeError as error:
        # A line that lacks its end is only noticed on a later one.
        noticed = line - 1 + line_at(text, error.pos, position)
        where = f"column {error.colno}" if noticed == line else f"noticed on line {noticed}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise CaseFileError(f"this is not valid JSON ({cause}, {where}).", line) from None
    except (ValueError, RecursionError) as error:
        cause = (
            f"it nests deeper than {MAX_DEPTH} levels" if isinstance(error, RecursionError) else str(error)
        )
        raise CaseFileError(f"this JSON cannot be read: {cause}.", line) from None


def json_records(text: str) -> Iterator[Record]:
    """One to a line, spread over several lines, or in an array."""
    position = start = _past_filler(text, 0)
    counted, line, array_line = 0, 1, 0
    while (position := _past_filler(text, position)) < len(text):
        line, counted = line - 1 + line_at(text, position, counted), position
        if text[position] == ("]" if array_line else "["):
            position, array_line = position + 1, 0 if array_line else line
            continue
        is_first = position == start
        value, position = _value_at(text, position, line)
        is_whole_file = is_first and _past_filler(text, position) == len(text)
        for record in chain(*map(_unwrapped, _by_rows(value, line) if is_whole_file else [value])):
            if not isinstance(record, dict):
                raise CaseFileError('a case must be a JSON object, such as {"input": "Hello"}.', line)
            yield line, record
    if array_line:
        raise CaseFileError("the array that opens here is never closed. Was the file cut short?", array_line)


def _unwrapped(value: Any) -> list[Any]:
    if (
        not isinstance(value, dict)
        or value.keys().isdisjoint(_WRAPPERS)
        or "input" in parts_of(list(value), {})
    ):
        return [value]
    for inner in map(value.get, _WRAPPERS):
        if isinstance(inner, dict):
            return _unwrapped({name: one for name, one in value.items() if one is not inner} | inner)
        if isinstance(inner, list) and all(isinstance(one, dict) for one in inner):
            return [record for one in inner for record in _unwrapped(one)]
    return [value]


def _by_rows(whole: Any, line: int) -> list[Any]:
    """A file that is one object may hold a table column by column, which is how pandas writes one."""
    if not isinstance(whole, dict):
        return [whole]
    columns = whole.values()
    first = next(iter(columns), None)
    rows = first.keys() if isinstance(first, dict) and "".join(first).isdecimal() else None
    if rows and all(isinstance(one, dict) and one.keys() == rows for one in columns):
        return [{name: column[row] for name, column in whole.items()} for row in rows]
    length = len(first) if isinstance(first, list) and first and not isinstance(first[0], dict) else 0
    if length > 1 and all(isinstance(one, list) and len(one) == length for one in columns):
        advice = "Write an object for each case. If this is one case, put [ and ] around it."
        raise CaseFileError(f"each field is a list of {length}, like a column. {advice}", line)
    return [whole]
