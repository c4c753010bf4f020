"""The JSON values in a text, one at a time: JSON lines, indented documents, and the items of a long list."""

import json
from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple, TextIO

from butfor.importing.report import UnreadableError

MAX_DOCUMENT_CHARACTERS = 2**30

_STEP = 4096
_READ_AHEAD = 2**16
_LONGEST_TOKEN = 16  # an error this near the end of the window may only be the window's cut
_decoder = json.JSONDecoder()


class Document(NamedTuple):
    value: Any
    line: int
    item: int | None  # its position, from 1, if it stands in a list


class Broken(NamedTuple):
    reason: str
    line: int


class Bracket(Enum):
    OPEN = "["
    CLOSE = "]"


class JsonDocuments:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text = ""
        self._at = 0
        self._line = 1
        self._usual_size = _STEP

    def __iter__(self) -> Iterator[Document | Broken | Bracket]:
        """After text that is not JSON, reading goes on at the next line that starts with a bracket."""
        item: int | None = None
        while first := self._next_character():
            line = self._line
            if first == "]" or (first == "[" and item is None):
                self._advance(1)
                item = 0 if first == "[" else None
                yield Bracket(first)
                continue
            item = None if item is None else item + 1
            try:
                value = self._value()
            except UnreadableError as error:
                item, skipped = None, self._skip_broken_text()
                extent = f" Lines {line} to {skipped} are left out." if skipped > line else ""
                yield Broken(f"{error}{extent}", line)
            else:
                yield Document(value, line, item)
        if item is not None:
            yield Broken("The file ends before its list is closed: it is cut short.", self._line)

    def _window(self, size: int) -> str:
        if len(self._text) - self._at < size and (more := self._stream.read(max(size, _READ_AHEAD))):
            self._text, self._at = self._text[self._at :] + more, 0
        return self._text[self._at : self._at + size]

    def _advance(self, count: int) -> None:
        self._line += self._text.count("\n", self._at, self._at + count)
        self._at += count

    def _next_character(self) -> str:
        while window := self._window(256):
            rest = window.lstrip(" \t\r\n,\ufeff\x1a\x1e")
            self._advance(len(window) - len(rest))
            if rest:
                return rest[0]
        return ""

    def _value(self) -> Any:
        size = self._usual_size
        while True:
            window = self._window(size)
            try:
                value, end = _decoder.raw_decode(window)
                window[:end].encode()
            except json.JSONDecodeError as error:
                is_cut = error.pos >= len(window) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if not is_cut or len(window) < size:
                    self._usual_size = _STEP
                    raise UnreadableError(self._described(error, len(window) < size)) from None
                if size >= MAX_DOCUMENT_CHARACTERS:
                    raise UnreadableError("One JSON document is over 1 GiB. Write JSON lines.") from None
                size = min(4 * size, MAX_DOCUMENT_CHARACTERS)
            except UnicodeEncodeError as error:
                line = self._line + window.count("\n", 0, error.start)
                raise UnreadableError(f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
            except RecursionError:
                raise UnreadableError("The JSON nests too deep.") from None
            except ValueError:
                raise UnreadableError("The JSON holds a number with thousands of digits.") from None
            else:
                self._advance(end)
                self._usual_size = max(2 * end, _STEP)
                return value

    def _described(self, error: json.JSONDecodeError, is_last: bool) -> str:
        if error.pos == 0:
            return "This is neither JSON nor OTLP protobuf."
        if error.msg.startswith("Unterminated") or (is_last and not error.doc[error.pos :].strip()):
            return "The file ends in the middle of this JSON: it is cut short."
        return f"This is not JSON: {error.msg.removesuffix(' at')} on line {self._line + error.lineno - 1}."

    def _skip_broken_text(self) -> int:
        """Returns the last line that it skipped anything on."""
        last = self._line
        while window := self._window(_STEP):
            starts = [at for at in (window.find("\n{"), window.find("\n[")) if at >= 0]
            end = min(starts) + 1 if starts else max(len(window) - 1, 1)
            if skipped := window[:end].rstrip():
                last = self._line + skipped.count("\n")
            self._advance(end)
            if starts:
                break
        return last
