"""Pairs up the items of two sequences in time that grows with their length."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

# Items further apart than this, after the last pair, are not paired.
WINDOW = 120

Pair = tuple[int | None, int | None]


def align(own: Sequence[str], other: Sequence[str]) -> Iterator[Pair]:
    """Every index of both sequences once, in order, beside its partner or None."""
    left = right = 0
    while left < len(own) or right < len(other):
        ours, theirs = own[left : left + WINDOW], other[right : right + WINDOW]
        if ours and theirs and ours[0] == theirs[0]:
            yield left, right
            left, right = left + 1, right + 1
            continue
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
        is_last = left + WINDOW >= len(own) and right + WINDOW >= len(other)
        if not is_last and len(blocks) > 1 and blocks[-1][0] != "equal":
            blocks.pop()  # its partners may lie in the next window
        for change, start, end, other_start, other_end in blocks:
            here, there = range(left + start, left + end), range(right + other_start, right + other_end)
            if change == "equal":
                yield from zip(here, there, strict=True)
            else:
                yield from ((None, index) for index in there)
                yield from ((index, None) for index in here)
        left, right = left + blocks[-1][2], right + blocks[-1][4]
