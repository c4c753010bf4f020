"""Which part of a condition does not hold, and for which values."""

import re
from dataclasses import dataclass
from typing import Any

from butfor.server.model.task import Expectation

_TEXT = r'"(?:\\.|[^"\\])*"' + r"|'(?:\\.|[^'\\])*'"
_TOKEN = re.compile(rf"{_TEXT}|&&|\|\||[?()\[\]{{}}]")
_OF_EVERY_RECORD = re.compile(r"records\.all\(\s*(\w+)\s*,(.*)\)", re.DOTALL)
_MOST_TRIES = 100
_LONGEST_SPLIT = 2000


@dataclass(frozen=True, slots=True)
class BrokenRule:
    text: str
    values: dict[str, Any]  # the fields that it reads, of the record that breaks it


def _parts(expression: str) -> list[str]:
    """Those that `&&` joins, or the whole. Nothing, if its brackets do not pair."""
    depth, ends, has_alternative = 0, [], False
    for token in _TOKEN.finditer(expression):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0:
            return []
        has_alternative |= not depth and token[0] in ("||", "?")
        if not depth and token[0] == "&&":
            ends.append(token.start())
    if has_alternative:
        return [expression.strip()]
    starts = [0, *(end + len("&&") for end in ends)]
    return [expression[start:end].strip() for start, end in zip(starts, [*ends, None], strict=True)]


def _fails(condition: str, records: list[Any], arguments: Any, expected: Any) -> bool:
    from butfor.reconcilers.conditions import ConditionError, holds  # a large library that few tasks need

    try:
        return not holds(condition, records, arguments, expected)
    except ConditionError:
        return False


def _of_record(part: str, variable: str, record: Any) -> BrokenRule:
    """`r.cents < 5` reads `cents < 5`."""
    field = re.compile(rf"{_TEXT}|(?<![\w.]){variable}\.(\w+)\b(?!\()")
    names = [found[1] for found in field.finditer(part) if found[1]]
    values = {name: record[name] for name in names if isinstance(record, dict) and name in record}
    return BrokenRule(field.sub(lambda found: found[1] or found[0], part), values)


def broken_rule(expectation: Expectation, records: list[Any], arguments: Any) -> BrokenRule:
    """The condition is known not to hold. CEL judges each part, so a wrong split only leaves it whole."""
    condition, expected = expectation.condition or "", expectation.fields
    if len(condition) > _LONGEST_SPLIT:
        return BrokenRule(condition, {})
    failing = (part for part in _parts(condition)[:_MOST_TRIES] if _fails(part, records, arguments, expected))
    rule = next(failing, condition)
    if (each := _OF_EVERY_RECORD.fullmatch(rule)) and "records" not in each[2]:
        variable, parts = each[1], _parts(each[2])[:_MOST_TRIES]
        for record in records[: _MOST_TRIES // max(len(parts), 1)]:
            for part in parts:
                if _fails(f"records.all({variable}, {part})", [record], arguments, expected):
                    return _of_record(part, variable, record)
    return BrokenRule(rule, {})
