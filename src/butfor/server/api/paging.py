"""Lists. None is a bare array, so each can gain fields, and one that has no pages yet can gain those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Protocol, TypeVar

from fastapi import Depends, Query

from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.run import Page

MAX_PAGE_ITEMS = 500

_FOREIGN_CURSOR = "The cursor is not one that this list gave."
_MAX_DIGITS = 19
_LARGEST_NUMBER = 2**62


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
    is_number = cursor.isascii() and cursor.isdecimal() and len(cursor) <= _MAX_DIGITS
    if cursor and not (is_number and int(cursor) <= _LARGEST_NUMBER):
        raise BadQuestionError(_FOREIGN_CURSOR)
    return int(cursor or 0)


Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS)]
NumberCursor = Annotated[int, Depends(_number)]  # 0 for the first page. To a client it is only text.


def page_by_id(
    every: Sequence[Identified], is_wanted: Callable[[Identified], bool], cursor: str | None, limit: int
) -> Page[Identified]:
    """The cursor holds even if the item that it names is no longer wanted."""
    ids = [item.id for item in every]
    if cursor and cursor not in ids:
        raise BadQuestionError(_FOREIGN_CURSOR)
    rest = list(filter(is_wanted, every[ids.index(cursor) + 1 if cursor else 0 :]))
    return Page(rest[:limit], rest[limit - 1].id if len(rest) > limit else None)
