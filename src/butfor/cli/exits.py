"""How a command ends."""

import sys
from enum import IntEnum
from typing import NoReturn

import typer

from butfor.cli.terminal import plain


class Status(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    WRONG_USAGE = 2
    ERROR = 3
    UNDECIDED = 4


def fail(message: str, *details: str, status: Status = Status.ERROR) -> NoReturn:
    """Print the message, and each line of the details as it is, to standard error."""
    typer.echo(typer.style("Error: ", fg="red", bold=True) + plain(message), err=True)
    for line in details:
        typer.echo(line, err=True)
    raise typer.Exit(status)


def wrong_usage(message: str) -> NoReturn:
    """For a mistake that the command line alone shows."""
    fail(message, status=Status.WRONG_USAGE)


def check_failed(message: str, *details: str) -> NoReturn:
    fail(message, *details, status=Status.CHECK_FAILED)


def end_check(*, failed: bool, undecided: bool = False) -> NoReturn:
    raise typer.Exit(Status.CHECK_FAILED if failed else Status.UNDECIDED if undecided else Status.DONE)


def confirm(question: str) -> None:
    """Returns only if a person says yes."""
    if not sys.stdin.isatty():
        wrong_usage(f"There is no terminal on which to ask “{question}” Add --yes.")
    typer.confirm(plain(question), abort=True, err=True)
