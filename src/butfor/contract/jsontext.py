"""JSON that arrives inside a string attribute, read so that it can always be written out again."""

import json
import math
from typing import Any

import re2

MAX_DEPTH = 100

_SURROGATE_ESCAPE = re2.compile(r"\\u[dD][89a-fA-F]")


def _finite(number: str) -> float | str:
    value = float(number)
    return value if math.isfinite(value) else number


_decoder = json.JSONDecoder(parse_constant=str, parse_float=_finite, strict=False)


def whole_characters(text: str) -> str:
    """Replace halves of surrogate pairs, which senders leave when they cut a string, by U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return False
    return True


def parse_json(text: str) -> Any:
    """Parse with integers exact, NaN and infinities as strings and broken characters replaced.

    Raises ValueError for text that is not JSON or that nests deeper than MAX_DEPTH.
    """
    try:
        value = _decoder.decode(text)
    except RecursionError:
        raise ValueError(f"JSON nests deeper than {MAX_DEPTH} levels") from None
    if text.count("{") + text.count("[") >= MAX_DEPTH and nests_too_deep(value):
        raise ValueError(f"JSON nests deeper than {MAX_DEPTH} levels")
    if "\\u" in text and _SURROGATE_ESCAPE.search(text):
        return _decoder.decode(whole_characters(json.dumps(value, ensure_ascii=False)))
    return value


def decoded(value: Any) -> Any:
    """The object or list that a string holds as JSON. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return parse_json(value)
        except ValueError:
            return value
    return value
