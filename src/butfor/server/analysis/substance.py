"""Whether a recorded value says anything."""

from collections.abc import Iterable
from typing import Literal

import re2

Substance = Literal["present", "empty", "placeholder"]

_LONGEST_PLACEHOLDER = 200
_TAKEN_OUT = (
    "redacted|scrubbed|elided|omitted|hidden|masked|removed|filtered|truncated|disabled"
    "|not.?(?:captured|recorded|serializable)|unserializable|object object"
)
_PLACEHOLDER = re2.compile(
    rf"(?i)[\[<(][^\]>)]*(?:{_TAKEN_OUT}| at 0x)[^\]>)]*[\]>)]|_*redacted(?:-by-\w+)?_*|\*{{3,}}|\.\.\.|…"
    r"|undefined"
)
_NOTHING = ("", "null", "None", "{}", "[]", '""')


def substance(value: object) -> Substance | None:
    """None where nothing was recorded. One real value anywhere inside is enough."""
    if value is None:
        return None
    found: Substance = "empty"
    waiting = [value]
    while waiting:
        inner = waiting.pop()
        if isinstance(inner, dict | list):
            waiting += inner.values() if isinstance(inner, dict) else inner
        elif isinstance(inner, str) and len(inner) <= _LONGEST_PLACEHOLDER:
            if _PLACEHOLDER.fullmatch(inner.strip().encode(errors="replace").decode()):
                found = "placeholder"
            elif inner.strip() not in _NOTHING:
                return "present"
        elif inner is not None:
            return "present"
    return found


def worst(values: Iterable[object]) -> Substance | None:
    """Of values that should each say something. None where there are none."""
    found = {substance(value) or "empty" for value in values}
    order: tuple[Substance, ...] = ("placeholder", "empty", "present")
    return next((state for state in order if state in found), None)
