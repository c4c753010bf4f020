"""Evaluators as people write them down: on the command line, or in a JSON or TOML file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from butfor.cli.options import fail

_MAX_FILE_BYTES = 2**20


def _parsed(inline: str | None, path: Path | None) -> Any:
    if path is None:
        return json.loads(inline or "")
    with path.open("rb") as file:
        if len(data := file.read(_MAX_FILE_BYTES + 1)) > _MAX_FILE_BYTES:
            fail(f"{path} is over {_MAX_FILE_BYTES >> 20} MiB.")
    return tomllib.loads(data.decode("utf-8-sig")) if path.suffix.lower() == ".toml" else json.loads(data)


def given_specs(inline: str | None, path: Path | None) -> list[dict[str, Any]]:
    """One spec, a list of them, or such a list under `evaluators`."""
    if (inline is None) == (path is None):
        fail("Give either --spec or --file.")
    place = str(path or "--spec")
    try:
        found = _parsed(inline, path)
    except OSError as error:
        fail(f"Cannot read {place}: {error.strerror}.")
    except UnicodeDecodeError:
        fail(f"{place} is not UTF-8. Save it as that.")
    except (ValueError, RecursionError) as error:
        fail(f"{place} is not {'TOML' if isinstance(error, tomllib.TOMLDecodeError) else 'JSON'}: {error}.")
    if isinstance(found, dict):
        found = found.get("evaluators", [found])
    if not (found and isinstance(found, list) and all(isinstance(spec, dict) for spec in found)):
        fail(f'{place} must hold a spec, such as {{"type": "no_error"}}, or a list of them.')
    try:
        json.dumps(found, allow_nan=False)
    except (TypeError, ValueError):
        fail(f"{place} holds a date, a time or a number that JSON lacks. Put it in quotation marks.")
    return found
