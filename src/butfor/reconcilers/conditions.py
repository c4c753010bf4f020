"""Conditions over records, in CEL. The runtime bounds their length, depth and number of iterations."""

from functools import lru_cache
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]

from butfor.contract.integers import MAX_INT64, MIN_INT64

_ENVIRONMENT = cel.NewEnv(variables=dict.fromkeys(("records", "arguments", "expected"), cel.Type.DYN))


class ConditionError(ValueError):
    pass


def _problem(error: object) -> ConditionError:
    line = str(error).partition("\n")[0]
    status, _, message = line.partition(": ")
    message = message.removesuffix(f" [{status}]").removeprefix("ERROR: <input>:")
    return ConditionError((message or line)[:300])


@lru_cache(256)
def compiled(condition: str) -> cel.Expression:
    try:
        return _ENVIRONMENT.compile(condition)
    except RuntimeError as error:
        raise _problem(error) from None


def _within_cel(value: Any) -> Any:
    """An integer beyond 64 bits would fail every condition on its record, so it becomes text."""
    if isinstance(value, dict):
        return {str(key): _within_cel(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_within_cel, value))
    return str(value) if isinstance(value, int) and not MIN_INT64 <= value <= MAX_INT64 else value


def holds(condition: str, records: list[Any], arguments: Any, expected: Any) -> bool:
    data = {"records": records, "arguments": arguments or {}, "expected": expected or {}}
    try:
        result = compiled(condition).eval(data=_within_cel(data))
    except RuntimeError as error:
        raise _problem(error) from None
    if result.type() == cel.Type.ERROR:
        raise _problem(result.value())
    if result.type() != cel.Type.BOOL:
        raise ConditionError("it gives neither true nor false")
    return bool(result.value())
