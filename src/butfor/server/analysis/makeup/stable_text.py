"""What stays the same in a text that has values written into it, judged by its short phrases."""

import re
from collections.abc import Sequence

from butfor.server.analysis.makeup.digests import VARIABLE

LONGEST_TEXT = 200_000

_PHRASE_TOKENS = 4
_TOKEN = re.compile(r"\w+|\s+|.")

Phrase = tuple[str, ...]


def _tokens(text: str) -> list[str]:
    """Padded, so that a word or two at either end can be a phrase."""
    margin = [""] * (_PHRASE_TOKENS - 1)
    return [*margin, *_TOKEN.findall(text[:LONGEST_TEXT]), *margin]


def _phrases(tokens: list[str]) -> list[Phrase]:
    return list(zip(*(tokens[start:] for start in range(_PHRASE_TOKENS)), strict=False))


def _in_each(texts: Sequence[str]) -> list[set[Phrase]]:
    return [set(_phrases(_tokens(text))) for text in texts]


def stable_text(samples: Sequence[str]) -> str:
    """The first sample, with a mark for each stretch that the others do not all share."""
    shared, tokens = set.intersection(*_in_each(samples)), _tokens(samples[0])
    kept = [False] * len(tokens)
    for start, phrase in enumerate(_phrases(tokens)):
        if phrase in shared:
            kept[start : start + _PHRASE_TOKENS] = [True] * _PHRASE_TOKENS
    pieces = (
        token if kept[at] else VARIABLE if token and (kept[at - 1] or not tokens[at - 1]) else ""
        for at, token in enumerate(tokens)
    )
    return "".join(pieces)


def has_own_wording(samples: Sequence[str], others: Sequence[str]) -> bool:
    """Whether a phrase is in all the samples and in none of the others."""
    return bool(set.intersection(*_in_each(samples)).difference(*_in_each(others)))


def most_alike(text: str, others: Sequence[str]) -> int:
    own, *theirs = _in_each([text, *others])
    return max(range(len(others)), key=lambda at: len(own & theirs[at]) / len(own | theirs[at]))
