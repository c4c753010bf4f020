"""What is said of stored data that only a later Butfor can read."""

import re
from importlib.metadata import version


def too_new(what: str, found: int | str, known: int | str, writer: str = "", kind: str = "format") -> str:
    """`writer` is the version of Butfor that the data names, if it names one."""
    ours = version("butfor")
    named = f" ({writer})" if writer != ours and re.fullmatch(r"[\w.+!-]{1,40}", writer) else ""
    return (
        f"{what} has {kind} {found}, from a newer Butfor{named}. "
        f"This is Butfor {ours}, which reads up to {kind} {known}. Upgrade Butfor."
    )
