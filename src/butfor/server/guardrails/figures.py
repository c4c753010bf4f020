"""Numbers that open their runs. Each is counted by the same conditions that its filter states."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Generic, Literal, Self
from urllib.parse import quote, urlencode

from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.filter import quoted
from butfor.server.model.guarding import GUARDING_CHOICES
from butfor.server.store.guarding import Facts, Occurrences

Unit = Literal["run", "write", "activation"]
Tone = Literal["good", "bad", "warn", "plain"]
Conditions = tuple[tuple[str, tuple[str, ...]], ...]  # fields, each with the values that it may have

_YEARS = (1700, 2260)  # of the times that the store can hold


@dataclass(slots=True)
class Figure:
    id: str  # the same in every report, such as "guard.none"
    label: str
    count: int
    unit: Unit
    runs: int  # that hold what is counted. The filter lists just these
    filter: str
    url: str  # of the page that lists them
    tone: Tone = "plain"


@dataclass(frozen=True, slots=True)
class Site:
    """Where a reader's browser finds the pages."""

    address: str
    project: str | None = None  # where the server has several

    def page(self, path: str, **parameters: str) -> str:
        query = urlencode(parameters | ({"project": self.project} if self.project else {}), quote_via=quote)
        return f"{self.address}{path}?{query}" if query else self.address + path


def period_filter(since: datetime | None, until: datetime | None) -> str:
    bounds = ((">=", since), ("<", until))
    return " and ".join(f"started {sign} {_spelled(when)}" for sign, when in bounds if when)


def in_utc(when: datetime) -> datetime:
    """A time with no zone is in UTC."""
    if not _YEARS[0] <= when.year <= _YEARS[1]:
        raise BadQuestionError(
            f"A period lies within the years {_YEARS[0]} to {_YEARS[1]}, and {when.year} does not."
        )
    return when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC)


def _spelled(when: datetime) -> str:
    return in_utc(when).isoformat().replace("+00:00", "Z")


def joined(*conditions: str) -> str:
    return " and ".join(filter(None, conditions))


def among(field: str, values: Sequence[str]) -> str:
    if len(values) == 1:
        return f"{quoted(field)} = {quoted(values[0])}"
    return f"{quoted(field)} in ({', '.join(map(quoted, values))})"


def having_any(family: str) -> str:
    field = {"write": "write.outcome", "guardrail": "guardrail.verdict"}[family]
    return among(field, GUARDING_CHOICES[field])


@dataclass(frozen=True, slots=True)
class Runs:
    """The runs that a report is about."""

    filter: str
    site: Site

    def figure(self, id: str, label: str, runs: int, condition: str = "", tone: Tone = "plain") -> Figure:
        chosen = joined(self.filter, condition)
        url = self.site.page("/runs", filter=chosen) if chosen else self.site.page("/runs")
        return Figure(id, label, runs, "run", runs, chosen, url, tone if runs else "plain")


def _values(facts: Facts, field: str) -> tuple[str, ...]:
    value: str | tuple[str, ...] = getattr(facts, field)
    return value if isinstance(value, tuple) else (value,)


def _with(conditions: Conditions, field: str, values: tuple[str, ...]) -> Conditions:
    """Without those that the new one implies."""
    kept = [(name, wider) for name, wider in conditions if name != field or set(values) - set(wider)]
    return *kept, (field, values)


@dataclass(frozen=True)
class Census(Generic[Facts]):
    """Writes or activations, narrowed step by step."""

    found: Mapping[Facts, Occurrences]
    runs: Runs
    family: str  # what the names of its fields begin with in a filter
    unit: Unit
    conditions: Conditions = ()

    @property
    def count(self) -> int:
        return sum(one.count for one in self.found.values())

    @property
    def run_count(self) -> int:
        groups: dict[int, int] = {}
        for one in self.found.values():
            groups |= one.groups
        return sum(groups.values())

    def _narrowed(self, field: str, values: tuple[str, ...], found: Mapping[Facts, Occurrences]) -> Self:
        return replace(self, found=found, conditions=_with(self.conditions, field, values))

    def where(self, **wanted: str | Sequence[str]) -> Self:
        census = self
        for field, given in wanted.items():
            values = (given,) if isinstance(given, str) else tuple(given)
            allowed = set(values)
            found = {
                facts: one
                for facts, one in census.found.items()
                if not allowed.isdisjoint(_values(facts, field))
            }
            census = census._narrowed(field, values, found)
        return census

    def by(self, field: str) -> dict[str, Self]:
        """The most frequent value first."""
        groups: dict[str, dict[Facts, Occurrences]] = defaultdict(dict)
        for facts, one in self.found.items():
            for value in _values(facts, field):
                groups[value][facts] = one
        parts = {value: self._narrowed(field, (value,), found) for value, found in groups.items()}
        return dict(sorted(parts.items(), key=lambda item: (-item[1].count, item[0])))

    def figure(self, id: str, label: str, tone: Tone = "plain") -> Figure:
        condition = joined(*(among(f"{self.family}.{name}", values) for name, values in self.conditions))
        figure = self.runs.figure(id, label, self.run_count, condition or having_any(self.family), tone)
        figure.count, figure.unit = self.count, self.unit
        return figure

    def figures(self, field: str, labels: Mapping[str, tuple[str, Tone]]) -> list[Figure]:
        """One for each of these values that occurs, in their order."""
        found = self.by(field)
        return [
            found[value].figure(f"{field}.{value}", *said) for value, said in labels.items() if value in found
        ]
