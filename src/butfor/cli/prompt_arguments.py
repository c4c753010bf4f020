"""How the commands name a prompt and fill it in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor.cli.exits import fail, wrong_usage

if TYPE_CHECKING:
    from butfor.prompts.folder import Local


Variables = Annotated[
    list[str] | None, typer.Option("--var", metavar="NAME=TEXT", help="A variable's value. Repeatable.")
]
Values = Annotated[
    Path | None,
    typer.Option("--values", metavar="FILE", help="Values as a JSON object; a history is a list in it."),
]


def name_and_version(reference: str) -> tuple[str, str]:
    name, at, version = reference.partition("@")
    if at and not version:  # as from an unset variable of the shell's
        wrong_usage(f"A version or a label must follow the @, as in {name}@3.")
    return name, version or "latest"


def named_file(argument: str) -> "Local | None":
    """The file that the argument names, if it names a file and not a prompt."""
    from butfor.prompts.folder import is_prompt_file, read_local
    from butfor.templates import TemplateError

    try:
        return read_local(Path(argument)) if is_prompt_file(Path(argument)) else None
    except TemplateError as error:
        fail(f"{argument}: {error}")


def given_values(variables: list[str], path: Path | None) -> dict[str, Any]:
    from butfor.contract.jsontext import parse_json
    from butfor.files import read_json

    try:
        values = read_json(path, parse=parse_json) if path else {}
    except ValueError as error:
        fail(f"{path}: {error}")
    if not isinstance(values, dict):
        fail(f'{path} must hold one object, such as {{"question": "Where is my order?"}}.')
    if odd := [pair for pair in variables if "=" not in pair]:
        wrong_usage(f"--var takes NAME=TEXT, and “{odd[0]}” has no “=”.")
    return values | dict(pair.split("=", 1) for pair in variables)
