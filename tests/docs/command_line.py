"""What the real command line makes of some arguments, short of carrying them out."""

from functools import cache

from typer import BadParameter
from typer.main import get_command

from butfor.cli import app


@cache
def root():
    return get_command(app)


def subcommands(command):
    return getattr(command, "commands", {})


def flags(command):
    return {"--help"} | {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}


def resolve(arguments):
    """The command that they name, and those that are left for it."""
    command, rest = root(), list(arguments)
    while rest and rest[0] in subcommands(command):
        command = subcommands(command)[rest.pop(0)]
    if command is not root() and rest and rest[0].startswith("-"):  # a group alone runs one of these
        command = subcommands(command).get("list") or subcommands(command).get("show") or command
    return command, rest


def parse(arguments):
    """Raises the command's own usage error."""
    command, rest = resolve(arguments)
    if subcommands(command):
        assert rest in ([], ["--help"], ["--version"]), f"`butfor {' '.join(arguments)}` is no command"
    elif "--help" not in rest:
        try:
            command.make_context("butfor", rest).close()
        except BadParameter as error:
            if not isinstance(error.__context__, FileNotFoundError):  # the page's files are not here
                raise
