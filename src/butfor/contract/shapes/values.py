"""Attribute values of any type, read as the type that is wanted. Nothing here raises."""

import ast
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from butfor.contract.jsontext import decoded, parse_json
from butfor.contract.masks import MASKS

MAX_TEXT = 512
MAX_COUNT = 2**40 - 1
MAX_REPR = 65_536
_LONGEST_REMEMBERED = 4096  # characters in the names of a span's attributes


def text(value: Any) -> str:
    """A name or an id."""
    if isinstance(value, str):
        return "" if value.startswith(MASKS) else value[:MAX_TEXT]
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int | float) else ""


def number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def count(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value <= MAX_COUNT else None
    result = number(value)
    return int(result) if result is not None and 0 <= result <= MAX_COUNT else None


def is_true(value: Any) -> bool:
    return value is True or value in ("true", "True")


def is_withheld(value: Any) -> bool:
    return isinstance(value, str) and value in MASKS


def as_object(value: Any) -> dict[str, Any]:
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    value = decoded(value)
    return value if isinstance(value, list) else []


def first(values: Mapping[str, Any], *names: str) -> Any:
    """The first of the named values that is present."""
    for name in names:
        if (value := values.get(name)) is not None:
            return value
    return None


def dig(value: Any, *path: str | int) -> Any:
    for step in path:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def unquoted(value: Any) -> Any:
    """The string that a JSON string literal stands for. Any other value is returned as it is."""
    if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"':
        with suppress(ValueError):
            return parse_json(value)
    return value


def payload(value: Any) -> Any:
    """A body as data, where it is JSON or the Python repr of a dict or list."""
    value = decoded(unquoted(value))
    if isinstance(value, str) and value.startswith(("{'", "[{'", "['")) and len(value) <= MAX_REPR:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return parse_json(json.dumps(ast.literal_eval(value)))
    return None if is_withheld(value) else value


def leading_text(source: Any, name: str) -> str:
    """The first field of a JSON object, if it has this name and is plain text, without parsing the rest."""
    if not isinstance(source, str):
        return ""
    pieces = source[:MAX_TEXT].split('"', 4)
    is_field = len(pieces) == 5 and pieces[0] == "{" and pieces[1] == name and pieces[2] in (":", ": ")
    return pieces[3] if is_field and "\\" not in pieces[3] else ""


def count_after(source: Any, *labels: str) -> int:
    """The whole number after the last use of a label in a repr that cannot be parsed, or 0."""
    if isinstance(source, str):
        for label in labels:
            if (position := source.rfind(label)) >= 0:
                rest = source[position + len(label) :][:12]
                return count(rest.removesuffix(rest.lstrip("0123456789"))) or 0
    return 0


def indexed(attributes: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The items of a flattened list: `prefix.2.role` is `role` in the item with index 2."""
    if prefix not in (joined := "".join(attributes)):  # as mostly, and this tells so several times sooner
        return []
    arrange = _remembered_items if len(joined) <= _LONGEST_REMEMBERED else _items
    return [{rest: attributes[key] for rest, key in item} for item in arrange(tuple(attributes), prefix)]


def _items(keys: tuple[str, ...], prefix: str) -> list[list[tuple[str, str]]]:
    items: dict[int, list[tuple[str, str]]] = {}
    prefix += "."
    for key in keys:
        if key.startswith(prefix):
            index, _, rest = key[len(prefix) :].partition(".")
            if index.isdecimal() and len(index) < 10:
                items.setdefault(int(index), []).append((rest, key))
    return [items[index] for index in sorted(items)]


_remembered_items = lru_cache(512)(_items)


def under(attributes: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key[len(prefix) :]: value for key, value in attributes.items() if key.startswith(prefix)}
