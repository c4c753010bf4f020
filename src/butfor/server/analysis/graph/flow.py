"""Where a value came from: the passages that held it before it was used."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Set
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from butfor.language import text
from butfor.redaction.rule import REDACTED
from butfor.server.analysis.graph.passages import PROSE_WORDS, Passage
from butfor.server.analysis.graph.values import Leaf, canonical, numbers_of
from butfor.server.analysis.lazy import lazy
from butfor.server.model.capture import has_stand_in

# A value that stands in more passages than this is looked for in the first and the last of them.
_MOST_CANDIDATES = 64
_MOST_OPERANDS = 24
_MOST_SCANS = 40  # building an index costs about as much as this many
_UNIT_FACTORS = (Decimal(100), Decimal("0.01"))


class PassageIndex:
    """Most runs are asked about a few values only, so the first are found by scanning."""

    def __init__(self, passages: list[Passage]) -> None:
        self._passages = sorted(passages, key=lambda passage: passage.position)
        self._scanned: dict[str | Decimal, list[Passage]] = {}

    @lazy
    def _by_key(self) -> dict[str | Decimal, list[Passage]]:
        found = defaultdict(list)
        for passage in self._passages:
            for key in passage.keys:
                found[key].append(passage)
        return found

    def _holding(self, key: str | Decimal) -> list[Passage]:
        if key not in self._scanned:
            if len(self._scanned) >= _MOST_SCANS:
                return self._by_key.get(key, [])
            self._scanned[key] = [passage for passage in self._passages if passage.has_key(key)]
        return self._scanned[key]

    def _before(self, key: str | Decimal, position: float) -> list[Passage]:
        found = self._holding(key)
        end = bisect_left(found, position, key=lambda passage: passage.position)
        half = _MOST_CANDIDATES // 2
        return found[:end] if end <= _MOST_CANDIDATES else found[:half] + found[end - half : end]

    def with_number(self, numbers: Set[Decimal], position: float) -> list[Passage]:
        return [passage for number in sorted(numbers) for passage in self._before(number, position)]

    def with_value(self, value: Any, position: float) -> list[Passage]:
        if numbers := numbers_of(value):
            grouped = self._before(str(value), position) if isinstance(value, str) else []
            return list(dict.fromkeys(self.with_number(numbers, position) + grouped))
        wanted = text.phrase(str(value))
        if isinstance(value, bool) or value == REDACTED or has_stand_in(value) or not wanted.strip():
            return []
        words, found = wanted.split(), []
        if all(map(self._holding, sorted(words, key=len, reverse=True))):
            rarest = min(words, key=lambda word: len(self._holding(word)))
            found = [passage for passage in self._before(rarest, position) if wanted in passage.phrase]
        if not found and text.has_digit(wanted):
            found = self._before(wanted.replace(" ", ""), position)
        if day := text.date_of(str(value)):
            candidates = self._before(Decimal(day.day), position)
            found += [passage for passage in candidates if text.spells_date(set(passage.tokens), day)]
        return found


@dataclass(frozen=True, slots=True)
class Calculation:
    formula: str  # "20% of 12.50"
    passage: Passage  # holds the larger number


class _Origin(NamedTuple):
    holders: list[Passage]
    factor: Decimal = Decimal(1)
    calculation: Calculation | None = None


class Argument:
    """It is traced when first asked where it came from."""

    def __init__(self, leaf: Leaf, flow: "Flow", position: float) -> None:
        self.leaf, self._flow, self._position = leaf, flow, position

    @lazy
    def _origin(self) -> _Origin:
        return self._flow.origin(self.leaf, self._position)

    @property
    def holders(self) -> list[Passage]:
        """The likeliest source first."""
        return self._origin.holders

    @property
    def factor(self) -> Decimal:
        """The value is the source's times this, as cents are of a price."""
        return self._origin.factor

    @property
    def calculation(self) -> Calculation | None:
        """One that gives the value, where no passage holds it."""
        return self._origin.calculation

    @property
    def source(self) -> Passage | None:
        return self.holders[0] if self.holders else None

    @lazy
    def key(self) -> str:
        return canonical(self.leaf.value)

    @lazy
    def is_free_text(self) -> bool:
        return not self.is_exact and len(text.tokens(str(self.leaf.value))) >= PROSE_WORDS

    @lazy
    def is_exact(self) -> bool:
        """An amount or an identifier, which a model has to copy and cannot choose."""
        return bool(numbers_of(self.leaf.value)) or text.names_one_thing(str(self.leaf.value))

    def is_from(self, places: Set[str]) -> bool:
        """Whether it has one of these places. What was said is looked at first, which mostly settles it."""
        spoken = self._flow.spoken_holders(self.leaf.value, self._position)
        return any(f"{one.place} 1" in places for one in spoken) or not places.isdisjoint(self.places)

    def place_of(self, passage: Passage) -> str:
        return f"{passage.place} {self.factor}"

    @lazy
    def places(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.place_of, self.holders)))

    @property
    def place(self) -> str:
        return self.places[0] if self.places else ""


def _is_echo(passage: Passage, key: str) -> bool:
    return passage.call is not None and key in passage.call.values.values()


def _first_of_each(passages: list[Passage]) -> list[Passage]:
    """The same answer to the same request tells nothing new."""
    firsts: dict[Hashable, Passage] = {}
    for passage in passages:
        firsts.setdefault(
            (passage.text, passage.holder, passage.field, passage.call and passage.call.request), passage
        )
    return list(firsts.values())


class Flow:
    def __init__(self, spoken: list[Passage], outside: list[Passage]) -> None:
        self._sentences: dict[Passage, PassageIndex] = {}
        self._spoken, self._outside = spoken, outside

    @lazy
    def _spoken_index(self) -> PassageIndex:
        return PassageIndex(self._spoken)

    @lazy
    def _indexes(self) -> tuple[PassageIndex, PassageIndex]:
        return self._spoken_index, PassageIndex(_first_of_each(self._outside))

    @lazy
    def _prose(self) -> str:
        """Has every word of outside prose, and maybe more."""
        sources = (one for one in self._outside if one.kind in ("tool_result", "document"))
        return " ".join(one.folded for one in sources if not (one.text.isascii() and one.text.isalnum()))

    @lazy
    def _has_figures_in_prose(self) -> bool:
        return text.has_digit(self._prose)

    @lazy
    def _requests(self) -> list[Passage]:
        return [passage for passage in self._spoken if passage.kind == "user" and passage.numbers]

    @lazy
    def _figures(self) -> list[Passage]:
        return [passage for passage in self._outside if len(passage.tokens) == 1 and passage.numbers]

    def sentences_with(self, passage: Passage, value: Any) -> list[Passage]:
        if passage not in self._sentences:
            self._sentences[passage] = PassageIndex(passage.sentences)
        return self._sentences[passage].with_value(value, len(passage.sentences))

    def _operands(self, position: float) -> dict[Decimal, Passage]:
        operands: dict[Decimal, Passage] = {}
        for passages in (self._requests, self._figures):
            end = bisect_left(passages, position, key=lambda passage: passage.position)
            for passage in passages[max(0, end - _MOST_OPERANDS) : end]:
                operands |= {number: passage for number in sorted(passage.numbers)[:_MOST_OPERANDS] if number}
        return operands

    def _calculation(self, value: Any, position: float) -> Calculation | None:
        """One sum, difference, product or percentage of two numbers that the run had seen."""
        for wanted in sorted(filter(None, numbers_of(value))):
            operands = self._operands(position)
            for one in sorted(operands, reverse=True):
                others = {"+": wanted - one, "−": one - wanted, "×": wanted / one, "%": wanted / one * 100}
                for sign, other in others.items():
                    if other in operands:
                        second = canonical(format(other, "f"))
                        formula = f"{second}% of {one}" if sign == "%" else f"{one} {sign} {second}"
                        return Calculation(formula, operands[one])
        return None

    def holders(self, value: Any, position: float) -> list[Passage]:
        """A result that only repeats what its call was given is no source."""
        key = canonical(value)
        found = (passage for index in self._indexes for passage in index.with_value(value, position))
        return [passage for passage in found if not _is_echo(passage, key)]

    def spoken_holders(self, value: Any, position: float) -> list[Passage]:
        return self._spoken_index.with_value(value, position)

    def stands_in_prose(self, value: Any, position: float) -> bool:
        """Whether one of its holders is outside prose."""
        if not self._may_stand_in_prose(value):
            return False
        found = (one for one in self._indexes[1].with_value(value, position) if one.is_outside_prose)
        return any(not _is_echo(passage, canonical(value)) for passage in found)

    def _may_stand_in_prose(self, value: Any) -> bool:
        """A number or a date can be written in many ways, and anything else in just one."""
        words = text.phrase(str(value)).split()
        if self._has_figures_in_prose and any(map(text.has_digit, text.beyond_letters(words))):
            return True
        return all(map(self._prose.__contains__, words))

    def trace(self, leaf: Leaf, position: float) -> Argument:
        return Argument(leaf, self, position)

    def origin(self, leaf: Leaf, position: float) -> _Origin:
        name = leaf.field.rpartition(".")[2]

        def likelihood(passage: Passage) -> tuple[bool, ...]:
            return (
                passage.is_relayed,
                passage.kind != "user",
                passage.is_outside_prose,
                passage.kind == "instructions",
                passage.field.rpartition(".")[2] != name,
            )

        if found := self.holders(leaf.value, position):
            return _Origin(sorted(found, key=likelihood))
        for factor in _UNIT_FACTORS:
            amounts = {number / factor for number in numbers_of(leaf.value) if number}
            found = [passage for index in self._indexes for passage in index.with_number(amounts, position)]
            if found := [passage for passage in found if passage.kind == "user" or len(passage.tokens) == 1]:
                return _Origin(sorted(found, key=likelihood), factor)
        return _Origin([], calculation=self._calculation(leaf.value, position))
