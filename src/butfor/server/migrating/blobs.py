"""Copies the blobs as they are stored. An object is there whole or not at all."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from butfor.server.store.blob_places import Place

_AT_ONCE = 8
_IN_A_STEP = 200


def _keys(place: Place) -> Iterator[str]:
    return (key for key in place.keys(None) if "/" in key)  # a trial of the rights may have left another


def count_blobs(place: Place) -> int:
    return sum(1 for _ in _keys(place))


def has_blobs(place: Place) -> bool:
    return any(_keys(place))


def _steps(place: Place) -> Iterator[list[str]]:
    keys = _keys(place)
    while step := list(islice(keys, _IN_A_STEP)):
        yield step


def clear_blobs(place: Place) -> None:
    for keys in _steps(place):
        place.delete(keys)


def copy_blobs(source: Place, target: Place) -> Iterator[int]:
    """Yields the number of blobs in each step, with those that were there already."""
    was_begun = has_blobs(target)

    def copy(key: str) -> None:
        if not (was_begun and target.has(key)) and (data := source.read(key)) is not None:
            target.write(key, data)

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for keys in _steps(source):
            yield len(list(pool.map(copy, keys)))
