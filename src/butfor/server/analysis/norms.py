"""What the good runs have in common."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, TypeVarTuple

from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.analysis.lazy import lazy

# Fewer runs than this agree too easily by chance.
ENOUGH_RUNS = 3
MOST = 2 / 3

Keys = TypeVarTuple("Keys")
Result = TypeVar("Result")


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

    def __init__(
        self,
        runs: Sequence[TaskGraph],
        effects: ToolEffects,
        *,
        unvetted: bool = False,
        neighbours: Sequence[TaskGraph] = (),
    ) -> None:
        self.runs, self.effects, self._unvetted = runs, effects, unvetted
        self.neighbours = neighbours or runs  # the good runs of every release
        self._known: dict[Hashable, Any] = {}

    def is_precedent(self, runs: int, minority: float = 1 / 3) -> bool:
        return runs > (max(1, minority * len(self.runs)) if self._unvetted else 0)

    def once(self, work: Callable[["Norms", *Keys], Result], *keys: *Keys) -> Result:
        """Work something out from the good runs, for all the calls and cases that ask for it."""
        if (work, keys) not in self._known:
            self._known[work, keys] = work(self, *keys)
        result: Result = self._known[work, keys]
        return result

    def examines(self, graph: TaskGraph, call: Call) -> bool:
        """A candidate's values are vetted only in the calls that would set the norm."""
        return not self._unvetted or call in graph.sampled_calls

    def writes(self, call: Call) -> bool:
        return self.effects.of(call.name, call.annotated)[0] == "write"

    @lazy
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

    @lazy
    def writing_tools(self) -> list[str]:
        return [tool for tool, runs in self.calls.items() if self.writes(next(iter(runs.values()))[0])]

    def arguments(self, tool: str, field: str) -> dict[TaskGraph, list[Argument]]:
        return self.once(_arguments, tool).get(field, {})

    def values(self, tool: str, field: str) -> Counter[str]:
        """In how many runs each value was passed."""
        return self.once(_values, tool, field)

    def habit(self, tool: str, field: str) -> Habit | None:
        return self.once(_habit, tool, field)

    def has_seen(self, wording: str) -> bool:
        return self.is_precedent(self._sightings[wording])

    @lazy
    def _sightings(self) -> Counter[str]:
        return Counter(wording for run in self.runs for wording in run.wordings)


def _arguments(norms: Norms, tool: str) -> dict[str, dict[TaskGraph, list[Argument]]]:
    fields: dict[str, dict[TaskGraph, list[Argument]]] = defaultdict(dict)
    for run, calls in norms.callers(tool).items():
        for argument in (
            argument for call in calls if call in run.sampled_calls for argument in run.arguments(call)
        ):
            fields[argument.leaf.field].setdefault(run, []).append(argument)
    return fields


def _values(norms: Norms, tool: str, field: str) -> Counter[str]:
    passed = ({argument.key for argument in run} for run in norms.arguments(tool, field).values())
    return Counter(key for keys in passed for key in keys)


def _habit(norms: Norms, tool: str, field: str) -> Habit | None:
    runs = list(norms.arguments(tool, field).values())
    counts = Counter(place for run in runs for place in dict.fromkeys(p for a in run for p in a.places))
    if not counts:
        return None
    place, count = counts.most_common(1)[0]
    if count < MOST * len(runs):
        return None
    example = next(p for run in runs for a in run for p in a.holders if a.place_of(p) == place)
    places = frozenset(other for other in counts if counts[other] == count)
    others = ({a.place for a in run if places.isdisjoint(a.places)} for run in runs)
    return Habit(places, example, count, len(runs), Counter(other for run in others for other in run))
