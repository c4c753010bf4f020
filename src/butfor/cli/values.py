"""Times, shares and pairs, as people write them on the command line."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import typer

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _seconds(given: str) -> float | None:
    found = re.fullmatch(r"(\d{1,12}(?:\.\d*)?|\.\d+) ?([smhdw])", given.strip().lower(), re.ASCII)
    return float(found[1]) * _SECONDS_IN[found[2]] if found else None


def seconds(given: str) -> float:
    if (length := 0 if given.strip() == "0" else _seconds(given)) is None:
        raise typer.BadParameter(f"{given!r} is no period. Give one such as 90s, 15m, 2h, 7d or 2w.")
    return length


def whole_seconds(given: str) -> int:
    return round(seconds(given))


def _moment(given: str, direction: int, expected: str) -> datetime:
    try:
        if (length := _seconds(given)) is not None:
            return datetime.now(UTC) + direction * timedelta(seconds=length)
        return datetime.fromisoformat(given).astimezone(UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"{given!r} is neither {expected}.") from None


def past(given: str) -> datetime:
    return _moment(
        given.removeprefix("-"), -1, "an age, such as 30m, 2h or 7d, nor a time, such as 2026-03-14T09:30"
    )


def future(given: str) -> datetime:
    return _moment(given, 1, "a length of time, such as 12h or 90d, nor a time, such as 2030-01-31")


def number(given: str) -> float:
    """Raises ValueError. 5% is 0.05."""
    given = given.strip()
    return float(given[:-1]) / 100 if given.endswith("%") else float(given)


def share(given: str) -> float:
    try:
        if 0 <= (found := number(given)) <= 1:
            return found
    except ValueError:
        pass
    raise typer.BadParameter(f"{given!r} is not a share from 0 to 1, such as 0.1 or 10%.")


def pairs(given: Sequence[str] | None) -> dict[str, str]:
    """The message quotes none, since a header's value is a secret."""
    split = [pair.partition("=") for pair in given or ()]
    if not all(name and sign for name, sign, _ in split):
        raise typer.BadParameter("Write each as NAME=VALUE.")
    return {name.strip(): value for name, _, value in split}
