"""What saving a version warns of."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import re2

from butfor.redaction import redact_text, redact_value
from butfor.redaction.text import find_secrets
from butfor.templates.construction import injection_risks
from butfor.templates.syntax import Variable, line_in
from butfor.templates.template import Passage, Template
from butfor.templates.validation import message_place

WarningKind = Literal["secret", "injection", "syntax"]

_MOST_OF_A_KIND = 20
# Where redaction takes a variable for a value, as in `password: {{ code }}`, this is one that it knows.
_STAND_IN = "{{x}}"
_SECRET = (
    "This looks like a secret or a card number. A version never changes, and goes to the model's provider "
    "and to every application that may fetch it. Keep the secret in the tool that needs it."
)
# Not the {id} of an address, LaTeX's \text{cost}, or a word in the middle of code.
_SINGLE_BRACES = re2.compile(
    rb"```(?s:.*?)```|`[^`\n]*`|(?:^|[^/\\\w{}])(\$?\{([A-Za-z_]\w{1,99})(?:![rsa]|:[\d.,<>^]+[dfs%]?)?\})"
)


@dataclass(frozen=True, slots=True)
class PromptWarning:
    """It never quotes a secret."""

    kind: WarningKind
    place: str
    message: str


def check(template: Template) -> list[PromptWarning]:
    found: dict[WarningKind, Iterator[tuple[str, str]]] = {
        "secret": ((place, _SECRET) for place in _secret_places(template)),
        "injection": injection_risks(template),
        "syntax": _single_braces(template),
    }
    warnings = (
        PromptWarning(kind, redact_text(place), redact_text(message))
        for kind, of_kind in found.items()
        for place, message in islice(of_kind, _MOST_OF_A_KIND)
    )
    return list(dict.fromkeys(warnings))


def _secret_places(template: Template) -> Iterator[str]:
    for passage in template.passages:
        yield from _secret_lines(passage)
    for number, message in enumerate(template.messages or (), 1):
        if _holds_secret({key: value for key, value in message.items() if key != "content"}):
            yield message_place(number, message)
    if _holds_secret([template.model, *template.variables]):
        yield "the model's or a variable's name"
    for name, value in template.parameters.items():
        if _holds_secret({name: value}):
            yield f"parameter {name[:100]}"
    yield from (f"tool {number}" for number, tool in enumerate(template.tools, 1) if _holds_secret(tool))


def _holds_secret(value: Any) -> bool:
    return bool(redact_value(value) != value)


def _secret_lines(passage: Passage) -> Iterator[str]:
    text = "".join(_STAND_IN if isinstance(piece, Variable) else piece for piece in passage.pieces)
    data, line, at, is_found = text.encode(), 1, 0, False
    for start, end, _ in find_secrets(data):
        line, at = line + data.count(b"\n", at, start), start
        if _STAND_IN.encode() not in data[start : end + len(_STAND_IN)] or end - start > 20:
            yield line_in(passage.place, line)
        is_found = True
    if not is_found and _holds_secret(text):  # in a text that is JSON, which is read as a whole
        yield passage.place or "the text"


def _single_braces(template: Template) -> Iterator[tuple[str, str]]:
    seen = set()
    for passage in template.passages:
        data, line, at = passage.source.encode(), 1, 0
        for found in _SINGLE_BRACES.finditer(data):
            if not found[1] or (name := found[2].decode()) in seen:
                continue
            seen.add(name)
            # Whoever uses double braces knows them, and means single ones as a pattern for the answer.
            if not template.variables or name in template.variables:
                line, at = line + data.count(b"\n", at, found.start(1)), found.start(1)
                advice = f"is sent as it stands. If it is meant as a variable, write {{{{{name}}}}}."
                yield line_in(passage.place, line), f"{found[1].decode()} {advice}"
