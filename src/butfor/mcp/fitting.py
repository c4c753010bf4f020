"""Cuts a reply down to a size, and leaves in each gap the arguments that fetch what stood there."""

import json
from dataclasses import dataclass
from itertools import islice
from typing import Any

MAX_DATA_BYTES = 20_000

_LONGEST_KEY = 100
_FIELDS_KEPT = 40  # more than any of the API's own objects has
# Characters of a text, items of a list, and levels. Texts give way first, and the last step always fits.
_STEPS = (
    *((characters, 500, 50) for characters in (19_000, 16_000, 8000, 4000, 2000, 1000, 500)),
    *((300, items, 50) for items in (500, 200, 120, 80, 50, 30, 20, 10, 5, 3)),
    *((100, 3, levels) for levels in (5, 3, 2, 1)),
    (10, 1, 0),
)


class NoSuchPartError(Exception):
    pass


def _segment(key: str, place: int) -> str:
    """As in a JSON Pointer, but `#3` stands for the fourth key of an object where that key is long."""
    if len(key) > _LONGEST_KEY or key.startswith("#"):
        return f"#{place}"
    return key.replace("~", "~0").replace("/", "~1")


def _part_of(value: Any, pointer: str) -> Any:
    for segment in pointer.removeprefix("/").split("/") if pointer else ():
        if isinstance(value, dict):
            members = {_segment(key, place): item for place, (key, item) in enumerate(value.items())}
        else:
            members = (
                {str(place): item for place, item in enumerate(value)} if isinstance(value, list) else {}
            )
        if segment not in members:
            raise NoSuchPartError("The reply has no such part. Copy `part` from the note that marks a cut.")
        value = members[segment]
    return value


@dataclass(slots=True)
class _Cutter:
    characters: int
    items: int
    levels: int
    cuts: int = 0

    def _note(self, size: int, end: int, unit: str, pointer: str) -> str:
        self.cuts += 1
        return f"[cut: {size - end} more {unit}; part={pointer} offset={end}]"

    def cut(self, value: Any, pointer: str, offset: int = 0, level: int = 0) -> Any:
        if isinstance(value, str):
            end = offset + self.characters
            note = self._note(len(value), end, "characters", pointer) if len(value) > end else ""
            return value[offset:end] + note
        if not isinstance(value, list | dict):
            return value
        if level > self.levels and value:
            return self._note(len(value), 0, "items", pointer)
        if isinstance(value, list):
            end = offset + self.items
            items = enumerate(value[offset:end], offset)
            kept = [self.cut(item, f"{pointer}/{place}", 0, level + 1) for place, item in items]
            return [*kept, self._note(len(value), end, "items", pointer)] if len(value) > end else kept
        end = offset + (max(self.items, _FIELDS_KEPT) if self.levels else 1)
        fields = {}
        for place, (key, item) in islice(enumerate(value.items()), offset, end):
            name = key if len(key) <= _LONGEST_KEY else f"{key[:_LONGEST_KEY]}[cut: key #{place}]"
            fields[name] = self.cut(item, f"{pointer}/{_segment(key, place)}", 0, level + 1)
        return (
            fields | {"[cut]": self._note(len(value), end, "fields", pointer)} if len(value) > end else fields
        )


def fitted(value: Any, pointer: str = "", offset: int = 0) -> tuple[str, int]:
    """One part of the value as a line of JSON, and the number of cuts in it."""
    part = _part_of(value, pointer)
    for step in _STEPS:
        cutter = _Cutter(*step)
        line = json.dumps(cutter.cut(part, pointer, offset), ensure_ascii=False, separators=(",", ":"))
        # With no "<" in it, recorded text cannot close the tag that marks it as data.
        line = line.replace("<", "\\u003c")
        # Other scripts take more tokens a character, and about as many a byte.
        if len(line.encode(errors="replace")) <= MAX_DATA_BYTES:
            break
    return line, cutter.cuts
