"""What serves plain and async functions is written once, as a coroutine. For plain ones it never waits."""

import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar, cast

T = TypeVar("T")


def finished(stages: Coroutine[Any, Any, T]) -> T:
    try:
        stages.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    stages.close()
    raise TypeError("An action that waits for a coroutine must be declared with `async def`.")


async def awaited(value: Any) -> Any:
    """A future that a plain function returns is its result, and is not waited for."""
    return await value if inspect.iscoroutine(value) else value
