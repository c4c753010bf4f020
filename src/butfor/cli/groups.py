"""What `butfor` and its groups of commands do beyond Typer's."""

import os
import sys
from collections import UserDict
from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import Annotated, Any, ClassVar

import typer
from typer.core import TyperGroup

from butfor.cli.connection import choose_project
from butfor.cli.exits import fail

_BROKEN_PIPE = 141  # what a shell reports of a program that SIGPIPE has ended


class _Listed(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Under their headings, each with the whole of its first sentence."""
        width = max(map(len, self.commands))
        for heading, commands in groupby(self.commands.items(), lambda one: self.heading_of(one[0])):
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), one.get_short_help_str(999)) for name, one in commands]
                )

    def heading_of(self, name: str) -> str:
        return "Commands"


class Group(_Listed):
    """Without the name of a command, it runs `list`, or else `show`."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.default = next((name for name in ("list", "show") if name in self.commands), None)
        self.no_args_is_help = not self.default
        self.epilog = self.default and f"Without a command, it runs `{self.default}`."

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = 0
        while at < len(args) and args[at].partition("=")[0] in ("--url", "--project"):
            at += 1 if "=" in args[at] else 2
        first = args[at] if at < len(args) else "--"
        if first in self.commands:  # those two may stand before the command's name
            args = [first, *args[:at], *args[at + 1 :]]
        elif self.default and first.startswith("-") and first not in ctx.help_option_names:
            args = [self.default, *args]
        return super().parse_args(ctx, args)


def group(help: str) -> typer.Typer:
    return typer.Typer(cls=Group, help=help)


def _takes_a_project(
    project: Annotated[
        str | None,
        typer.Option(
            "--project",
            metavar="ID",
            callback=choose_project,
            expose_value=False,
            help="The project, for the server's admin key. Default: BUTFOR_PROJECT, or else the key's own.",
        ),
    ] = None,
) -> None:
    pass


Declared = typer.Typer | Callable[..., None]


@cache
def _project_option() -> Any:
    example = typer.Typer(add_completion=False)
    example.command()(_takes_a_project)
    return typer.main.get_command(example).params[0]


@cache
def _built(name: str, declared: Declared) -> Any:
    """Whatever takes --url also gets --project."""
    holder = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
    if isinstance(declared, typer.Typer):
        holder.add_typer(declared, name=name)
    else:
        holder.command(name)(declared)
    waiting = [built := typer.main.get_group(holder).commands[name]]
    for command in waiting:
        waiting += command.commands.values() if isinstance(command, TyperGroup) else ()
        if any("--url" in parameter.opts for parameter in command.params):
            command.params.append(_project_option())
    return built


class _BuiltWhenAsked(UserDict[str, Any]):
    """Building every command takes a tenth of a second, and a call needs one."""

    def __getitem__(self, name: str) -> Any:
        return _built(name, self.data[name])


class Root(_Listed):
    """Builds only the command that is called, and keeps status 1 for a failed check."""

    by_heading: ClassVar[dict[str, dict[str, Declared]]]

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.commands = _BuiltWhenAsked(one for some in self.by_heading.values() for one in some.items())

    def heading_of(self, name: str) -> str:
        return next(heading for heading, commands in self.by_heading.items() if name in commands)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Abort:
            fail("Stopped, and nothing was changed.")
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_BROKEN_PIPE) from None
