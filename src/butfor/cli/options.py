"""What commands share: the server's address, the project, and one way to fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, NoReturn

import typer
from typer.core import TyperGroup

from butfor.files import whole_file

if TYPE_CHECKING:
    from butfor.client import Client

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="The server's address. Default: BUTFOR_URL, or else http://127.0.0.1:4318.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the server's reply as JSON.")]

_SERVER_MODULES = ("chdb", "clickhouse_connect", "fastapi", "uvicorn")
_project: ContextVar[str | None] = ContextVar("project", default=None)


def _choose_project(context: typer.Context, project: str | None) -> None:
    if project is not None:
        chosen = _project.set(project)
        context.call_on_close(lambda: _project.reset(chosen))


def _takes_a_project(
    project: Annotated[
        str | None,
        typer.Option(
            "--project",
            metavar="ID",
            callback=_choose_project,
            expose_value=False,
            help="The project, for the server's admin key. Default: BUTFOR_PROJECT, or else the key's own.",
        ),
    ] = None,
) -> None:
    pass


class Commands(TyperGroup):
    """Gives --project to every command that takes --url. `connect` heeds it."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        example = typer.Typer(add_completion=False)
        example.command()(_takes_a_project)
        [option] = typer.main.get_command(example).params
        waiting = list(self.commands.values())
        for command in waiting:
            waiting += command.commands.values() if isinstance(command, TyperGroup) else ()
            taken = {flag for parameter in command.params for flag in parameter.opts}
            if "--url" in taken and "--project" not in taken:
                command.params.append(option)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The file appears, or changes, only once it is whole."""
    try:
        with whole_file(path) as file:
            yield file
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")


def how_to_install(missing: str, extra: str) -> list[str]:
    ways = {
        f'".[{extra}]"': "in a clone",
        f'"PATH/TO/WHEEL.whl[{extra}]"': "from a wheel",
        f'"butfor[{extra}] @ git+URL"': "from a git URL",
    }
    advice = f"{missing} is not installed. Add the `{extra}` extra, from where you got Butfor:"
    return [advice, "", *(f"  pip install {what:<34}{where}" for what, where in ways.items())]


def fail(message: str, *details: str) -> NoReturn:
    """Print the message, and each line of the details as it is, to standard error. Exit with status 1."""
    from butfor.cli.terminal import plain

    typer.echo(typer.style("Error: ", fg="red", bold=True) + plain(message), err=True)
    for line in details:
        typer.echo(line, err=True)
    raise typer.Exit(1)


@contextmanager
def connect(url: str | None) -> Iterator["Client"]:
    """A client whose errors end the command with their message."""
    from butfor.client import ButforError, Client

    try:
        with Client(url, project=_project.get()) as client:
            yield client
    except ButforError as error:
        fail(str(error))


def require_server() -> None:
    if not all(find_spec(module) for module in _SERVER_MODULES):
        fail(*how_to_install("The server", "server"))


def group_url(context: typer.Context) -> str | None:
    """A --url that stands before the subcommand, as in `butfor prices --url URL set ...`."""
    parent = context.parent
    while parent and not parent.params.get("url"):
        parent = parent.parent
    return parent.params["url"] if parent else None
