"""`functools.cached_property`, without the lock that before Python 3.12 all instances of a class share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):  # noqa: N801
    def __init__(self, work: Callable[[Any], Value]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        """Two threads may both work it out. They are then given the same object."""
        value: Value = instance.__dict__.setdefault(self._name, self._work(instance))
        return value
