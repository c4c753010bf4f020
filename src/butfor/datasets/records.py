"""Text as records: the rows of a table, or a series of JSON objects. Each comes with its line."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from butfor.contract.jsontext import MAX_DEPTH, decoded, parse_json
from butfor.datasets.columns import JSON_CELLS, Chosen, folded, parts_of
from butfor.datasets.errors import CaseFileError

Record = tuple[int, dict[str, Any]]
_Row = tuple[int, list[str]]

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED_FOR_A_HEADER = 30
_CHARACTERS_SEARCHED = 2**20
_LONGEST_CELL = 2**31 - 1
_WRAPPERS = ("cases", "examples", "items", "data", "rows")
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```)[^\r\n]*)*+")
_STARTS_AS_JSON = re.compile(r'\{|\[\s*(?:[\[{\]"]|//|$)')
_CODE_FENCE = re.compile(r"```\w*")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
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
    position, counted, line, array_line = 0, 0, 1, 0
    while (position := _past_filler(text, position)) < len(text):
        line, counted = line - 1 + line_at(text, position, counted), position
        if text[position] == ("]" if array_line else "["):
            position, array_line = position + 1, 0 if array_line else line
            continue
        value, position = _value_at(text, position, line)
        for record in _unwrapped(value):
            if not isinstance(record, dict):
                raise CaseFileError('a case must be a JSON object, such as {"input": "Hello"}.', line)
            yield line, record
    if array_line:
        raise CaseFileError("the array that opens here is never closed. Was the file cut short?", array_line)


def _unwrapped(value: Any) -> list[Any]:
    if isinstance(value, dict):
        for name in _WRAPPERS:
            if isinstance(inner := value.get(name), list) and "input" not in parts_of(list(value), {}):
                return inner if all(isinstance(one, dict) for one in inner) else [value]
    return [value]


def _rows(text: str, separator: str, header_line: int | None = None) -> Iterator[_Row]:
    """Those that hold anything, less the empty cells at their ends. Above the header, anything goes."""
    csv.field_size_limit(_LONGEST_CELL)
    lines = (found[0] for found in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if header_line is None or line < header_line:
                continue
            cause = "is never closed" if "end of data" in str(error) else "ends before its cell does"
            advice = 'Within a quoted cell, write " as "".'
            raise CaseFileError(f"a quotation that opens in this row {cause}. {advice}", line) from None
        cells = [unicodedata.normalize("NFC", cell.strip()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(row) == 1 and _CODE_FENCE.fullmatch(cells[0])):
            yield line, cells


def _header(text: str, chosen: Chosen) -> tuple[str, _Row]:
    """The row that names the most parts of a case, under the separator that the rows below it fit best."""
    candidates = []
    for separator in _SEPARATORS:
        rows = list(islice(_rows(text[:_CHARACTERS_SEARCHED], separator), _ROWS_SEARCHED_FOR_A_HEADER))
        for index, (line, cells) in enumerate(rows):
            parts = parts_of(cells, chosen)
            fitting = all(len(below) <= len(cells) for _, below in rows[index:])
            named = len(parts) if "input" in parts else 0
            rank = (named, fitting and (bool(named) or len(cells) > 1), len(cells), -line, len(rows))
            candidates.append((rank, separator, (line, cells)))
    if not candidates:
        return _SEPARATORS[0], (0, [])
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _cell_values(cells: dict[str, str]) -> dict[str, Any]:
    """A cell is text unless it holds an object or a list, so that 007 stays 007."""
    marked = cells.pop(JSON_CELLS, "").split()
    values = {name: decoded(cell) for name, cell in cells.items() if cell}
    for name in values:
        if name.lower() in marked:
            with suppress(ValueError):  # someone has typed over it
                values[name] = parse_json(cells[name].removeprefix("'"))
    return values


def table_records(text: str, chosen: Chosen) -> tuple[list[str], Iterator[Record]]:
    """The columns' names, and each row below them. An empty cell is left out."""
    separator, (header_line, cells) = _header(text, chosen)
    names = [cell or f"column {number}" for number, cell in enumerate(cells, 1)]
    names = [JSON_CELLS if folded(name) == folded(JSON_CELLS) else name for name in names]
    if len(set(names)) < len(names):
        twice = next(name for index, name in enumerate(names) if name in names[:index])
        raise CaseFileError(f"two columns are called “{twice}”. Rename one.", header_line)

    def records() -> Iterator[Record]:
        for line, row in _rows(text, separator, header_line):
            if line <= header_line or row == cells:
                continue
            if len(row) > len(names):
                cause = (
                    f"this row has {len(row)} cells, and the header on line {header_line} has {len(names)}."
                )
                raise CaseFileError(f"{cause} Put a cell that holds {separator!r} in quotation marks.", line)
            yield line, _cell_values(dict(zip(names, row, strict=False)))

    return [name for name in names if name != JSON_CELLS], records()
