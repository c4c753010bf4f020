"""Scopes that share a resource. Each piece repeats the resource, so a large one takes several scopes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from butfor.importing.upload import BATCH_BYTES, BATCH_RECORDS

_CHEAP_TO_REPEAT_BYTES = 4096


class Scoped(NamedTuple):
    """Records under their scope, or several scopes, as they stand in a resource's list."""

    body: bytes
    records: int
    place: str


def packed(scopes: Iterable[Scoped], resource_bytes: int, separator: bytes = b"") -> Iterator[Scoped]:
    """Each about as large as the resource. Under a small one they stay apart, so a refusal names one."""
    enough_bytes = min(resource_bytes - _CHEAP_TO_REPEAT_BYTES, BATCH_BYTES)
    group: list[Scoped] = []
    size = records = 0
    for scope in scopes:
        if group and (size >= enough_bytes or records + scope.records > BATCH_RECORDS):
            yield _joined(group, separator)
            group, size, records = [], 0, 0
        group.append(scope)
        size, records = size + len(scope.body), records + scope.records
    if group:
        yield _joined(group, separator)


def _joined(group: list[Scoped], separator: bytes) -> Scoped:
    place = group[0].place + f", or one of the {len(group) - 1:,} after it" * (len(group) > 1)
    return Scoped(separator.join(one.body for one in group), sum(one.records for one in group), place)
