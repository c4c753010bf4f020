"""The rows of a CSV file as records, each with its line."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from butfor.contract.jsontext import decoded, parse_json
from butfor.contract.normal_forms import normalized
from butfor.datasets.columns import JSON_CELLS, Chosen, folded, parts_of
from butfor.datasets.errors import CaseFileError
from butfor.datasets.records import Record

_Row = tuple[int, list[str]]

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED_FOR_A_HEADER = 30
_CHARACTERS_SEARCHED = 2**20
_LONGEST_CELL = 2**31 - 1
_LONGEST_PYTHON_VALUE = 2**20
_STARTS_AS_PYTHON = ("{'", "[{'")
_CODE_FENCE = re.compile(r"```\w*")
_MARKDOWN_RULE = re.compile(r"[-:|]*---[-:|]*")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")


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
        cells = [normalized("NFC", cell.strip()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        is_fence = len(row) == 1 and _CODE_FENCE.fullmatch(row[0].strip())
        if cells and not (is_fence or (separator == "|" and _MARKDOWN_RULE.fullmatch("|".join(cells)))):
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
            candidates.append((rank, separator, rows[: index + 1]))
    if not candidates:
        return _SEPARATORS[0], (0, [])
    (named, *_), separator, (*above, (line, cells)) = max(candidates, key=lambda candidate: candidate[0])
    if named and "input" not in chosen.values() and (earlier := _other_header(above, line, len(cells))):
        advice = "Remove the rows above the header, or name the input's column, as with --column input=NAME."
        raise CaseFileError(
            f"this row or line {line} may be the header. {advice}",
            earlier[0],
            dict.fromkeys(earlier[1] + cells),
        )
    if named and cells[-1][-1] in _SEPARATORS:
        advice = "A spreadsheet has read it with the wrong one. Import the file as it was before."
        raise CaseFileError(
            f"the file has two separators, {separator!r} and {cells[-1][-1]!r}. {advice}", line
        )
    return separator, (line, cells)


def _other_header(above: list[_Row], header_line: int, width: int) -> _Row | None:
    """Where the rows above look less like a title than like a table, whose cases would be lost."""
    for index, (line, cells) in enumerate(above):
        rest = [len(row) for _, row in above[index:]]
        is_unbroken = len(rest) > 1 and line + len(rest) == header_line
        if "input" in parts_of(cells, {}) and (len(cells) >= width or is_unbroken):
            return line, cells
        if is_unbroken and min(rest) >= width > 1:
            return line, cells
    return None


def cell_value(cell: str) -> Any:
    """Text, so that 007 stays 007, unless it holds an object or a list, as JSON or as pandas writes it."""
    if cell.startswith(_STARTS_AS_PYTHON) and len(cell) <= _LONGEST_PYTHON_VALUE:
        with suppress(ValueError, TypeError, SyntaxError, OverflowError, MemoryError, RecursionError):
            return parse_json(json.dumps(ast.literal_eval(cell)))
    return decoded(cell)


def _cell_values(cells: dict[str, str], is_our_export: bool) -> dict[str, Any]:
    if not is_our_export and cells.get("id", "").startswith('"'):
        with suppress(ValueError):  # some releases of Langfuse write every cell as JSON, even a text
            return {name: value for name, cell in cells.items() if (value := parse_json(cell or '""')) != ""}
    marked = cells.pop(JSON_CELLS, "").split()
    values = {name: cell_value(cell) for name, cell in cells.items() if cell}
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
    if twice := next((name for name, count in Counter(names).items() if count > 1), None):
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
            yield line, _cell_values(dict(zip(names, row, strict=False)), JSON_CELLS in names)

    return [name for name in names if name != JSON_CELLS], records()
