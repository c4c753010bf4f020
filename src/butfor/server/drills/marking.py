"""Holds an answer against the key."""

import unicodedata
from collections.abc import Sequence

from butfor.contract.normal_forms import normalized
from butfor.server.model.drill import AnswerKey, DrillAnswer, DrillMarks

_NOBODY = (["nobody"], ["no", "one"], ["none"], ["nothing"])
_FILLERS = frozenset(("the", "policy", "version", "decision"))


def _words(text: str) -> list[str]:
    letters = (c for c in normalized("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = "".join(letter if letter.isalnum() else " " for letter in letters).split()
    return [word for word in words if word not in _FILLERS] or words


def _is_name(said: list[str], name: list[str]) -> bool:
    """A version may follow, unless the name ends in a number itself: `agent 1 7` is not `agent 1`."""
    if not name or said[: len(name)] != name:
        return False
    rest = said[len(name) :]
    return not rest or (not name[-1].isdigit() and all(word.lstrip("v").isdigit() for word in rest))


def names_authority(answer: str, accepted: Sequence[str]) -> bool:
    """Of a path such as `limits > dana`, the last step is the one that allowed it."""
    whole, last = _words(answer), _words(answer.replace("→", ">").rpartition(">")[2])
    if not accepted:
        return last in _NOBODY
    forms = [_words(form) for name in accepted for form in (name, name.partition("@")[0])]
    return any(_is_name(said, form) for said in (whole, last) for form in forms)


def mark(answer: DrillAnswer, key: AnswerKey, seconds: float, target_seconds: int) -> DrillMarks:
    return DrillMarks(
        component=answer.component in key.components,
        authority=names_authority(answer.authority or "", key.authority),
        final_state=answer.final_state == key.final_state,
        in_time=seconds <= target_seconds,
    )
