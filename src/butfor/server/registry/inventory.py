"""One release of one agent, from the facts that its runs left."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from butfor.server.analysis.pricing import PriceBook
from butfor.server.analysis.proportions import Count, log_chance
from butfor.server.model.labels import is_label
from butfor.server.model.makeup import CHECKED_TOOL, DIGEST, PART_TYPES, runs_of
from butfor.server.model.registry import Owner, Part, PartVersion, Release
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.makeup_sql import hides_digest
from butfor.server.store.makeups import MOST_VALUES, ROLE, USED, VERSION, Fact, Sighting

OFFERED, CALLED, OWNER = "offered", "called", "owner"

_BY_CHANCE = 0.05
_FEWEST_LONE_RUNS = 3
_STEADY_SHARE = 0.9
_COUNTED = frozenset({USED, VERSION, DIGEST, OFFERED, CALLED, OWNER})
_EVIDENCE = frozenset({"effect", "mode", "target", "on_fail", "on_error", CHECKED_TOOL})
_PRICED_TYPES = ("model", "embedder")


@dataclass(slots=True)
class Seen:
    """The facts about one part, by their names."""

    key: str
    facts: dict[str, Fact]

    @property
    def type(self) -> str:
        return self.key.partition(".")[0]

    @property
    def name(self) -> str:
        return self.key.partition(".")[2]

    @property
    def use(self) -> Sighting:
        return self.facts[USED].values[0]

    def sightings(self, fact: str) -> list[Sighting]:
        return self.facts[fact].values if fact in self.facts else []

    def values(self, fact: str) -> list[str]:
        return [one.value for one in self.sightings(fact)]

    def runs(self, fact: str) -> int:
        return sum(one.runs for one in self.sightings(fact))

    def latest(self, fact: str) -> str | None:
        return max(found, key=lambda one: one.last_ns).value if (found := self.sightings(fact)) else None

    @property
    def varies(self) -> bool:
        """Several prompts that recur are versions. Texts that runs have to themselves are not."""
        if not (digests := self.facts.get(DIGEST)):
            return False
        mostly_lone = digests.lone_runs >= max(_FEWEST_LONE_RUNS, self.use.runs / 10)
        return mostly_lone or digests.distinct > MOST_VALUES

    @property
    def steady(self) -> list[Sighting]:
        """The texts that nearly every run had."""
        return [one for one in self.sightings(DIGEST) if one.runs >= _STEADY_SHARE * self.use.runs]

    def described(self, scope: Scope) -> dict[str, list[str]]:
        names = self.facts.keys() - _COUNTED - (set() if scope.may("evidence") else _EVIDENCE)
        return {name: sorted(self.values(name)) for name in sorted(names)}

    def is_shown_to(self, scope: Scope) -> bool:
        """A name that only a request's content holds is shown like any other value of an attribute."""
        return (
            scope.may("content") or is_label(self.name) or CALLED in self.facts or OFFERED not in self.facts
        )


@dataclass(slots=True)
class Inventory:
    agent: str
    release: str
    itself: Seen
    parts: dict[str, Seen]  # by key, in the order in which they are shown

    @property
    def runs(self) -> int:
        return self.itself.use.runs

    @property
    def role(self) -> str | None:
        return self.itself.latest(ROLE)

    def filter(self, part: str | None = None, version: str | None = None) -> str:
        return runs_of(self.agent, self.release, part, version)

    def summary(self) -> Release:
        use = self.itself.use
        return Release(self.release, use.runs, moment(use.first_ns), moment(use.last_ns), self.filter())

    def shown_parts(self, scope: Scope, owners: Mapping[str, Owner], prices: PriceBook) -> Iterator[Part]:
        for seen in self.parts.values():
            if seen.is_shown_to(scope):
                part = self._part(scope, seen, self._owner(seen, owners))
                if seen.type in _PRICED_TYPES:
                    provider, base = seen.latest("provider") or "", seen.latest("base")
                    part.price = prices.listed(provider, seen.latest(VERSION) or "", seen.name)
                    part.base_price = prices.listed(provider, base) if base else None
                yield part

    def _owner(self, seen: Seen, owners: Mapping[str, Owner]) -> Owner | None:
        if seen.key in owners:
            return owners[seen.key]
        if stated := seen.latest(OWNER):
            return Owner(stated, "spans")
        of_toolkit = owners.get(f"toolkit.{seen.latest('toolkit') or ''}")
        return Owner(of_toolkit.name, "toolkit") if of_toolkit else None

    def _versions(self, seen: Seen, fact: str) -> list[PartVersion]:
        return [
            PartVersion(
                one.value,
                one.runs,
                moment(one.first_ns),
                moment(one.last_ns),
                self.filter(seen.key, one.value),
                one.trace_id,
            )
            for one in seen.sightings(fact)
        ]

    def _part(self, scope: Scope, seen: Seen, owner: Owner | None) -> Part:
        stated = self._versions(seen, VERSION)
        is_listed = not seen.varies and not hides_digest(scope.may("content"), seen.key)
        digests = self._versions(seen, DIGEST) if is_listed else []
        return Part(
            type=seen.type,
            name=seen.name,
            owner=owner,
            runs=seen.use.runs,
            first_seen_at=moment(seen.use.first_ns),
            last_seen_at=moment(seen.use.last_ns),
            filter=self.filter(seen.key),
            versions=stated or digests,
            more_versions=seen.facts[VERSION].distinct - len(stated) if stated else 0,
            digests=digests,
            has_text=DIGEST in seen.facts,
            varies=seen.varies,
            offered_runs=seen.runs(OFFERED),
            called_runs=seen.runs(CALLED),
            facts=seen.described(scope),
        )


def is_missed(runs: int, having: Inventory, lacking: Inventory) -> bool:
    """Whether the other release has had enough runs to show something that is as common as this."""
    chance = log_chance(Count(having.runs, runs), Count(having.runs + lacking.runs, runs))
    return chance <= math.log(_BY_CHANCE) + 1e-9


def unmatched(sightings: list[Sighting], others: list[Sighting]) -> list[Sighting]:
    known = {one.value for one in others}
    return [one for one in sightings if one.value not in known]


def differs(was: list[Sighting], now: list[Sighting], before: Inventory, after: Inventory) -> bool:
    """A rare value that the later release has not shown yet is no change."""
    if not was or not now:
        return False
    return bool(unmatched(now, was)) or any(is_missed(one.runs, before, after) for one in unmatched(was, now))


def place_of(key: str) -> tuple[int, str]:
    part_type = key.partition(".")[0]
    return PART_TYPES.index(part_type) if part_type in PART_TYPES else len(PART_TYPES), key


def inventories(facts: Iterable[Fact]) -> list[Inventory]:
    """The newest release first, by when it was first seen."""
    grouped: dict[tuple[str, str], dict[str, dict[str, Fact]]] = defaultdict(lambda: defaultdict(dict))
    for fact in facts:
        grouped[fact.agent, fact.release][fact.part][fact.name] = fact
    found = []
    for (agent, release), parts in grouped.items():
        seen = {key: Seen(key, parts[key]) for key in sorted(parts, key=place_of) if USED in parts[key]}
        if itself := seen.pop("", None):
            found.append(Inventory(agent, release, itself, seen))
    return sorted(found, key=lambda one: (one.itself.use.first_ns, one.release), reverse=True)
