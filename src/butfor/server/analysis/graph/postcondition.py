"""One observation, held against what an action should have brought about."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from butfor.contract.jsontext import decoded
from butfor.contract.masks import is_masked
from butfor.server.analysis.graph.equality import same
from butfor.server.model.capture import has_stand_in
from butfor.server.model.explanation import FieldDifference, FinalState
from butfor.server.model.task import Expectation, Observation

MAX_DIFFERENCES = 100


@dataclass(slots=True)
class Judgement:
    state: FinalState
    reason: str = ""  # a sentence, where the state is not `confirmed`
    differences: list[FieldDifference] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def _unequal(expected: Any, found: Any, path: str, unchecked: set[str]) -> Iterator[tuple[str, Any, Any]]:
    found = decoded(found) if isinstance(expected, dict | list) else found
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            yield from _unequal(value, found.get(key), f"{path}.{key}" if path else key, unchecked)
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _unequal(*pair, f"{path}[{index}]", unchecked)
    elif any(isinstance(side, str) and is_masked(side) for side in (expected, found)):
        unchecked.add(path)
    elif not same(expected, found):
        yield path, expected, found


def _records(number: int) -> str:
    return f"{number:,} record{'' if number == 1 else 's'}" if number else "no record"


def _by_count(expected: int, observation: Observation) -> Judgement | None:
    found, source = len(observation.records) + observation.truncated, observation.source
    if observation.truncated and found <= expected:
        reason = f"{source} holds more than an observation can keep, so the records were not counted."
        return Judgement("unverified", reason)
    if found == expected:
        return None
    state: FinalState = "absent" if not found else "duplicated" if 0 < expected < found else "mismatch"
    held = f"{'at least ' if observation.truncated else ''}{_records(found)}"
    return Judgement(state, f"{source} holds {held}, where there should be {expected or 'none'}.")


def _why_unequal(fields: dict[str, Any], observation: Observation, wrong: list[FieldDifference]) -> str:
    """A field that no record has is more often a slip in the lookup than in the data."""
    paths = list(dict.fromkeys(difference.path for difference in wrong))
    returned = {name for record in observation.records if isinstance(record, dict) for name in record}
    listed = ", ".join(paths[:5])
    if all(path in fields and path not in returned for path in paths):
        return f"{observation.source} returned no {listed}. A lookup must return each expected field by name."
    return f"{observation.source} holds other values than expected: {listed}."


def _by_condition(expectation: Expectation, records: list[Any], arguments: Any) -> tuple[FinalState, str]:
    from butfor.reconcilers.conditions import ConditionError, holds  # a large library that few tasks need

    condition = expectation.condition or ""
    if is_masked(condition):
        return "unverified", "A part of the condition was masked."
    try:
        if holds(condition, records, arguments, expectation.fields):
            return "confirmed", ""
    except ConditionError as error:
        return "unverified", f"The condition could not be evaluated: {error}."
    if any(key in condition for key in _masked_keys([records, arguments, expectation.fields])):
        return "unverified", "The condition reads a value that was masked."
    return "mismatch", f"The condition does not hold: {condition}"


def _masked_keys(value: Any) -> set[str]:
    if isinstance(value, dict):
        return {key for key, item in value.items() if is_masked(item)}.union(
            *map(_masked_keys, value.values())
        )
    return set().union(*map(_masked_keys, value)) if isinstance(value, list) else set()


def judge(expectation: Expectation, observation: Observation, arguments: Any) -> Judgement:
    """Knows nothing of the deadline, so the state is never `pending`."""
    if observation.error:
        return Judgement("unverified", observation.error)
    records, fields = observation.records, expectation.fields or {}
    unchecked: set[str] = set()
    differences = (
        FieldDifference(index, *difference)
        for index, record in enumerate(records if isinstance(fields, dict) and expectation.count else [])
        for difference in _unequal(fields, record, "", unchecked)
    )
    wrong = list(islice(differences, MAX_DIFFERENCES))
    judgement = _by_count(expectation.count or 0, observation)
    if not judgement and wrong:
        judgement = Judgement("mismatch", _why_unequal(fields, observation, wrong))
    if not judgement and records and (has_stand_in(fields) or (fields and any(map(has_stand_in, records)))):
        reason = "The number of records is right, but the capture policy left their fields uncompared."
        judgement = Judgement("unverified", reason)
    if not judgement and records and not isinstance(fields, dict):
        judgement = Judgement("unverified", "The expected fields are not a JSON object. Were they cut short?")
    if not judgement and expectation.condition:
        judgement = Judgement(*_by_condition(expectation, records, arguments))
    judgement = judgement or Judgement("confirmed")
    judgement.differences, judgement.unchecked = wrong, sorted(unchecked)
    return judgement
