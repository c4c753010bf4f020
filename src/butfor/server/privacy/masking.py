"""Finds a person's identifiers in what belongs to others, and takes them out."""

from collections.abc import Callable, Collection, Iterator
from json import dumps
from typing import Any
from unicodedata import east_asian_width
from urllib.parse import quote

import re2
from msgspec import DecodeError, json

from butfor.contract import attributes as names
from butfor.server.model.removal import ERASED
from butfor.server.store.blobs import Blob
from butfor.server.store.rows import decode_span
from butfor.server.store.stored_rows import StoredRow

_CONTRACT_NAMES = frozenset(name for name in vars(names).values() if isinstance(name, str))
# The fields of a mapped span or of an observation's envelope that hold only Butfor's own words and ids.
_OWN_FIELDS = frozenset(
    ("trace_id", "span_id", "parent_id", "kind", "status", "effect", "dialect", "links", "calls", "tokens")
)
_ESCAPE_BEFORE = re2.compile(rb"(?:\\[bfnrt]|\\u[0-9A-Fa-f]{4}|%[0-9A-Fa-f]{2})$")
_LONGEST_ESCAPE = 6
_SOUGHT_CHARACTERS = 24  # a search by more would outgrow RE2's automaton; each find is then checked in full


def length_of(identifier: str) -> int:
    """A Chinese, Japanese or Korean character says as much as two letters."""
    return sum(2 if east_asian_width(character) == "W" else 1 for character in identifier)


def is_distinctive(identifier: str) -> bool:
    """Whether text that holds it is unlikely to mean something else, as `42` or `admin` may."""
    is_mixed = not identifier.isalpha() and not identifier.isdigit()
    return length_of(identifier) >= (5 if is_mixed else 8)


def _spellings(character: str) -> str:
    """As it is, and escaped for a URL or for JSON within JSON."""
    if character.isascii() and character.isalnum():
        return character
    forms = [rf"\\*\x{{{ord(character):x}}}"]
    for case in {character, character.lower(), character.upper()}:
        units = case.encode("utf-16-be").hex(" ", 2).split()
        forms.append("".join(rf"\\+u{unit}" for unit in units))
        forms.append("".join(f"%{byte:02x}" for byte in case.encode()))
    return f"(?:{'|'.join([*forms, *([r'[+]'] if character == ' ' else [])])})"


def _any_of(identifiers: Collection[str]) -> str:
    longest_first = sorted(identifiers, key=len, reverse=True)
    return "(?i)(?:" + "|".join("".join(map(_spellings, one)) for one in longest_first) + ")"


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    """`u-12` is not in `u-123`, nor `ann@x.example` in `jo.ann@x.example` or `ann@x.example.org`."""
    before, found, after = text[max(start - _LONGEST_ESCAPE, 0) : start], text[start:end], text[end : end + 2]
    runs_on = found[-1:].isalnum() and after[:1].isalnum()
    runs_back = found[:1].isalnum() and before[-1:].isalnum() and not _ESCAPE_BEFORE.search(before)
    if b"@" in found:
        runs_on |= after[:1] in (b".", b"-") and after[1:].isalnum()
        runs_back |= before[-1:] in (b".", b"+", b"_", b"-") and before[-2:-1].isalnum()
    return not (runs_on or runs_back)


class Mask:
    """`spared` are other people's ids that have one of the identifiers inside them."""

    def __init__(self, identifiers: Collection[str], spared: Collection[str] = ()) -> None:
        self._identifiers = frozenset(identifiers)
        self._spared = {
            form.encode() for one in spared for form in (one, dumps(one)[1:-1], quote(one, safe=""))
        }
        self.pattern = _any_of({one[:_SOUGHT_CHARACTERS] for one in identifiers})
        self._any = re2.compile(self.pattern.encode())
        self._each = [re2.compile(_any_of([one]).encode()) for one in sorted(identifiers, key=len)[::-1]]

    def __bool__(self) -> bool:
        return bool(self._identifiers)

    def _places(self, text: bytes) -> Iterator[tuple[int, int]]:
        position = 0
        while self._identifiers and (first := self._any.search(text, position)):
            start = first.start()
            ends = (found.end() for one in self._each if (found := one.match(text, start)))
            end = next((end for end in ends if self._is_theirs(text, start, end)), None)
            if end:
                yield start, end
            position = end or start + 1

    def _is_theirs(self, text: bytes, start: int, end: int) -> bool:
        within = (other in text[max(end - len(other), 0) : start + len(other)] for other in self._spared)
        return _stands_alone(text, start, end) and not any(within)

    @property
    def whole_pattern(self) -> str:
        """Finds less than `pattern` that is no identifier, as the `u-12` in `u-123`."""
        is_open = any(
            len(one) > _SOUGHT_CHARACTERS or not one.encode()[-1:].isalnum() for one in self._identifiers
        )
        return self.pattern + ("" if is_open else "(?:$|[^a-z0-9])")

    def is_in(self, text: str | bytes) -> bool:
        return any(self._places(text if isinstance(text, bytes) else text.encode()))

    def _replaced(self, text: bytes, replacement: Callable[[int], bytes]) -> bytes:
        pieces: list[bytes] = []
        copied = 0
        for start, end in self._places(text):
            pieces += text[copied:start], replacement(end - start)
            copied = end
        return b"".join([*pieces, text[copied:]])

    def text(self, text: str) -> str:
        return self._replaced(text.encode(), lambda _: ERASED.encode()).decode()

    def value(self, value: Any, numbers: bool = True) -> Any:
        if isinstance(value, str):
            return value if value in _CONTRACT_NAMES else self.text(value)
        if isinstance(value, list):
            return [self.value(item, numbers) for item in value]
        if isinstance(value, dict):
            return {self.value(key): self.value(item, numbers) for key, item in value.items()}
        return ERASED if numbers and type(value) is int and str(value) in self._identifiers else value

    def _fields(self, value: Any) -> Any:
        """Of a structure whose names and numbers are Butfor's."""
        if isinstance(value, list):
            return [self._fields(item) for item in value]
        if not isinstance(value, dict):
            return self.value(value, numbers=False)
        masked = dict(value)
        for name in value.keys() - _OWN_FIELDS:
            is_structure = name in ("trust", "expectation") or not isinstance(value[name], dict)
            masked[name] = (
                self._fields(value[name]) if is_structure and name != "fields" else self.value(value[name])
            )
        return masked

    def _event(self, event: Any) -> Any:
        """A span's has a name, a time and attributes."""
        name, time_ns, attributes = event
        return [self.text(name), time_ns, self.value(attributes)]

    def _column(self, row: StoredRow, column: str) -> str:
        stored: str = getattr(row, column)
        if not self._identifiers or not self._any.search(stored.encode()):
            return stored
        value = json.decode(stored)
        if column in ("mapped", "envelope", "origin"):
            masked = self._fields(value)
        elif column == "events" and row.record == "span":
            masked = [self.text(value[0]), *map(self._event, value[1:])]
        else:
            masked = self.value(value)
        if column == "mapped" and masked["user_id"] != value["user_id"]:
            masked["user_id"] = row.subject = ""
        return stored if masked == value else json.encode(masked).decode()

    def row(self, row: StoredRow) -> None:
        """What is remembered under a key that names the person is theirs, in whosever run it stands."""
        if row.mapped and self.is_in(decode_span(row.mapped).details.get(names.MEMORY_KEY, "")):
            row.content = json.encode([ERASED for _ in json.decode(row.content)]).decode()
        row.name, row.tenant = self.text(row.name), self.text(row.tenant)
        for column in StoredRow.JSON_COLUMNS:
            setattr(row, column, self._column(row, column))

    def blob(self, blob: Blob) -> Blob:
        """In a file of any other format, each byte is overwritten, so that its offsets hold."""
        if not self.is_in(blob.data):
            return blob
        if blob.media_type == "application/json":
            try:
                return Blob(blob.media_type, json.encode(self.value(json.decode(blob.data))))
            except (DecodeError, UnicodeDecodeError, RecursionError):
                pass
        return Blob(blob.media_type, self._replaced(blob.data, lambda length: b"*" * length))
