"""Runs a project's own patterns so that none can stall ingest.

One RE2 search is linear, but it cannot be interrupted, its constant grows with the pattern, and finding
every match can be quadratic. So a text is searched a window at a time, against an allowance of CPU time.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from butfor.redaction.personal import Found
from butfor.server.capture.policy import OwnPattern, compiled

LONGEST_MATCH_BYTES = 4096  # a longer one is found only if a beginning of this length matches too

_WINDOW_BYTES = 4 * LONGEST_MATCH_BYTES
_RESERVE_SECONDS = 1.0
_SECONDS_PER_BYTE, _SECONDS_PER_SEARCH = 2e-6, 20e-6
_SHORT_BYTES = 64  # kinds, stages and most ids, which are searched even when the allowance is spent
_SHORT_SECONDS = 0.002


class TooSlowError(Exception):
    pass


class OwnPatterns:
    def __init__(self, patterns: Sequence[OwnPattern]) -> None:
        self._expressions = {own.name: compiled(own.pattern) for own in patterns}
        self._groups = {name: one.groupindex.get(b"value", 0) for name, one in self._expressions.items()}
        self._allowance = _RESERVE_SECONDS

    def __bool__(self) -> bool:
        return bool(self._expressions)

    @property
    def with_context(self) -> list[str]:
        """The names of those that replace only a part of what they match."""
        return [name for name, group in self._groups.items() if group]

    def find(self, text: bytes) -> list[Found]:
        """Raises TooSlowError."""
        earned = len(text) * _SECONDS_PER_BYTE + len(self._expressions) * _SECONDS_PER_SEARCH
        allowed = min(self._allowance, _RESERVE_SECONDS) + earned
        began = time.thread_time()
        until = began + (max(allowed, _SHORT_SECONDS) if len(text) <= _SHORT_BYTES else allowed)
        try:
            return [
                Found(match.start(group), match.end(group), name, value.decode(errors="replace").casefold())
                for name, group in self._groups.items()
                for match in _matches(self._expressions[name], text, until)
                if (value := match.group(group))
            ]
        finally:
            self._allowance = max(allowed - (time.thread_time() - began), -_RESERVE_SECONDS)


def _matches(expression: Any, text: bytes, until: float) -> Iterator[Any]:
    at, width = 0, _WINDOW_BYTES
    while at < len(text):
        if (at or len(text) > _SHORT_BYTES) and time.thread_time() > until:
            raise TooSlowError
        end = min(at + width, len(text))
        match, safe = expression.search(text, at, end), end - LONGEST_MATCH_BYTES
        if match and (end == len(text) or match.end() <= safe):
            yield match
            at, width = max(match.end(), match.start() + 1), _WINDOW_BYTES
        elif end == len(text):
            return
        elif match and match.start() <= safe:  # it may go on beyond the window
            at, width = match.start(), max(_WINDOW_BYTES, 2 * (end - match.start()))
        else:
            at = safe
