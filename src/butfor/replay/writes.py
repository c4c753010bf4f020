"""What a write that is not performed gives back, where the record has no such call."""

from collections.abc import Mapping, Sequence
from typing import Any

from butfor.evaluators.trajectory import TrajectoryStep
from butfor.replay.record import exactly
from butfor.replay.state import State, quoted

# A shorter value turns up in a result by chance.
_SHORTEST_ECHO = 4


def stand_in(
    state: State, name: str, arguments: Any, recorded: Sequence[TrajectoryStep], declared: Any
) -> Any:
    """The declared answer, or else that of a recorded call which succeeded."""
    like = next(
        (step for step in recorded if step.outcome == "done" and "output" not in step.unrecorded), None
    )
    if declared is not None:
        told, answer = "its stand_in", declared
    elif like is not None:
        told, answer = (
            "the result of a recorded call",
            _echoing(exactly(like, like.output), _changes(like.input, arguments)),
        )
    else:
        told, answer = "nothing, as it declares no stand_in", None
    why = (
        "more often than in the record"
        if any(s.input == arguments for s in recorded)
        else "unlike the record"
    )
    state.has_diverged = True
    state.note(
        "stood_in",
        f"{name} was called with {quoted(arguments)}, {why}. It was not performed, and returned {told}.",
    )
    return answer


def _changes(old: Any, new: Any) -> dict[str, tuple[Any, Any]]:
    if not isinstance(old, Mapping) or not isinstance(new, Mapping):
        return {}
    return {name: (was, new[name]) for name, was in old.items() if name in new and new[name] != was}


def _echoing(result: Any, changes: dict[str, tuple[Any, Any]], name: str = "") -> Any:
    """A result that repeats the recorded arguments would bring the suspect back to the agent."""
    if name in changes and result == changes[name][0]:
        return changes[name][1]
    if isinstance(result, dict):
        return {key: _echoing(item, changes, key) for key, item in result.items()}
    if isinstance(result, list):
        return [_echoing(item, changes) for item in result]
    if isinstance(result, str):
        for was, now in changes.values():
            if len(str(was)) >= _SHORTEST_ECHO:
                result = result.replace(str(was), str(now))
    return result
