"""The few shapes that all output is made of. Every string that enters them is made plain."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from butfor.cli.terminal import plain, plain_lines

Cell = RenderableType | None
_GAP = "  "
_NARROWEST = 4
_STATUS_STYLES = {"ok": "green", "error": "bold red", "paused": "yellow"}
_FINAL_STATE_STYLES = {"confirmed": "green", "pending": "yellow", "unverified": "yellow"}


def text(content: object, style: str = "") -> Text:
    return Text(plain(content), style)


def clipped(content: object, style: str = "", limit: int = 100) -> Text:
    line = text(content, style)
    line.truncate(limit, overflow="ellipsis")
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


def final_state(word: str) -> Text:
    return text(word, _FINAL_STATE_STYLES.get(word, "bold red"))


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
            grid.add_row(text(label), text(value) if isinstance(value, str) else value)
    return grid


def bullet(content: Text | str) -> Table:
    return labelled([("-", content)], gap=1)


class Listing:
    """A table with one line a row, several times quicker than Rich's on the 10,000 spans of a large run.

    A heading that starts with > aligns its column right, and one that starts with ~ lets it be cut short.
    """

    def __init__(self, headings: Sequence[str], rows: Iterable[Sequence[Text | str]]) -> None:
        self._marks = [heading[0] for heading in headings]
        self._rows = [[text(heading.lstrip(">~"), "dim") for heading in headings]]
        self._rows += ([cell if isinstance(cell, Text) else text(cell) for cell in row] for row in rows)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        widths = self._widths(options.max_width)
        for row in self._rows:
            for cell, mark, width in zip(row, self._marks, widths, strict=True):
                cell.truncate(width, overflow="ellipsis")
                padding = " " * (width - cell.cell_len)
                if mark == ">":
                    yield Segment(padding)
                yield from Segment.apply_style(cell.render(console), console.get_style(cell.style or "none"))
                yield Segment(_GAP if mark == ">" else padding + _GAP)
            yield Segment.line()

    def _widths(self, room: int) -> list[int]:
        widths = [max(cell.cell_len for cell in column) for column in zip(*self._rows, strict=True)]
        flexible = [column for column, mark in enumerate(self._marks) if mark == "~"]
        for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - room if flexible else 0):
            widest = max(flexible, key=widths.__getitem__)
            widths[widest] = max(widths[widest] - 1, _NARROWEST)
        return widths
