"""CSV in which no cell becomes a formula."""

import csv
import io
from collections.abc import Iterable

Cell = str | float | None

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def _guarded(text: str) -> str:
    return f"'{text}" if text.lstrip().lstrip('"').startswith(_STARTS_A_FORMULA) else text


def _as_text(cell: Cell) -> str:
    """A spreadsheet would run a cell that starts like a formula, even inside quotation marks.

    One that splits at semicolons or tabs does not heed our quotation marks, and starts cells within ours.
    """
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    cell = f"'{cell}" if cell.startswith(("\t", "\r", "\n")) else _guarded(cell)
    for separator in ";\t\r\n":
        if separator in cell:
            cell = separator.join(map(_guarded, cell.split(separator)))
    return cell


def csv_lines(rows: Iterable[Iterable[Cell]]) -> bytes:
    lines = io.StringIO()
    csv.writer(lines, quoting=csv.QUOTE_ALL).writerows(map(_as_text, row) for row in rows)
    return lines.getvalue().encode()


def csv_heading(columns: Iterable[str]) -> bytes:
    return "\N{BYTE ORDER MARK}".encode() + csv_lines([columns])  # without it, Excel does not read UTF-8
