"""Lists. None is a bare array, so each can gain fields, and one that has no pages yet can gain those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Protocol, TypeVar

from fastapi import Depends, Query

from butfor.server.investigation.cursors import cursor_number
from butfor.server.investigation.errors import ForeignCursorError
from butfor.server.model.run import Page

MAX_PAGE_ITEMS = 500


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


Item = TypeVar("Item")
Identified = TypeVar("Identified", bound=_HasId)


@dataclass(frozen=True, slots=True)
class Items(Generic[Item]):
    """What a request has made, or the newest few of a list."""

    items: list[Item]


async def _number(cursor: str = "") -> int:
    return cursor_number(cursor)


Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS)]
NumberCursor = Annotated[int, Depends(_number)]


def page_by_id(
    every: Sequence[Identified], is_wanted: Callable[[Identified], bool], cursor: str | None, limit: int
) -> Page[Identified]:
    """The cursor holds even if the item that it names is no longer wanted."""
    ids = [item.id for item in every]
    if cursor and cursor not in ids:
        raise ForeignCursorError
    rest = list(filter(is_wanted, every[ids.index(cursor) + 1 if cursor else 0 :]))
    return Page(rest[:limit], rest[limit - 1].id if len(rest) > limit else None)
