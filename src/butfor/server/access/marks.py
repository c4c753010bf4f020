"""Text as keyed hashes of its words, so that whoever knows a value can find it and nobody can read it."""

from butfor.contract.normal_forms import normalized
from butfor.server.model.scope import Scope
from butfor.server.store.subjects import Subjects

_SEPARATORS = str.maketrans(dict.fromkeys("\"'“”‘’`()[]{}<>=!~,;:/\\|?*&#", " "))


def words(text: str) -> list[str]:
    """Those of `user = "Ada@x.example"` include those of `ada@x.example`."""
    folded = normalized("NFKC", text.encode(errors="replace").decode()).casefold()
    trimmed = (word.strip(".-") for word in folded.translate(_SEPARATORS).split())
    return list(dict.fromkeys(word for word in trimmed if word))


def marks(subjects: Subjects, scope: Scope, text: str, limit: int) -> list[str]:
    return [subjects.mark(scope, word) for word in words(text)[:limit]]
