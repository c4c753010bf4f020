"""Printing in which recorded text stays text: never markup, never a terminal escape."""

import json
from typing import Any

import typer
from rich.console import Console

_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *_BIDI_OVERRIDES, *range(0xD800, 0xE000)]
_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE if chr(code) != "\n"}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: object) -> str:
    """On one line, with every character that a terminal would obey spelled out."""
    return " ".join(str(text).split()).translate(_ESCAPES)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False, indent=indent).translate(_ESCAPES))
