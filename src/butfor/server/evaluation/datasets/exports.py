"""A dataset as CSV or JSON Lines, either of which is imported again as the very same cases."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from butfor.datasets.case import Case
from butfor.datasets.columns import JSON_CELLS
from butfor.datasets.tables import cell_value
from butfor.server.spreadsheet import csv_heading, csv_lines

_COLUMNS = ("id", "input", "expected", "criteria", "metadata", "source_trace_id", "recording")
# Where `csv_lines` would put an apostrophe, so that no spreadsheet runs what follows.
_LIKE_A_FORMULA = re.compile(r'(?:^|[;\t\r\n])[^\S\t\r\n]*+"*+[-=+@＝＋－＠]')
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f]")


def as_json_lines(pages: Iterable[list[Case]]) -> Iterator[bytes]:
    for page in pages:
        yield "".join(case.to_line() for case in page).encode()


def as_csv(pages: Iterable[list[Case]]) -> Iterator[bytes]:
    yield csv_heading((*_COLUMNS, JSON_CELLS))
    for page in pages:
        yield csv_lines(map(_row, page))


def _survives_as_text(text: str) -> bool:
    is_tidy = text == text.strip() and unicodedata.is_normalized("NFC", text) and not _CONTROLS.search(text)
    return bool(text) and is_tidy and not _LIKE_A_FORMULA.search(text) and cell_value(text) is text


def _json_cell(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    text = text if unicodedata.is_normalized("NFC", text) else json.dumps(value)
    return text.replace(";", "\\u003b") if _LIKE_A_FORMULA.search(text, 1) else text


def _row(case: Case) -> list[str]:
    parts, cells, marked = case.to_json(), [], []
    for name in _COLUMNS:
        value = parts[name]
        if name != "input" and (value is None or (name != "expected" and not value)):
            cells.append("")
        elif isinstance(value, str) and _survives_as_text(value):
            cells.append(value)
        else:
            cells.append(_json_cell(value))
            marked += [] if isinstance(value, dict | list) else [name]
    return [*cells, " ".join(marked)]
