"""The tree of commands, as the snapshot, the reference and the tests of conventions read it."""

from functools import cache

from typer.main import get_command

from butfor.cli import app


@cache
def every_command():
    """Groups too, by their full names, in the order of the help."""

    def walk(name, command):
        yield name, command
        for own, below in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {own}", below)

    return dict(walk("butfor", get_command(app)))


def is_group(command):
    return hasattr(command, "commands")


def arguments_of(command):
    return [parameter for parameter in command.params if parameter.param_type_name == "argument"]


def options_of(command):
    """By their long names."""
    return {max(one.opts, key=len): one for one in command.params if one.param_type_name == "option"}


def choices_of(parameter):
    return [str(choice) for choice in parameter.type_descriptor.choices or ()]


def repeats(parameter):
    return parameter.multiple or parameter.nargs == -1


def default_of(parameter):
    """As it would be typed, or None."""
    if parameter.default is True:
        return parameter.opts[0]
    if parameter.default is None or parameter.default is False or parameter.default == "":
        return None
    return str(parameter.default)
