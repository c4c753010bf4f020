"""Printing in which recorded text stays text: never markup, never a terminal escape."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *_BIDI_OVERRIDES, *range(0xD800, 0xE000)]
_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE if chr(code) != "\n"}
_UNWRAPPED = 10_000


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def width(*, stderr: bool = False) -> int:
    """The terminal's. A pipe gets whole lines, unless COLUMNS asks otherwise."""
    screen = console(stderr=stderr)
    return screen.width if screen.is_terminal or "COLUMNS" in os.environ else _UNWRAPPED


def show(*blocks: "RenderableType", stderr: bool = False) -> None:
    screen = console(stderr=stderr)
    screen.width = width(stderr=stderr)
    with screen.capture() as captured:
        for block in blocks:
            # An address or a command is left for the terminal to wrap, so that it can be copied.
            screen.print(block, soft_wrap=getattr(block, "no_wrap", None) is True)
    stream = sys.stderr if stderr else sys.stdout
    stream.writelines(line.rstrip(" ") + "\n" for line in captured.get().splitlines())
    stream.flush()


def plain(text: object) -> str:
    """On one line, with every character that a terminal would obey spelled out."""
    return " ".join(str(text).split()).translate(_ESCAPES)


def plain_lines(text: str) -> str:
    """As `plain`, but keeping line breaks and indentation."""
    return text.replace("\r\n", "\n").expandtabs(4).translate(_ESCAPES)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    only_ascii = sys.stdout.encoding.lower() != "utf-8"
    typer.echo(json.dumps(value, ensure_ascii=only_ascii, indent=indent).translate(_ESCAPES))
