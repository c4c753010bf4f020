"""Reads and writes the cursors of lists. To a client each is only text."""

from collections.abc import Sequence

from butfor.contract.integers import within_64_bits
from butfor.server.investigation.errors import ForeignCursorError
from butfor.server.store.run_walk import Position

_MOST_DIGITS = 19
_LARGEST_NUMBER = 2**62  # a page's length can still be added to it


def cursor_number(cursor: str | None) -> int:
    """0 for the first page."""
    if not cursor:
        return 0
    is_number = cursor.isascii() and cursor.isdecimal() and len(cursor) <= _MOST_DIGITS
    if not (is_number and int(cursor) <= _LARGEST_NUMBER):
        raise ForeignCursorError
    return int(cursor)


def cursor_position(cursor: str | None) -> Position | None:
    if not cursor:
        return None
    try:
        number, name = cursor.split("_")
        return within_64_bits(int(number)), bytes.fromhex(name).decode()
    except ValueError:
        raise ForeignCursorError from None


def next_cursor(positions: Sequence[Position], limit: int) -> str | None:
    """Lists fetch one row more than they show, to learn whether there is another page."""
    if len(positions) <= limit:
        return None
    number, name = positions[limit - 1]
    return f"{number}_{name.encode().hex()}"
