"""Evaluators as people write them down: on the command line, or in a JSON or TOML file."""

import json
from pathlib import Path
from typing import Any

from butfor.cli.exits import fail, wrong_usage
from butfor.cli.files import read_document


def given_specs(inline: str | None, path: Path | None) -> list[dict[str, Any]]:
    """One spec, a list of them, or such a list under `evaluators`."""
    if (inline is None) == (path is None):
        wrong_usage("Give either --spec or --file.")
    place = str(path or "--spec")
    try:
        found = read_document(path) if path else json.loads(inline or "")
    except (ValueError, RecursionError) as error:
        wrong_usage(f"--spec is not JSON: {error}.")
    if isinstance(found, dict):
        found = found.get("evaluators", [found])
    if not (found and isinstance(found, list) and all(isinstance(spec, dict) for spec in found)):
        fail(f'{place} must hold a spec, such as {{"type": "no_error"}}, or a list of them.')
    try:
        json.dumps(found, allow_nan=False)
    except (TypeError, ValueError):
        fail(f"{place} holds a date, a time or a number that JSON lacks. Put it in quotation marks.")
    return found
