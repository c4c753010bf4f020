"""Remembered results of pure functions. Their arguments are users' data, so all can be forgotten at once."""

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_clearers: list[Callable[[], None]] = []


def memo(size: int) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    def remembering(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        cached = lru_cache(size, typed=True)(function)
        _clearers.append(cached.cache_clear)
        return cast("Callable[Arguments, Result]", cached)

    return remembering


def forget_memos() -> None:
    for clear in _clearers:
        clear()
