"""The fields of a spec: what each may hold, for validation and for forms."""

import math
from collections.abc import Callable, Collection
from dataclasses import MISSING, dataclass, field
from difflib import get_close_matches
from typing import Any, Literal

from butfor.errors import ButforError
from butfor.evaluators.values import compiled, listed, segments, shown

MAX_TEXT_CHARACTERS = 2_000

FieldKind = Literal["text", "texts", "pattern", "path", "number", "integer", "boolean", "choice", "json"]

UNSET: Any = object()  # for a field to which null means something


class SpecError(ButforError, ValueError):
    """The message is for the person who wrote the spec."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True, slots=True)
class SpecField:
    """One field of a type of spec."""

    name: str
    kind: FieldKind
    help: str
    required: bool
    default: Any
    choices: list[str]


def spec_field(kind: FieldKind, help: str, default: Any = MISSING, choices: Collection[str] = ()) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help, "choices": list(choices)})


def nearest(name: object, known: Collection[str], plural: str) -> str:
    """A sentence that helps someone who gave a name that is not known."""
    if close := get_close_matches(str(name)[:100].lower(), known, 1):
        return f"Did you mean “{close[0]}”?"
    return f"The {plural} are {listed(list(known), most=len(known))}."


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT_CHARACTERS


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


_TEXT = f"text of at most {MAX_TEXT_CHARACTERS:,} characters"
_SUITS: dict[FieldKind, tuple[Callable[[Any], bool], str]] = {
    "text": (_is_text, _TEXT),
    "texts": (lambda value: isinstance(value, list) and all(map(_is_text, value)), "a list of texts"),
    "pattern": (_is_text, _TEXT),
    "path": (_is_text, _TEXT),
    "number": (_is_number, "a number"),
    "integer": (lambda value: type(value) is int and value >= 0, "a whole number, 0 or more"),
    "boolean": (lambda value: type(value) is bool, "true or false"),
    "choice": (_is_text, "text"),
    "json": (lambda value: True, ""),
}


def checked(about: SpecField, value: Any) -> Any:
    """One text may stand for a list of one."""
    name = about.name
    value = [value] if about.kind == "texts" and isinstance(value, str) else value
    suits, wanted = _SUITS[about.kind]
    if not suits(value):
        raise SpecError(f"“{name}” must be {wanted}, not {shown(value)}.", name)
    if about.kind in ("text", "path", "choice"):
        value = value.strip()
    elif name in ("tools", "forbidden"):
        value = [one.strip() for one in value]
    if about.kind == "text" and not value and name not in ("name", "description"):
        raise SpecError(f"“{name}” cannot be empty.", name)
    if about.kind == "choice" and value not in about.choices:
        raise SpecError(
            f"“{name}” cannot be {shown(value)}. {nearest(value, about.choices, 'choices')}", name
        )
    if about.kind == "pattern":
        check_pattern(value, name)
    if about.kind == "path":
        check_path(value, name)
    return value


def check_pattern(pattern: str, name: str) -> None:
    try:
        compiled(pattern)
    except ValueError as error:
        advice = "Patterns are RE2, which has no lookaround and no backreferences."
        raise SpecError(f"The pattern {shown(pattern)} cannot be used: {error}. {advice}", name) from None


def check_path(path: str, name: str) -> None:
    try:
        segments(path)
    except ValueError as error:
        advice = "Paths look like payee.iban, items[0].sku or items[*].sku."
        raise SpecError(f"The path {shown(path)} {error}. {advice}", name) from None


def check_paths_and_values(value: Any, name: str) -> None:
    if not isinstance(value, dict):
        raise SpecError(
            f'“{name}” must be an object of paths and values, such as {{"order_id": "A-1"}}.', name
        )
    for path in value:
        check_path(path, name)
