"""Finds the steps that may have certain arguments, without comparing each expected step with each taken."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.trajectory import TrajectoryStep
from butfor.evaluators.values import as_number, is_named, values_at

_UNKNOWN = object()


def _key(value: Any) -> Hashable:
    """The same for any two values that are `equal`."""
    if isinstance(value, dict):
        return frozenset((name, _key(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(_key, value))
    number = as_number(value)
    return str(value) if number is None else number


class Candidates:
    def __init__(self, steps: Sequence[TrajectoryStep]) -> None:
        self._steps = steps
        self._by_name: dict[str, set[int]] = defaultdict(set)
        self._by_path: dict[str, dict[Hashable, set[int]]] = {}
        for place, step in enumerate(steps):
            self._by_name[step.name].add(place)

    def places(self, name: str, arguments: Mapping[str, Any] | None, surely: bool) -> list[int]:
        """Of every step that fits, and perhaps of others."""
        names = [one for one in self._by_name if is_named(one, name)] if "*" in name else [name]
        found = {place for one in names for place in self._by_name.get(one, ())}
        for path, value in (arguments or {}).items():
            if found:
                by_value = self._values_at(path)
                found &= by_value[_key(value)] | (set() if surely else by_value[_UNKNOWN])
        return sorted(found)

    def _values_at(self, path: str) -> dict[Hashable, set[int]]:
        if path not in self._by_path:
            by_value = self._by_path[path] = defaultdict(set)
            for place, step in enumerate(self._steps):
                for given in (step.input, *filter(None, [step.proposed])):
                    values = values_at(given, path)
                    is_unknown = has_holes(values) if values else "input" in step.unrecorded
                    for key in (*map(_key, values), *[_UNKNOWN] * is_unknown):
                        by_value[key].add(place)
        return self._by_path[path]
