"""From a caller's arguments to what is sent."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any


def given(**values: Any) -> dict[str, Any]:
    """Those that are not None. A time without a zone is local."""
    return {
        name: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
        if value is not None
    }


def listed(names: Sequence[str]) -> list[str]:
    """One name stands for itself, and not for its letters."""
    return [names] if isinstance(names, str) else list(names)


def searched_by(question: Mapping[str, Any], shape: type, subject: str) -> dict[str, Any]:
    """A misspelt condition is a TypeError at the call, as with any other keyword."""
    if unknown := question.keys() - shape.__annotations__.keys():
        raise TypeError(f"{subject} cannot be searched by {', '.join(sorted(unknown))}.")
    return given(**question)
