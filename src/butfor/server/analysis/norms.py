"""What the good runs have in common."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.task_graph import TaskGraph

# Fewer runs than this agree too easily by chance.
ENOUGH_RUNS = 3
MOST = 2 / 3


@dataclass(frozen=True, slots=True)
class Habit:
    """The place from which most good runs take an argument."""

    place: str
    example: Passage
    runs: int
    out_of: int
    exceptions: Counter[str]  # the places of the others; "" is nowhere


class Norms:
    """`unvetted` runs may hold a minority of bad ones, so what only a few of them do excuses nothing."""

    def __init__(self, runs: Sequence[TaskGraph], effects: ToolEffects, *, unvetted: bool = False) -> None:
        self.runs, self.effects = runs, effects
        self._ignored = max(1, len(runs) // 3) if unvetted else 0
        self._arguments: dict[str, dict[str, dict[TaskGraph, list[Argument]]]] = {}
        self._habits: dict[tuple[str, str], Habit | None] = {}
        self._values: dict[tuple[str, str], Counter[str]] = {}
        self._sightings: dict[str, int] = {}

    def is_precedent(self, runs: int) -> bool:
        return runs > self._ignored

    def writes(self, call: Call) -> bool:
        return self.effects.of(call.name, call.annotated)[0] == "write"

    @cached_property
    def calls(self) -> dict[str, dict[TaskGraph, list[Call]]]:
        """The calls that went through, by tool and run."""
        found: dict[str, dict[TaskGraph, list[Call]]] = {}
        for run in self.runs:
            for call in run.calls:
                if call.outcome == "done":
                    found.setdefault(call.name, {}).setdefault(run, []).append(call)
        return found

    def callers(self, tool: str) -> dict[TaskGraph, list[Call]]:
        return self.calls.get(tool, {})

    @cached_property
    def writing_tools(self) -> list[str]:
        return [tool for tool, runs in self.calls.items() if self.writes(next(iter(runs.values()))[0])]

    def arguments(self, tool: str, field: str) -> dict[TaskGraph, list[Argument]]:
        if tool not in self._arguments:
            fields: dict[str, dict[TaskGraph, list[Argument]]] = defaultdict(dict)
            for run, calls in self.callers(tool).items():
                for argument in (argument for call in calls for argument in run.arguments(call)):
                    fields[argument.leaf.field].setdefault(run, []).append(argument)
            self._arguments[tool] = fields
        return self._arguments[tool].get(field, {})

    def values(self, tool: str, field: str) -> Counter[str]:
        """In how many runs each value was passed."""
        if (tool, field) not in self._values:
            passed = ({argument.key for argument in run} for run in self.arguments(tool, field).values())
            self._values[tool, field] = Counter(key for keys in passed for key in keys)
        return self._values[tool, field]

    def habit(self, tool: str, field: str) -> Habit | None:
        if (tool, field) not in self._habits:
            self._habits[tool, field] = _habit(list(self.arguments(tool, field).values()))
        return self._habits[tool, field]

    def has_seen(self, wording: str) -> bool:
        if wording not in self._sightings:
            self._sightings[wording] = sum(wording in run.wordings for run in self.runs)
        return self.is_precedent(self._sightings[wording])

    @cached_property
    def versions(self) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for run in self.runs:
            for name, version in run.versions.items():
                found[name][version.value] += 1
        return dict(found)

    @cached_property
    def roles(self) -> Counter[str]:
        """In how many runs each kind of step occurs."""
        return Counter(role for run in self.runs for role in {step.role for step in run.steps})


def _habit(runs: list[list[Argument]]) -> Habit | None:
    counts = Counter(
        place for run in runs for place in dict.fromkeys(p for argument in run for p in argument.places)
    )
    if not counts:
        return None
    place, count = counts.most_common(1)[0]
    if count < MOST * len(runs):
        return None
    arguments = [argument for run in runs for argument in run]
    example = next(p for a in arguments for p in a.holders if f"{p.place} {a.factor}" == place)
    others = ({(a.places or [""])[0] for a in run if place not in a.places} for run in runs)
    return Habit(place, example, count, len(runs), Counter(other for run in others for other in run))
