"""A fallback is read on every call, so that a mistake in it shows before the day that it is needed."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from butfor.templates import Template, TemplateError
from butfor.templates.files import SUFFIXES, PromptFile

Fallback = str | Sequence[Mapping[str, Any]] | Mapping[str, Any] | Path | Template


def template_of(name: str, given: Fallback | None) -> Template | None:
    if given is None or isinstance(given, Template):
        return given
    try:
        return _from_file(given) if isinstance(given, Path) else _from_json(json.dumps(_fields(given)))
    except (OSError, TypeError, ValueError) as error:
        where = f" ({given})" if isinstance(given, Path) else ""
        raise TemplateError(f"The fallback of the prompt “{name}”{where}: {error}") from None


def _fields(given: str | Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    if not isinstance(given, str):
        return {"messages": given}
    if given.endswith(SUFFIXES):
        raise TemplateError("A string is sent as the prompt's text. Give a file as a `pathlib.Path`.")
    return {"text": given}


@lru_cache(maxsize=256)
def _from_json(content: str) -> Template:
    fields = json.loads(content)
    is_from_the_server = "digest" in fields
    return Template.from_json(fields) if is_from_the_server else PromptFile.from_fields(fields).template


@lru_cache(maxsize=256)
def _from_file(path: Path) -> Template:
    return PromptFile.parse(path.read_text(encoding="utf-8-sig")).template
