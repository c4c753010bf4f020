"""Python 3.11 has no `itertools.batched`."""

from collections.abc import Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_batches(items: Collection[Item], size: int) -> Iterator[list[Item]]:
    ordered = list(items)
    return (ordered[start : start + size] for start in range(0, len(ordered), size))
