"""What `butfor` and its groups of commands do beyond Typer's."""

import os
import sys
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


class Root(_Listed):
    """Gives --project to every command that takes --url, and keeps status 1 for a failed check."""

    headings: ClassVar[dict[str, str]] = {}  # by command, in the order in which they are listed

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.commands = {name: self.commands[name] for name in self.headings}
        example = typer.Typer(add_completion=False)
        example.command()(_takes_a_project)
        [option] = typer.main.get_command(example).params
        waiting = list(self.commands.values())
        for command in waiting:
            waiting += command.commands.values() if isinstance(command, TyperGroup) else ()
            if any("--url" in parameter.opts for parameter in command.params):
                command.params.append(option)

    def heading_of(self, name: str) -> str:
        return self.headings[name]

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Abort:
            fail("Stopped, and nothing was changed.")
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_BROKEN_PIPE) from None
