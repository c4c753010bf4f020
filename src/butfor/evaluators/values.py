"""Paths into JSON values, and comparisons that say so when the record cannot tell."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import re2

from butfor.contract.jsontext import decoded, whole_characters
from butfor.evaluators.building.seen import has_holes

_SHOWN_CHARACTERS = 80
_SEGMENT = re2.compile(r'\.?([^.\[\]]+)|\[(-?\d{1,9}|\*|"(?:[^"\\]|\\.)*")\]')
_QUIET = re2.Options()
_QUIET.log_errors = False

Segment = str | int | None  # None stands for every item


@lru_cache(256)
def compiled(pattern: str) -> Any:
    """Raises ValueError. RE2 takes time in proportion to the text, whatever the pattern."""
    try:
        return re2.compile(pattern, _QUIET)
    except re2.error as error:
        (told,) = error.args
        raise ValueError(told.decode(errors="replace") if isinstance(told, bytes) else told) from None


def matches(pattern: str, text: str) -> bool:
    return compiled(pattern).search(whole_characters(text)) is not None


@lru_cache(4096)
def is_named(name: str, wanted: str) -> bool:
    """In `wanted`, `*` stands for any characters."""
    if "*" not in wanted:
        return name == wanted
    return matches("(?s)^" + ".*".join(map(re2.escape, wanted.split("*"))) + "$", name)


@lru_cache(1024)
def segments(path: str) -> tuple[Segment, ...]:
    """Of `payee.iban`, `items[0].sku`, `items[*].sku` or `["a.b"]`. Raises ValueError."""
    found: list[Segment] = []
    rest = path[1:] if path == "$" or path.startswith(("$.", "$[")) else path
    while rest:
        if not (match := _SEGMENT.match(rest)):
            raise ValueError(f"cannot be read from {shown(rest)}")
        name, bracketed = match.groups()
        found.append(name or (None if bracketed == "*" else json.loads(bracketed)))
        rest = rest[match.end() :]
    return tuple(found)


def values_at(value: Any, path: str) -> list[Any]:
    found = [value]
    for segment in segments(path):
        found = [child for parent in found for child in _children(decoded(parent), segment)]
    return found


def _children(parent: Any, segment: Segment) -> list[Any]:
    if isinstance(parent, dict):
        if segment is None:
            return list(parent.values())
        return [parent[str(segment)]] if str(segment) in parent else []
    if not isinstance(parent, list):
        return []
    if segment is None:
        return parent
    place = (
        int(segment) if isinstance(segment, str) and segment.isdecimal() and len(segment) < 10 else segment
    )
    return [parent[place]] if isinstance(place, int) and -len(parent) <= place < len(parent) else []


def as_number(value: Any) -> Decimal | None:
    """Models and the SDK often write a number as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = Decimal(value) if isinstance(value, int) else Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def equal(wanted: Any, found: Any) -> bool:
    """As JSON, but a number equals its own text. Two texts are compared as texts, so `007` is not `7`."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return wanted.keys() == found.keys() and all(equal(wanted[key], found[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) == len(found) and all(map(equal, wanted, found))
    if isinstance(wanted, bool) or isinstance(found, bool):
        return wanted is found
    if isinstance(wanted, int | float) or isinstance(found, int | float):
        return as_number(wanted) == as_number(found)
    return bool(wanted == found)


def has_values(arguments: Any, wanted: Mapping[str, Any], is_whole: bool) -> bool | None:
    """Whether each path leads to its value. None where what would tell was not recorded."""
    is_known = True
    for path, value in wanted.items():
        found = values_at(arguments, path)
        if any(equal(value, one) and not has_holes(one) for one in found):
            continue
        if has_holes(found) or not (found or is_whole):
            is_known = False
        else:
            return False
    return is_known or None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def shown(value: Any) -> str:
    """For a sentence."""
    text = " ".join(as_text(value)[: 8 * _SHOWN_CHARACTERS].split())
    short = text[: _SHOWN_CHARACTERS - 1] + "…" if len(text) > _SHOWN_CHARACTERS else text
    return f"“{short}”" if isinstance(value, str) else short


def listed(items: Sequence[str], last: str = "and", most: int = 8) -> str:
    if len(items) > most:
        return f"{', '.join(items[:most])} {last} {len(items) - most:,} more"
    return f" {last} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
