"""What a rule is, and the pieces that rules are written with.

Rules read UTF-8 bytes. A trigger must still match after its text is JSON-escaped any number of times:
that lets one scan of a serialised span stand for a walk through all its values.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import re2

REDACTED = "[REDACTED]"
MARKER_START = b"[REDACTED"
_CONTEXT_BYTES = 40

EDGE = r"(?:^|[^A-Za-z0-9]|\\[bfnrt]|\\u[0-9A-Fa-f]{4}|%[0-9A-Fa-f]{2})"
GAP = r"(?:\s|\\+[fnrt])*"
BLANK = r"(?:[ \t]|\\+t)"
QUOTE = r"""\\*["'`]"""
SLASH = r"\\*/"


class Find(NamedTuple):
    start: int
    end: int
    marker: str = REDACTED


class Rule(NamedTuple):
    """`find` is given the text, and the name that it stands under, only if `trigger` matches."""

    trigger: str
    find: Callable[[bytes, bytes], Iterator[Find]]


def byte_options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 * 2**20
    return options


def pattern(expression: str) -> Any:
    return re2.compile(expression.encode(), byte_options())


def words_before(text: bytes, start: int, name: bytes) -> bytes:
    """At the start of a text, the name that it stands under."""
    return text[max(start - _CONTEXT_BYTES, 0) : start] if start else name[-_CONTEXT_BYTES:]


def group_rule(trigger: str, expression: str, is_secret: Callable[[bytes], Any] = bool) -> Rule:
    """A rule that removes the expression's first group."""
    compiled = pattern(expression)

    def find(text: bytes, _name: bytes) -> Iterator[Find]:
        return (Find(*match.span(1)) for match in compiled.finditer(text) if is_secret(match.group(1)))

    return Rule(trigger, find)
