"""Where a value came from: the passages that held it before it was used."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from butfor.server.analysis.graph import text
from butfor.server.analysis.graph.passages import PROSE_WORDS, Passage
from butfor.server.analysis.graph.values import Leaf, canonical, numbers_of

# A value that stands in more passages than this is looked for in the first and the last of them.
_MOST_CANDIDATES = 64
_UNIT_FACTORS = (Decimal(100), Decimal("0.01"))


class PassageIndex:
    def __init__(self, passages: list[Passage]) -> None:
        self._holding: defaultdict[str | Decimal, list[Passage]] = defaultdict(list)
        for passage in sorted(passages, key=lambda passage: passage.position):
            for key in {*passage.phrase.split(), *passage.numbers}:
                self._holding[key].append(passage)

    def _before(self, key: str | Decimal, position: float) -> list[Passage]:
        found = self._holding.get(key, [])
        end = bisect_left(found, position, key=lambda passage: passage.position)
        half = _MOST_CANDIDATES // 2
        return found[:end] if end <= _MOST_CANDIDATES else found[:half] + found[end - half : end]

    def with_number(self, numbers: set[Decimal], position: float) -> list[Passage]:
        return [passage for number in sorted(numbers) for passage in self._before(number, position)]

    def with_value(self, value: Any, position: float) -> list[Passage]:
        if numbers := numbers_of(value):
            return self.with_number(numbers, position)
        wanted = text.phrase(str(value))
        if isinstance(value, bool) or not wanted.strip():
            return []
        rarest = min(wanted.split(), key=lambda word: len(self._holding.get(word, ())))
        found = [passage for passage in self._before(rarest, position) if wanted in passage.phrase]
        if day := text.date_of(str(value)):
            candidates = self._before(Decimal(day.day), position)
            found += [passage for passage in candidates if text.spells_date(set(passage.tokens), day)]
        return found


@dataclass(eq=False)
class Argument:
    leaf: Leaf
    holders: list[Passage]  # the likeliest source first
    factor: Decimal = Decimal(1)  # the value is the source's times this, as cents are of a price

    @property
    def source(self) -> Passage | None:
        return self.holders[0] if self.holders else None

    @cached_property
    def key(self) -> str:
        return canonical(self.leaf.value)

    @cached_property
    def is_free_text(self) -> bool:
        return len(text.tokens(str(self.leaf.value))) >= PROSE_WORDS

    @cached_property
    def is_exact(self) -> bool:
        """An amount or an identifier, which a model has to copy and cannot choose."""
        found = text.tokens(str(self.leaf.value))
        return bool(numbers_of(self.leaf.value)) or (len(found) == 1 and text.is_identifier(found[0]))

    @cached_property
    def places(self) -> list[str]:
        return list(dict.fromkeys(f"{passage.place} {self.factor}" for passage in self.holders))


def _is_echo(passage: Passage, key: str) -> bool:
    return passage.call is not None and key in passage.call.values.values()


class Flow:
    def __init__(self, spoken: list[Passage], outside: list[Passage]) -> None:
        self._indexes = PassageIndex(spoken), PassageIndex(outside)

    def holders(self, value: Any, position: float) -> list[Passage]:
        """A result that only repeats what its call was given is no source."""
        key = canonical(value)
        found = (passage for index in self._indexes for passage in index.with_value(value, position))
        return [passage for passage in found if not _is_echo(passage, key)]

    def trace(self, leaf: Leaf, position: float) -> Argument:
        name = leaf.field.rpartition(".")[2]

        def likelihood(passage: Passage) -> tuple[bool, bool, bool, bool]:
            return (
                passage.kind != "user",
                passage.is_outside_prose,
                passage.kind == "instructions",
                passage.field.rpartition(".")[2] != name,
            )

        if found := self.holders(leaf.value, position):
            return Argument(leaf, sorted(found, key=likelihood))
        for factor in _UNIT_FACTORS:
            amounts = {number / factor for number in numbers_of(leaf.value) if number}
            found = [passage for index in self._indexes for passage in index.with_number(amounts, position)]
            if found := [passage for passage in found if passage.kind == "user" or len(passage.tokens) == 1]:
                return Argument(leaf, sorted(found, key=likelihood), factor)
        return Argument(leaf, [])
