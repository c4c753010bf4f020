"""An application's values as JSON, and back. No iterator is consumed and no value is changed."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, get_args, get_origin
from uuid import UUID

from butfor.contract.jsontext import whole_characters

MAX_DEPTH = 50


class _Description(str):
    """Stands for a value that JSON cannot hold."""

    __slots__ = ()


def _simpler(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, bytes | bytearray):
        return _Description(f"<{len(value)} bytes, sha256:{hashlib.sha256(value).hexdigest()}>")
    kind = type(value)
    try:
        if hasattr(kind, "model_dump"):
            return value.model_dump()
        if dataclasses.is_dataclass(kind):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
        shown = repr(value)
    except Exception:
        return _Description(f"<{kind.__name__}>")
    # An address would make equal values differ from one process to the next.
    return _Description(f"<{kind.__name__}>" if " at 0x" in shown else shown)


def plain(value: Any, above: tuple[int, ...] = ()) -> Any:
    """A copy made of JSON's types alone."""
    if isinstance(value, Enum):
        return plain(value.value, above)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return value if value.isascii() else whole_characters(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if len(above) >= MAX_DEPTH or id(value) in above:
        return "<...>"
    above = (*above, id(value))
    if isinstance(value, dict):
        return {str(plain(key, above)): plain(item, above) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, above) for item in value]
    return plain(_simpler(value), above)


def travels(value: Any, depth: int = 0) -> bool:
    """Whether `plain` keeps the value itself, and not only a description of some part of it."""
    if isinstance(value, _Description) or depth >= MAX_DEPTH:
        return False
    if isinstance(value, dict | list | tuple):
        parts = (*value, *value.values()) if isinstance(value, dict) else value
        return all(travels(part, depth + 1) for part in parts)
    return value is None or isinstance(value, str | int | float) or travels(_simpler(value), depth + 1)


def _encoder(sort_keys: bool) -> json.JSONEncoder:
    return json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=sort_keys, default=_simpler
    )


_AS_GIVEN, _SORTED = _encoder(sort_keys=False), _encoder(sort_keys=True)


def as_json(value: Any, *, sort_keys: bool = False) -> str:
    encoder = _SORTED if sort_keys else _AS_GIVEN
    try:
        return encoder.encode(value)
    except (TypeError, ValueError, RecursionError):
        return encoder.encode(plain(value))


def as_text(value: Any, *, sort_keys: bool = False) -> str:
    return value if type(value) is str else as_json(value, sort_keys=sort_keys)


def revived(value: Any, annotation: Any) -> Any:
    """What `plain` was given, as far as a parameter's annotation tells."""
    origin, inner = get_origin(annotation), [a for a in get_args(annotation) if a is not type(None)]
    if value is None:
        return None
    if origin in (list, set, frozenset, tuple) and isinstance(value, list):
        is_uniform = origin is not tuple or Ellipsis in inner
        kinds = inner[:1] * len(value) if is_uniform else inner
        return origin(map(revived, value, kinds) if len(kinds) == len(value) else value)
    if origin is dict and isinstance(value, dict) and inner:
        key_of = int if inner[0] is int else lambda key: revived(key, inner[0])
        return {key_of(key): revived(item, inner[-1]) for key, item in value.items()}
    if origin is not None:
        return revived(value, inner[0]) if len(inner) == 1 and type(None) in get_args(annotation) else value
    if not isinstance(annotation, type):
        return value
    if hasattr(annotation, "model_validate"):
        return annotation.model_validate(value)
    if dataclasses.is_dataclass(annotation):
        types = {field.name: field.type for field in dataclasses.fields(annotation)}
        return annotation(**{name: revived(item, types[name]) for name, item in value.items()})
    if issubclass(annotation, date | time):
        return annotation.fromisoformat(value)
    return annotation(value) if issubclass(annotation, Decimal | UUID | PurePath | Enum) else value
