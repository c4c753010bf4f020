"""A command's result on standard output: as JSON, or for a person."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from rich.console import RenderableType

Reply = TypeVar("Reply")


def show_reply(reply: Reply, view: Callable[[Reply], "RenderableType"], as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        show(view(reply))


def show_list(
    found: list[Reply],
    view: Callable[[list[Reply]], "RenderableType"],
    as_json: bool,
    if_none: str,
    limit: int | None = None,
) -> None:
    """With a limit, fetch one item more, which tells that there are more."""
    if found or as_json:
        show_reply(found[:limit], view, as_json)
    else:
        show(plain(if_none), stderr=True)
    if limit and len(found) > limit:
        show(f"More than {limit:,} match. --limit lists more.", stderr=True)


def say(reply: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        typer.echo(plain(sentence))


def warn(*warnings: str) -> None:
    for warning in warnings:
        typer.echo(plain(f"Warning: {warning}"), err=True)


def say_written(path: Path, as_json: bool) -> None:
    size = path.stat().st_size
    if as_json:
        print_json({"path": str(path), "bytes": size})
    else:
        show(plain(f"Wrote {path}, {size:,} bytes."), stderr=True)
