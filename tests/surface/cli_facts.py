"""What a script that calls `butfor` may rely on."""

from butfor.cli.exits import Status
from surface.commands import arguments_of, choices_of, default_of, every_command, options_of, repeats
from surface.snapshots import demand


def facts():
    yield from (f"exit status {status.value} is {status.name}" for status in Status)
    for name, command in every_command().items():
        yield name
        if default := getattr(command, "default", None):
            yield f"{name} alone runs {default}"
        for place, argument in enumerate(arguments_of(command), 1):
            yield from _of_parameter(name, f"argument {place}", argument)
        for flag, option in options_of(command).items():
            yield from _of_parameter(name, flag, option)
            yield from (f"{name} {other}" for other in option.opts + option.secondary_opts)


def _of_parameter(command, name, parameter):
    yield (it := f"{command} {name}")
    choices = choices_of(parameter)
    yield from (f"{it} takes {choice}" for choice in choices)
    if not choices:
        yield f"{it} is of type {parameter.bare_type().removeprefix('list[').removesuffix(']')}"
    if repeats(parameter):
        yield f"{it} repeats"
    if parameter.envvar:
        yield f"{it} falls back on {parameter.envvar}"
    if (default := default_of(parameter)) is not None:
        yield f"{it} defaults to {default}"
    if parameter.required:
        yield demand(command, name)
