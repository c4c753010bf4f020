"""The recorded steps, handed out to the calls that match them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from butfor.contract.jsontext import decoded
from butfor.evaluators.building.reading import read_step
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.redaction import redact_value
from butfor.sdk.steps import Step
from butfor.sdk.values import as_text
from butfor.signatures import signature_of

Test = Callable[[TrajectoryStep], bool]


class Record:
    def __init__(self, recording: Trajectory) -> None:
        self.steps = recording.steps
        self._named: dict[tuple[str, str], list[TrajectoryStep]] = defaultdict(list)
        self._children: dict[str, list[TrajectoryStep]] = defaultdict(list)
        for step in recording.steps:
            self._named[step.kind, step.name].append(step)
            if step.parent_id and step.parent_id != step.span_id:
                self._children[step.parent_id].append(step)
        self._used: set[int] = set()
        self._lock = threading.Lock()

    def named(self, kind: str, name: str) -> list[TrajectoryStep]:
        return self._named.get((kind, name), [])

    def take(self, steps: list[TrajectoryStep], fits: Test) -> TrajectoryStep | None:
        """The earliest that fits and has not answered yet, so that equal calls get their results in order."""
        with self._lock:
            found = next((step for step in steps if id(step) not in self._used and fits(step)), None)
            self._used.add(id(found))
        return found

    def take_or_repeat(self, steps: list[TrajectoryStep], fits: Test) -> TrajectoryStep | None:
        return self.take(steps, fits) or next(filter(fits, reversed(steps)), None)

    def inside(self, step: TrajectoryStep) -> list[TrajectoryStep]:
        found, seen = [step], {id(step)}
        for outer in found:
            found += (fresh := [one for one in self._children.get(outer.span_id, ()) if id(one) not in seen])
            seen.update(map(id, fresh))
        return found[1:]


def exactly(step: TrajectoryStep, value: Any) -> Any:
    """The result as the function returned it, unless someone has edited it in the recording."""
    exact = step.exact
    return exact if exact is not None and decoded(as_text(exact)) == value else value


def as_recorded(step: Step) -> TrajectoryStep:
    """A step that has just begun, in the form and with the masks that a recording of it would have."""
    said = {name: redact_value(value, name) for name, value in step.said().items() if value is not None}
    return read_step(step.name or step.kind, said)


def same_arguments(one: Any, other: Any, function: Callable[..., Any]) -> bool:
    """A framework may pass a default that the model, and so the record, left out."""
    if one == other:
        return True
    one, other = ({} if side is None else side for side in (one, other))
    if not isinstance(one, Mapping) or not isinstance(other, Mapping):
        return False
    if one.keys() == other.keys():
        return bool(one == other)
    defaults = {}
    with suppress(TypeError, ValueError):
        parameters = signature_of(function).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    return {**defaults, **one} == {**defaults, **other}


def same_request(asked: TrajectoryStep, recorded: TrajectoryStep, is_stated: bool) -> bool:
    """Of a model call or a search. Its function may state the messages or the query only once it runs."""
    if asked.called_with is not None and recorded.called_with is not None:
        return bool(
            asked.called_with == recorded.called_with and (not is_stated or asked.input == recorded.input)
        )
    if asked.input is None and asked.called_with is None:
        return recorded.called_with is None
    return bool(asked.input == recorded.input)
