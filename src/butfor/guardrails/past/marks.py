"""What redaction and the capture policy leave where they took something out."""

from typing import Any

import re2

from butfor.contract.jsontext import whole_characters
from butfor.evaluators.building.seen import has_holes, is_cut_json
from butfor.evaluators.values import as_text

_SECRET = re2.compile(r"\[REDACTED(?: card ending \d{4})?\]")
_PERSONAL = re2.compile(r"\[REDACTED by policy: ([a-z0-9_]+)\]|pii_([a-z0-9_]+)_[0-9a-f]{16}")


def _text(value: Any) -> str:
    return whole_characters(as_text(value))


def held_secret(value: Any) -> bool:
    return _SECRET.search(_text(value)) is not None


def personal_kinds(value: Any) -> set[str]:
    """The kinds of personal data that were masked in it, or given a pseudonym."""
    return {masked or renamed for masked, renamed in _PERSONAL.findall(_text(value))}


def is_altered(value: Any) -> bool:
    return has_holes(value) or bool(personal_kinds(value))


def lacks_more_than_secrets(value: Any) -> bool:
    """Of a value that is known not to be whole."""
    return not held_secret(value) or has_holes(_SECRET.sub("", _text(value))) or is_cut_json(value)
