"""Conditions on the calls of a run."""

import re
from collections.abc import Sequence

from butfor.server.model.calls import CALL_FIELDS, EVIDENCE_KINDS, Call
from butfor.server.model.filter import AllOf, AnyOf, Condition, Filter, Not
from butfor.server.store.comparison_sql import compare
from butfor.server.store.query import Query

# In a condition on one call, `call_kind` stands for an item of the column `calls.kind`, and so on.
_ITEM = re.compile(rf"\bcall_({'|'.join(Call._fields)})\b")
_VALUES = {
    "call.kind": "call_kind",
    "call.name": "call_name",
    "call.outcome": "call_outcome",
    "call.prompt": "call_prompt",
    "call.retry": "toString(call_is_retry)",
    "call.duration": "(call_microseconds / 1000)",
    "call.first_token": "(call_first_token_microseconds / 1000)",
}


def is_of_a_call(chosen: Filter) -> bool:
    """An `and` in brackets is not: it is about a call of its own."""
    match chosen:
        case Condition(field=field):
            return field.name in CALL_FIELDS
        case AnyOf(parts):
            return bool(parts) and all(map(is_of_a_call, parts))
    return False


def may_be_of_a_call(chosen: Filter) -> bool:
    return is_of_a_call(chosen.part if isinstance(chosen, Not) else chosen)


def of_one_call(parts: Sequence[Filter]) -> tuple[list[Filter], list[Filter]]:
    """Of the parts of an `and`, those about one and the same call, and the rest.

    A negation is about that call too if there is one. Alone, it says that the run has no such call.
    """
    ours = list(filter(may_be_of_a_call, parts)) if any(map(is_of_a_call, parts)) else []
    return ours, [part for part in parts if part not in ours]


def call_test(query: Query, chosen: Filter) -> str:
    match chosen:
        case AllOf(parts):
            return " AND ".join(f"({call_test(query, part)})" for part in parts) or "1"
        case AnyOf(parts):
            return " OR ".join(f"({call_test(query, part)})" for part in parts)
        case Not(part):
            return f"NOT ({call_test(query, part)})"
    assert isinstance(chosen, Condition)
    return compare(query, _VALUES[chosen.field.name], chosen)


def items_in(sql: str) -> list[str]:
    return sorted({"kind", *_ITEM.findall(sql)})


def _is_visible(query: Query) -> str:
    return "1" if query.sees_evidence else f"call_kind NOT IN {query.texts(EVIDENCE_KINDS)}"


def has_call(query: Query, chosen: Filter) -> str:
    return any_call(f"({call_test(query, chosen)}) AND {_is_visible(query)}")


def any_call(test: str) -> str:
    items = items_in(test)
    parameters, arrays = (
        ", ".join(f"call_{item}" for item in items),
        ", ".join(f"calls.{item}" for item in items),
    )
    return f"arrayExists(({parameters}) -> {test}, {arrays})"


def call_values(query: Query, field_name: str) -> str:
    """An array of what a run's calls have for a field of text."""
    item = _VALUES[field_name].removeprefix("call_")
    return f"arrayFilter((item, call_kind) -> {_is_visible(query)}, calls.{item}, calls.kind)"
