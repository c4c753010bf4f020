"""Whether a value from a source of truth is the one that was expected, however each side spells it."""

import base64
import math
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import re2

from butfor.server.analysis.graph.values import signed_numbers

_NUMBER = re2.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?")
_UUID = re2.compile(r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_BYTES = re2.compile(r"\\x(?:[0-9a-f]{2})*")
_TRUTHS = {True: (1, "1", "true"), False: (0, "0", "false")}


def _instant(text: str) -> datetime | None:
    if text[4:5] != "-":
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _same_text(expected: str, found: str) -> bool:
    if _BYTES.fullmatch(found):
        data = bytes.fromhex(found[2:])
        as_text = expected.encode() in (data, base64.b64encode(data))
        return as_text or expected.lower().replace("-", "").removeprefix("0x") == data.hex()
    if _UUID.fullmatch(expected) and _UUID.fullmatch(found):
        return expected.lower().replace("-", "") == found.lower().replace("-", "")
    instant = _instant(expected)
    return instant is not None and instant == _instant(found)


def _same_number(number: int | float, other: Any) -> bool:
    exact = Decimal(str(number))
    if isinstance(other, str) and not _NUMBER.fullmatch(other):  # as people write it: "$1,200.50"
        return exact in signed_numbers(other)
    if not isinstance(other, int | float | str):
        return False
    reading = Decimal(str(other))
    is_rounded = any(isinstance(side, float) and not side.is_integer() for side in (number, other))
    return exact == reading or (is_rounded and math.isclose(exact, reading, rel_tol=1e-14))


def same(expected: Any, found: Any) -> bool:
    for one, other in ((expected, found), (found, expected)):
        if isinstance(one, bool):
            return (other.lower() if isinstance(other, str) else other) in _TRUTHS[one]
    for one, other in ((expected, found), (found, expected)):
        if isinstance(one, int | float):
            return _same_number(one, other)
    both_texts = isinstance(expected, str) and isinstance(found, str)
    return bool(expected == found) or (both_texts and _same_text(expected, found))
