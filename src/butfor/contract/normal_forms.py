"""Unicode's normal forms, in time that grows no faster than the text."""

from typing import Literal
from unicodedata import normalize

Form = Literal["NFC", "NFKC", "NFD", "NFKD"]

_PIECE = 1024
_LONGEST_CLUSTER = 32  # Unicode's stream-safe text has at most 30 marks on a letter


def normalized(form: Form, text: str) -> str:
    """Python sorts a letter's marks in quadratic time, with the interpreter's lock held.

    So a long text is taken in pieces. That shows only in a longer run of marks than any script has.
    """
    if len(text) <= _PIECE or text.isascii():
        return normalize(form, text)
    pieces, start = [], 0
    while len(text) - start > _PIECE:
        end = start + _PIECE
        cuts = (at for at in range(end, end - _LONGEST_CLUSTER, -1) if _may_cut(form, text, at))
        cut = next(cuts, end)
        pieces.append(normalize(form, text[start:cut]))
        start = cut
    return "".join(pieces) + normalize(form, text[start:])


def _may_cut(form: Form, text: str, at: int) -> bool:
    before, after = text[at - _LONGEST_CLUSTER : at], text[at : at + _LONGEST_CLUSTER]
    return text[at].isascii() or normalize(form, before + after) == normalize(form, before) + normalize(
        form, after
    )
