"""The few shapes that all output is made of. Every string that enters them is made plain."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from butfor.cli.terminal import plain, plain_lines

Cell = RenderableType | None
_STATUS_STYLES = {"ok": "green", "error": "bold red", "paused": "yellow"}


def text(content: object, style: str = "") -> Text:
    return Text(plain(content), style)


def clipped(content: object, style: str = "", limit: int = 100) -> Text:
    """One line, which gives way when a table is short of room."""
    line = Text(plain(content), style, no_wrap=True, overflow="ellipsis")
    line.truncate(limit)
    return line


def copyable(content: str, style: str = "cyan") -> Text:
    return Text(plain_lines(content), style, no_wrap=True)


def body(value: Any) -> Text:
    """A payload, whole."""
    return Text(
        plain_lines(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2))
    )


def literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def status(word: str) -> Text:
    return text(word, _STATUS_STYLES.get(word, ""))


def joined(*parts: Text | str | None, separator: str = " · ") -> Text:
    return Text(separator).join(part if isinstance(part, Text) else text(part) for part in parts if part)


def section(title: str, *blocks: RenderableType) -> Group:
    """Nothing at all when there are no blocks."""
    if not blocks:
        return Group()
    return Group("", text(title, "bold"), *(indented(block) for block in blocks))


def indented(block: RenderableType) -> Padding:
    return Padding(block, (0, 0, 0, 2), expand=False)


def labelled(rows: Iterable[tuple[str, Cell]], *, style: str = "dim", gap: int = 2) -> Table:
    """Labels with their values, which wrap beside them. A row without a value is left out."""
    grid = Table.grid(Column(style=style, overflow="fold"), Column(overflow="fold"), padding=(0, gap, 0, 0))
    for label, value in rows:
        if value:
            grid.add_row(text(label), _cell(value))
    return grid


def bullet(content: Text | str) -> Table:
    return labelled([("-", content)], gap=1)


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    """A heading that starts with > aligns its column right, and one that starts with ~ lets it shrink."""
    columns = (
        Column(name.lstrip(">~"), justify="right" if name[0] == ">" else "left", no_wrap=name[0] != "~")
        for name in headings
    )
    listing = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        listing.add_row(*map(_cell, row))
    return listing


def _cell(value: Cell) -> Cell:
    return text(value) if isinstance(value, str) else value
