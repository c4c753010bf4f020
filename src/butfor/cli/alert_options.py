"""Spans of time, pairs and conditions, as the commands about alerts read them."""

import math
import re
from collections.abc import Sequence
from typing import Any

import typer

KINDS = (
    *("duplicated_write", "unverified_write", "incident", "threshold", "change"),
    *("budget", "judge_disagreement", "silence"),
)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_TIMES = ("after", "window", "hold")
_TEXTS = ("filter", "workflow", "tool", "evaluator", "time_zone")


def seconds(given: str) -> int:
    if given.strip() == "0":
        return 0
    if not (found := re.fullmatch(r"(\d{1,7}(?:\.\d+)?)([smhdw])", given.strip().lower())):
        raise typer.BadParameter(f"{given!r} is no span of time, such as 90s, 15m, 2h or 7d.")
    return round(float(found[1]) * _SECONDS[found[2]])


def pairs(given: Sequence[str] | None) -> dict[str, str]:
    """The message quotes none, since a header's value is a secret."""
    split = [pair.partition("=") for pair in given or ()]
    if not all(name and sign for name, sign, _ in split):
        raise typer.BadParameter("Write each as NAME=VALUE.")
    return {name.strip(): value for name, _, value in split}


def _number(name: str, given: str) -> float:
    text = given.strip().removeprefix("$")
    try:
        if math.isfinite(number := float(text[:-1]) / 100 if text.endswith("%") else float(text)):
            return number
    except ValueError:
        pass
    raise typer.BadParameter(f"{name} takes a number, such as 0.05 or 5%, and not {given!r}.")


def settings(given: Sequence[str] | None) -> dict[str, Any]:
    """Of a condition. An empty value gives None, which stands for the default."""
    read: dict[str, Any] = {}
    for spelt, value in pairs(given).items():
        name = spelt.lower().replace("-", "_")
        if name in _TIMES:
            read[f"{name}_seconds"] = seconds(value) if value else None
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
