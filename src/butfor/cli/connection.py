"""The client that a command asks, and how its errors end the command."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NoReturn

import typer

from butfor.cli.exits import fail
from butfor.cli.terminal import plain_lines

if TYPE_CHECKING:
    from butfor.client import Client, FilterError

chosen_project: ContextVar[str | None] = ContextVar("project", default=None)


def choose_project(context: typer.Context, project: str | None) -> None:
    if project is not None:
        chosen = chosen_project.set(project)
        context.call_on_close(lambda: chosen_project.reset(chosen))


@contextmanager
def connect(url: str | None, condition: str | None = None) -> Iterator["Client"]:
    """`condition` is the filter that the command sends, so that a mistake in it can be pointed at."""
    from butfor.client import ButforError, Client, FilterError

    try:
        with Client(url, project=chosen_project.get()) as client:
            yield client
    except ButforError as error:
        if condition and isinstance(error, FilterError):
            _point_at(error, condition)
        fail(str(error))


def _point_at(error: "FilterError", condition: str) -> NoReturn:
    from rich.cells import cell_len

    def shown(part: str) -> str:
        return plain_lines(part.replace("\n", " ").replace("\t", " "))

    before, mistake = condition[: error.position], condition[error.position : error.position + error.length]
    marker = " " * cell_len(shown(before)) + "^" * max(cell_len(shown(mistake)), 1)
    fail(str(error), "", f"  {shown(condition)}", f"  {typer.style(marker, fg='red', bold=True)}")
