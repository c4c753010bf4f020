"""Which features set failing runs apart, beyond what chance would give among so many."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from butfor.server.analysis.proportions import Count, chance_within, log_chance, tests_that_count
from butfor.server.model.traits import Combination, FeatureGroup, Tally
from butfor.server.model.what_changed import Trait

FALSE_ALARM_CHANCE = 0.05  # that a reply has any factor at all, where nothing bears on failure

# What a whole workflow has is no change. After that, what people change on purpose is named first.
_FIELD_ORDER = (
    "workflow",
    "release",
    "artifact",
    "part",
    "model",
    "service",
    "environment",
    "tenant",
    "tool",
    "attr",
)


@dataclass(slots=True)
class Split:
    """The runs that have some traits, against the rest."""

    traits: list[Trait]
    tally: Tally
    first_ns: int | None = None
    log_p: float = 0.0
    explained_by: list["Split"] = field(default_factory=list)

    @property
    def tasks(self) -> Count:
        return Count(self.tally.tasks, self.tally.failed_tasks)

    @property
    def is_workflow(self) -> bool:
        return self.traits[0].field == "workflow" and self.traits[0].present

    def holds_for(self, combination: Combination) -> bool:
        trait = self.traits[0]
        return ((trait.field, trait.value) in combination.features) == trait.present


def rest(part: Tally, whole: Tally) -> Tally:
    return Tally(
        whole.runs - part.runs,
        whole.failed_runs - part.failed_runs,
        whole.tasks - part.tasks,
        whole.failed_tasks - part.failed_tasks,
        (whole.fingerprint - part.fingerprint) % 2**64,
    )


def _rank(trait: Trait) -> tuple[bool, int, str, str]:
    return not trait.present, _FIELD_ORDER.index(trait.field.partition(".")[0]), trait.field, trait.value


def splits(groups: Sequence[FeatureGroup], whole: Tally) -> list[Split]:
    """Having a value and lacking it are both candidates. Those that pick the same runs are one."""
    found: dict[int, Split] = {}
    for group in (group for group in groups if group.tally.tasks < whole.tasks):
        having = [Trait(*feature, present=True) for feature in group.features]
        found[group.tally.fingerprint] = Split(having, group.tally, group.first_ns)
    for split in list(found.values()):
        tally = rest(split.tally, whole)
        other = found.setdefault(tally.fingerprint, Split([], tally))
        # Beside `release = 2`, `release != 1` says nothing more.
        named = {trait.field for trait in other.traits if trait.present} - {"tool"}
        lacked = [trait for trait in split.traits if trait.present and trait.field not in named]
        other.traits += [Trait(trait.field, trait.value, present=False) for trait in lacked]
    for split in found.values():
        split.traits.sort(key=_rank)
    return list(found.values())


def beyond_chance(candidates: Sequence[Split], whole: Tally) -> list[Split]:
    """The strongest first."""
    tasks = Count(whole.tasks, whole.failed_tasks)
    tests = tests_that_count([split.tally.tasks for split in candidates], tasks, FALSE_ALARM_CHANCE)
    for split in candidates:
        split.log_p = log_chance(split.tasks, tasks) + math.log(tests)
    found = [split for split in candidates if split.log_p <= math.log(FALSE_ALARM_CHANCE)]
    return sorted(found, key=lambda split: (split.log_p, _rank(split.traits[0])))


def _chance_beside(
    stratum_of: Callable[[Combination], Hashable], split: Split, combinations: Sequence[Combination]
) -> float:
    parts: dict[Hashable, Count] = defaultdict(lambda: Count(0, 0))
    wholes: dict[Hashable, Count] = defaultdict(lambda: Count(0, 0))
    for combination in combinations:
        stratum, count = stratum_of(combination), Count(combination.tasks, combination.failed_tasks)
        wholes[stratum] += count
        if split.holds_for(combination):
            parts[stratum] += count
    return chance_within((parts[stratum], whole) for stratum, whole in wholes.items())


def _adds_to(
    stronger: Sequence[Split], split: Split, combinations: Sequence[Combination], level: float
) -> bool:
    def held(combination: Combination) -> Hashable:
        return tuple(other.holds_for(combination) for other in stronger)

    return _chance_beside(held, split, combinations) <= level


def within_workflows(found: Sequence[Split], combinations: Sequence[Combination]) -> list[Split]:
    """Leaves out what only tells a workflow that fails more from one that fails less."""

    def workflows(combination: Combination) -> Hashable:
        return frozenset(value for name, value in combination.features if name == "workflow")

    level = FALSE_ALARM_CHANCE / max(len(found), 1)
    return [one for one in found if one.is_workflow or _chance_beside(workflows, one, combinations) <= level]


def set_apart(found: Sequence[Split], combinations: Sequence[Combination]) -> list[Split]:
    """Marks those that fail more only because they overlap with stronger ones, and puts them last."""
    own, explained = list(found[:1]), []
    level = FALSE_ALARM_CHANCE / max(len(found), 1)
    for split in found[1:]:
        if _adds_to(own, split, combinations, level):
            own.append(split)
        elif split.traits[0].present:
            alone = (other for other in own if not _adds_to([other], split, combinations, level))
            split.explained_by = [first] if (first := next(alone, None)) else list(own)
            explained.append(split)
    return own + explained
