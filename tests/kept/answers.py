"""What a release's API said of the data that it stored, and whether a later one says the same."""

import hashlib
from fnmatch import fnmatchcase
from pathlib import Path

KEPT = Path(__file__).parents[1] / "data/kept"

# Patterns of places, which are a path and then the names and numbers that lead to a value.
_BY_THE_CLOCK = (
    *("* lag_seconds", "* looked_at", "/retention *sweep*", "/sampling backlog"),
    *("/forwarding * backlog_*", "/forwarding *skipped*", "/forwarding * los*"),
    "/alert-destinations * waiting",
)
_OWN_WORDING = (
    *("* summary", "* actor_name", "*_by_name", "* reasons * text", "* criteria_in_words"),
    *("/alerts * title", "/alerts * evidence", "/alert-rules * description", "*/replays * reason", "* aside"),
)
_WORKED_OUT_ANEW = ("* cause", "* warnings", "* rights", "* agreement", "/agent* price", "/runs * cost")
UNCOMPARED = (*_BY_THE_CLOCK, *_OWN_WORDING, *_WORKED_OUT_ANEW)

_LONGEST_TEXT = 200


def _with_digests(answer):
    if isinstance(answer, dict):
        return {name: _with_digests(value) for name, value in answer.items()}
    if isinstance(answer, list):
        return [_with_digests(value) for value in answer]
    if isinstance(answer, str) and len(answer) > _LONGEST_TEXT:
        return f"{len(answer)} characters, {hashlib.sha256(answer.encode()).hexdigest()[:16]}"
    return answer


def ask(caller, paths):
    """Long texts become their digests."""
    return {path: _with_digests(caller.get(path)) for path in paths}


def differences(kept, found, place):
    """An answer may have gained fields."""
    if kept == found or any(fnmatchcase(place, pattern) for pattern in UNCOMPARED):
        return
    if isinstance(kept, dict) and isinstance(found, dict):
        for name, value in kept.items():
            yield from differences(value, found.get(name, "nothing"), f"{place} {name}")
    elif isinstance(kept, list) and isinstance(found, list) and len(kept) == len(found):
        for number, pair in enumerate(zip(kept, found, strict=True)):
            yield from differences(*pair, f"{place} {number}")
    else:
        yield f"{place}: {kept!r:.200} has become {found!r:.200}"
