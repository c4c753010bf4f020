"""Cuts a long text into passages, at places that its bytes choose, so that a text sent again is cut alike."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

_GAP = re.compile(rb"[ ,]|\\n")  # so no word, character or escape is cut

_FEWEST_BYTES, _MOST_BYTES = 768, 4096
_AHEAD_BYTES = 128
# Each byte stands for a bit, and a cut is at the first gap after these bits. `translate` and `find` are
# fifty times as fast as a rolling hash in Python. Changing them costs each conversation one more copy.
_BITS = bytes(sha256(bytes([byte])).digest()[0] & 1 for byte in range(256))
_MARK = bytes([1, 1, 0, 1, 0, 0, 1, 0, 0])
_USUAL_MEMBERS, _MOST_MEMBERS = 32, 256


class Passage(NamedTuple):
    """Some text, some attributes' names, or a group of other passages."""

    text: bytes = b""
    ahead: bytes = b""  # the words that follow the text, so that a phrase is found across the cut
    names: bytes = b""
    members: tuple[int, ...] = ()

    def id_in(self, conversation: int) -> int:
        head = b"%d %d %d %r" % (conversation, len(self.text), len(self.ahead), self.members)
        return int.from_bytes(sha256(head + self.text + self.ahead + self.names).digest()[:8])


def _cuts(data: bytes) -> Iterator[tuple[int, int]]:
    bits, start = data.translate(_BITS), 0
    while start < len(data):
        mark = bits.find(_MARK, start + _FEWEST_BYTES, start + _MOST_BYTES)
        gap = _GAP.search(data, start + _MOST_BYTES if mark < 0 else mark + len(_MARK))
        end = gap.start() if gap else len(data)
        yield start, end
        start = end


def uncut_piece(sought: str) -> str:
    """The longest part of it that lies within one passage, wherever it stands."""
    return max(re.split(r"[ ,\\\n]", sought), key=len)


def of_text(text: bytes) -> Iterator[Passage]:
    for start, end in _cuts(text):
        yield Passage(text[start:end], text[end : end + _AHEAD_BYTES].rpartition(b" ")[0])


def of_names(names: bytes) -> Iterator[Passage]:
    return (Passage(names=names[start:end]) for start, end in _cuts(names))


def groups(ids: Sequence[int]) -> Iterator[Passage]:
    """A row that named every passage of its history would itself grow with the history."""
    start = 0
    for end, passage_id in enumerate(ids, 1):
        if passage_id % _USUAL_MEMBERS == 0 or end - start == _MOST_MEMBERS or end == len(ids):
            yield Passage(members=tuple(ids[start:end]))
            start = end
