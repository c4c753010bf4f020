"""Evaluators as people write them down: on the command line, or in a JSON or TOML file."""

from pathlib import Path
from typing import Any

from butfor.cli.exits import fail, wrong_usage
from butfor.evaluators.fields import SpecError
from butfor.evaluators.loading import specs_in_file, specs_in_text
from butfor.evaluators.specs import MAX_SPECS


def given_specs(inline: str | None, path: Path | None) -> list[dict[str, Any]]:
    """Unchecked, since the server may know types that this process does not."""
    if (inline is None) == (path is None):
        wrong_usage("Give either --spec or --file.")
    try:
        found: list[Any] = specs_in_file(path, list) if path else specs_in_text(inline or "")
    except SpecError as error:
        if path:
            fail(str(error))
        wrong_usage(f"--spec: {error}")
    if len(found) > MAX_SPECS:  # reading stops there
        fail(f"{path or '--spec'} holds more than {MAX_SPECS} specs. Split it.")
    if not all(isinstance(spec, dict) for spec in found):
        fail(f'{path or "--spec"} must hold a spec, such as {{"type": "no_error"}}, or a list of them.')
    return found
