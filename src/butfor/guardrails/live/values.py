"""An application's value as a check reads it, and a filter's changes put back into the value's own types."""

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping
from typing import Any

from butfor.sdk.content import Reference
from butfor.sdk.values import MAX_DEPTH, plain, revived, travels

UNKNOWN: Any = object()  # a value that the step did not state


class UnreadableError(Exception):
    """The message is a verdict's reason."""


def readable(value: Any) -> Any:
    if type(value) is Reference:
        value = UNKNOWN if value.content is None else value.content
    if value is UNKNOWN:
        raise UnreadableError("The step does not state the value.")
    if type(value) is str:
        return plain(value)
    if isinstance(value, Iterator | AsyncIterator | Awaitable):
        raise UnreadableError(f"A {type(value).__name__} cannot be read without using it up.")
    level = [simple := plain(value)]
    for _ in range(MAX_DEPTH):
        nodes = (
            node.values() if isinstance(node, dict) else node for node in level if type(node) in (dict, list)
        )
        if not (level := [child for children in nodes for child in children]):
            return simple
    raise UnreadableError(f"The value nests {MAX_DEPTH} levels deep or more, and cannot be read whole.")


def restored(original: Any, before: Any, after: Any) -> Any:
    """`before` is `original` as it was read. What the filter left alone stays the very same object.

    Raises an exception where the change has no form in the original's type.
    """
    if before == after:
        return original
    if original is None or type(original) in (str, int, float, bool):
        return after
    if isinstance(original, Mapping) and isinstance(after, dict):
        keys = {str(plain(key)): key for key in original}
        return {
            keys.get(name, name): restored(original[keys[name]], before[name], item) if name in keys else item
            for name, item in after.items()
        }
    if isinstance(original, list | tuple) and isinstance(after, list):
        items = _items(original, before, after)
        return original._make(items) if hasattr(original, "_make") else type(original)(items)
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        changed = {
            name: restored(getattr(original, name), before[name], item)
            for name, item in after.items()
            if item != before[name]
        }
        if hasattr(original, "model_copy"):
            return original.model_copy(update=changed)
        return dataclasses.replace(original, **changed)
    if type(original) in (dict, list):
        return after
    if travels(original) and isinstance(same := revived(after, type(original)), type(original)):
        return same
    raise TypeError(f"A {type(original).__name__} cannot be changed.")


def _items(original: list[Any] | tuple[Any, ...], before: list[Any], after: list[Any]) -> list[Any]:
    if len(before) == len(after):
        return list(map(restored, original, before, after))
    kept = {repr(read): item for read, item in zip(before, original, strict=True)}
    return [kept.get(repr(item), item) for item in after]
