"""What a prompt and a label may be called."""

import re2

LATEST = "latest"
DEFAULT_LABEL = "production"

_NAME = re2.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,98}[A-Za-z0-9])?")
_LABEL = re2.compile(r"[a-z][a-z0-9_.-]{0,49}")
_NUMBER = re2.compile(r"[vV]?[0-9]{1,18}")


def name_fault(name: str) -> str | None:
    if name.isascii() and _NAME.fullmatch(name):
        return None
    return (
        f"{name[:120]!r} cannot be a prompt's name. A name has up to 100 of A-Z, a-z, 0-9, dots, hyphens "
        "and underscores, and begins and ends with a letter or a digit."
    )


def label_fault(label: str) -> str | None:
    """`latest` is a label that can be read. That it cannot be moved is for the mover to say."""
    if label.isascii() and _LABEL.fullmatch(label) and not _NUMBER.fullmatch(label):
        return None
    return (
        f"{label[:120]!r} cannot be a label. A label has up to 50 of a-z, 0-9, dots, hyphens "
        "and underscores, begins with a letter, and does not look like a version, as v2 does."
    )


def version_or_label(reference: int | str) -> int | str:
    """`3` and `v3` are a version. Anything else is a label."""
    if isinstance(reference, str) and reference.isascii() and _NUMBER.fullmatch(reference):
        return int(reference.lstrip("vV"))
    return reference
