"""What the good runs have in common."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import TaskGraph

# Fewer runs than this agree too easily by chance.
ENOUGH_RUNS = 3
MOST = 2 / 3


@dataclass(frozen=True, slots=True)
class Habit:
    """The place from which most good runs take an argument."""

    places: frozenset[str]  # several, where the good runs do not tell them apart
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
        self._preparations: dict[str, dict[str, list[Step]]] = {}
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

    def preparations(self, tool: str) -> dict[str, list[Step]]:
        """By name, the steps that came before the tool's first call, one for each run."""
        if tool not in self._preparations:
            found = self._preparations[tool] = {}
            for run, calls in self.callers(tool).items():
                for name, step in run.preparations.items():
                    if name != tool and step.position <= calls[0].position:
                        found.setdefault(name, []).append(step)
        return self._preparations[tool]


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
    places = frozenset(other for other in counts if counts[other] == count)
    others = ({(a.places or [""])[0] for a in run if places.isdisjoint(a.places)} for run in runs)
    return Habit(places, example, count, len(runs), Counter(other for run in others for other in run))
