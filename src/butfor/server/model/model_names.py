"""The several names under which one model is recorded."""

import re
from functools import lru_cache

_SNAPSHOT_DATE = re.compile(r"-20\d\d(?:-\d\d-\d\d|\d{4})$")


@lru_cache(1024)
def undated(model: str) -> str:
    """Many instrumentations record only the snapshot that answered, which is a version of this."""
    return _SNAPSHOT_DATE.sub("", model)


def spellings(model: str) -> list[str]:
    """With and without a router's prefix, as in openai/gpt-4o."""
    return list(dict.fromkeys((model, model.rpartition("/")[2])))
