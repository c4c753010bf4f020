"""What saving a version warns of."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from string import punctuation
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
_STAND_IN = "***"  # for a variable, so that `Bearer {{token}}` is no secret
_SECRET = (
    "This looks like a secret or a card number. A version never changes, and goes to the model's provider "
    "and to every application that may fetch it. Keep the secret in the tool that needs it."
)
# What other template languages would act on. Code, an address's {id} and LaTeX are skipped.
_FOREIGN = re2.compile(
    rb"```(?s:.*?)```|`[^`\n]*`"
    rb"|(?P<triple>\{\{\{ *\w{1,100} *\}\}\})|(?P<comment>\{#\s)|(?P<included>@@@langfusePrompt)"
    rb"|(?P<path>[A-Za-z]:(?:\\[\w .-]{1,60}){0,12}\\\{\{)"
    rb"|(?:^|[^/\\\w{}^])(?P<single>\$?\{[A-Za-z_][\w.]{0,99}(?:![rsa]|:[\d.,<>^]+[dfs%]?)?\})"
)
_FOREIGN_ADVICE = {
    "single": "{} is sent as it stands. A variable has double braces around a plain name.",
    "triple": "{} puts the value between braces. If you meant Mustache's unescaped value, use two braces.",
    "comment": "{} begins a comment in Jinja. Here it is sent to the model.",
    "included": "{} includes no prompt here. Use a variable, and pass it the other prompt's text.",
    "path": "The backslash in {} makes the braces literal. Write two if a variable follows.",
}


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
        "syntax": _foreign_syntax(template),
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
    data, line, at = text.encode(), 1, 0
    for start, end, _ in (finds := find_secrets(data)):
        line, at = line + data.count(b"\n", at, start), start
        if data[start:end].strip(punctuation.encode()):
            yield line_in(passage.place, line)
    if not finds and _holds_secret(text):  # in a text that is JSON, which is read as a whole
        yield passage.place or "the text"


def _foreign_syntax(template: Template) -> Iterator[tuple[str, str]]:
    seen = set()
    for passage in template.passages:
        data, line, at = passage.source.encode(), 1, 0
        for found in _FOREIGN.finditer(data):
            if (group := found.lastindex) and found[group] not in seen:
                seen.add(found[group])
                line, at = line + data.count(b"\n", at, found.start(group)), found.start(group)
                advice = _FOREIGN_ADVICE[found.lastgroup.decode()]
                yield line_in(passage.place, line), advice.format(found[group].decode().strip())
