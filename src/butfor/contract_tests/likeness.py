"""Which step of the contract an unknown span used to be."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from butfor.contract_tests.model import Identity, Step
from butfor.contract_tests.names import ANYTHING, has_name, has_subject
from butfor.contract_tests.seen import Seen

_SIMILAR = 0.7
_MOST_CANDIDATES = 30


def _similarity(one: str, other: str) -> float:
    one, other = one.lower().replace(ANYTHING, ""), other.lower().replace(ANYTHING, "")
    if one and other and (one in other or other in one):
        return max(_SIMILAR, min(len(one), len(other)) / max(len(one), len(other)))
    return SequenceMatcher(None, one, other).ratio()


def is_same_call(wanted: Identity, found: Identity) -> bool:
    """Whether all but the name, or all but the kind, leaves no doubt."""
    if wanted.kind == found.kind:
        return bool(wanted.tool or wanted.action) and has_subject(wanted, found)
    is_other_tool = wanted.tool and found.tool and not has_subject(wanted, found)
    return bool(wanted.name.strip(ANYTHING)) and has_name(wanted, found) and not is_other_tool


def _likeness(step: Step, calls: Sequence[Seen]) -> float:
    """0 where nothing suggests that they are the same."""
    wanted, found = step.identity, calls[0].pattern
    if wanted.stage and found.stage and wanted.stage != found.stage:
        return 0
    inner = [child for call in calls for child in call.children]
    shared = sum(any(child.fits(below) for child in inner) for below in step.steps) / (len(step.steps) or 1)
    named = _similarity(wanted.name, found.name)
    subjects = wanted.tool or wanted.action, found.tool or found.action
    if all(subjects) and not (has_name(wanted, found) and found.tool in ("", found.name)):
        # Another tool is another step, however much of the span's name they share.
        is_alike = (
            _similarity(*subjects) >= _SIMILAR or found.tool == found.name != wanted.tool != wanted.name
        )
        return (1 + named + shared) * is_alike
    if wanted.kind == found.kind:
        return 1 + named + shared
    return named + shared if shared or named >= _SIMILAR else 0


def likely_pairs(
    absent: Sequence[Step], unknown: Sequence[Sequence[Seen]]
) -> list[tuple[Step, Sequence[Seen]]]:
    """Each step, and each group of calls, at most once."""
    scored = [
        (score, step, calls)
        for step in absent[:_MOST_CANDIDATES]
        for calls in unknown[:_MOST_CANDIDATES]
        if (score := _likeness(step, calls))
    ]
    pairs: list[tuple[Step, Sequence[Seen]]] = []
    for _, step, calls in sorted(scored, key=lambda pair: -pair[0]):
        if not any(step is taken or calls is given for taken, given in pairs):
            pairs.append((step, calls))
    return pairs
