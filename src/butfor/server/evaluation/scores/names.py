"""What an evaluator may be called. Names are stored in the clear, and stand in addresses and filters."""

from typing import Annotated
from unicodedata import category

from pydantic import AfterValidator, Field, StringConstraints

from butfor.redaction import redact_text

MAX_EVALUATORS_AT_ONCE = 20
MAX_DESCRIPTION = 2000


def _fits(character: str) -> bool:
    return category(character)[0] in "LMN" or character in " _.:-"


def _checked(name: str) -> str:
    if not (name[:1].isalnum() or name.startswith("_")) or not all(map(_fits, name)):
        raise ValueError("a name starts with a letter or digit, and goes on with those, spaces and _ . : -")
    if redact_text(name) != name:
        raise ValueError("that name looks like a secret or a card number")
    return name


EvaluatorName = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100), AfterValidator(_checked)
]
SentId = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=64)]
Reference = Annotated[str, StringConstraints(strip_whitespace=True, max_length=110)]
References = Annotated[
    list[Reference],
    Field(
        min_length=1,
        max_length=MAX_EVALUATORS_AT_ONCE,
        description="Each is `NAME` or `NAME@VERSION`.",
        examples=[["no-error"]],
    ),
]
