"""An alert rule's condition, as the command line gives it."""

import math
from collections.abc import Sequence
from typing import Any

import typer

from butfor.cli.values import number, pairs, whole_seconds

KINDS = (
    *("duplicated_write", "unverified_write", "incident", "threshold", "change"),
    *("budget", "judge_disagreement", "silence"),
)

_TIMES = ("after", "window", "hold")
_TEXTS = ("filter", "workflow", "tool", "evaluator", "time_zone")


def _number(name: str, given: str) -> float:
    try:
        if math.isfinite(found := number(given.strip().removeprefix("$"))):
            return found
    except ValueError:
        pass
    raise typer.BadParameter(f"{name} takes a number, such as 0.05 or 5%, and not {given!r}.")


def settings(given: Sequence[str] | None) -> dict[str, Any]:
    """Of a condition. An empty value gives None, which stands for the default."""
    read: dict[str, Any] = {}
    for spelt, value in pairs(given).items():
        name = spelt.lower().replace("-", "_")
        if name in _TIMES:
            read[f"{name}_seconds"] = whole_seconds(value) if value else None
        elif not value:
            read[name] = None
        elif name in ("above", "below"):
            read |= {"direction": name, "threshold": _number(name, value)}
        elif name == "shares":
            read[name] = [_number(name, share) for share in value.split(",")]
        elif name in ("threshold", "usd", "factor", "percentile"):
            read[name] = _number(name, value)
        else:
            read[name] = value if name in _TEXTS else value.strip().lower()
    return read


def condition(base: dict[str, Any], given: Sequence[str] | None) -> dict[str, Any]:
    return {name: value for name, value in (base | settings(given)).items() if value is not None}


def kind(given: str) -> str:
    if (name := given.lower().replace("-", "_")) not in KINDS:
        raise typer.BadParameter(f"{given!r} is not one of {', '.join(KINDS)}.")
    return name
