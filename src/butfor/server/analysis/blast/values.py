"""Whether one piece of content holds a value from another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from butfor.language import text
from butfor.redaction.rule import REDACTED
from butfor.server.analysis.graph.values import canonical, leaves, numbers_of, structured
from butfor.server.model.capture import has_stand_in

_QUOTED_WORDS = 6  # so many words in a row are a quotation, and no longer a common phrase
_SAYS_NOTHING = frozenset({"", "0", "1", "true", "false", "none", "null", "yes", "no"})


def _runs_of(words: list[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))


def _marks(value: Any) -> Iterator[str]:
    if numbers_of(value):
        yield canonical(value).lstrip("-")
        return
    words, tokens = text.words(str(value)), text.tokens(str(value))
    yield from _runs_of(words, min(len(words), _QUOTED_WORDS))
    yield from (text.phrase(token).strip() for token in tokens if text.is_identifier(token))
    yield from text.grouped_identifiers(tokens)
    if not text.date_of(str(value)):
        yield from (canonical(format(number, "f")) for number in text.numbers_in(tokens) if number >= 10)


@dataclass(frozen=True)
class Values:
    """The marks are whole short values, and the identifiers, amounts and quotations in longer texts."""

    marks: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.marks)

    def __or__(self, other: "Values") -> "Values":
        return Values(self.marks | other.marks)

    def __sub__(self, other: "Values") -> "Values":
        return Values(self.marks - other.marks)

    @cached_property
    def _parts(self) -> frozenset[str]:
        worded = [mark.split() for mark in self.marks]
        return frozenset(
            part for words in worded for length in range(1, len(words)) for part in _runs_of(words, length)
        )

    def found_in(self, other: "Values") -> "Values":
        """One plain word of a longer text, or a piece of an identifier, counts only as a whole value."""
        quoted = (mark for mark in other.marks if " " in mark and mark in self._parts)
        embedded = (mark for mark in other._parts & self.marks if len(mark) > 3 and not mark.isdigit())
        return Values((self.marks & other.marks).union(quoted, embedded))


def values_of(content: Any) -> Values:
    every = (leaf.value for leaf in leaves(structured(content)))
    found = (value for value in every if value != REDACTED and not has_stand_in(value))
    return Values(frozenset(mark for value in found for mark in _marks(value)) - _SAYS_NOTHING)


def union(all_values: Iterable[Values]) -> Values:
    return Values(frozenset(mark for values in all_values for mark in values.marks))
