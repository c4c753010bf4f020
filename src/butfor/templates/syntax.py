"""The template language: `{{name}}` is a variable, a backslash makes braces literal, and that is all."""

from typing import NamedTuple

import re2

from butfor.redaction import redact_text
from butfor.templates.errors import TemplateError

_JINJA_WORDS = (
    "(?:end)?(?:if|for|set|macro|block|raw|with|filter|call)|elif|else|include|extends|import|from|assign"
)
# Of three or more braces, the last two open the variable.
_OPENING = re2.compile(rf"(\\*)(\{{{{2,}}|\{{%[-+]?[ \t]*(?:{_JINJA_WORDS})\b)".encode())
_LONGEST_NAME = 100
_LONGEST_TAG = 4 * _LONGEST_NAME + 40  # in bytes
_QUOTED_CHARACTERS = 60
_LITERAL = "For the braces themselves, write \\{{."


class Variable(NamedTuple):
    name: str
    line: int


Piece = str | Variable


def is_variable_name(name: str) -> bool:
    return name.isidentifier() and len(name) <= _LONGEST_NAME


def escape(text: str) -> str:
    """A template that renders as exactly this text."""
    return str(_OPENING.sub(lambda found: found[1] * 2 + b"\\" + found[2], text.encode()).decode())


def line_in(place: str, line: int) -> str:
    return f"{place}, line {line}" if place else f"line {line}"


def parse(text: str, place: str = "") -> list[Piece]:
    """Texts and variables in turn, beginning and ending with a text, which may be empty."""
    data = text.encode()
    pieces: list[Piece] = []
    literal: list[bytes] = []
    at, line = 0, 1
    for found in _OPENING.finditer(data):
        backslashes, opening = found.groups()
        line += data.count(b"\n", at, found.start())
        literal += data[at : found.start()], backslashes[: len(backslashes) // 2]
        at = found.end()
        if len(backslashes) % 2:
            literal.append(opening)
            continue
        inside, closing, _ = data[at : at + _LONGEST_TAG].partition(b"}}")
        name = inside.decode(errors="ignore").strip(" \t")
        if not (opening.startswith(b"{{") and closing and is_variable_name(name)):
            where = line_in(place, line)
            rest = data[found.end(1) :].partition(b"\n")[0].decode()
            raise TemplateError(f"{where[0].upper()}{where[1:]}: {_mistake(rest, name)}")
        pieces += b"".join([*literal, opening[2:]]).decode(), Variable(name, line)
        literal, at = [], at + len(inside) + len(closing)
    return [*pieces, b"".join([*literal, data[at:]]).decode()]


def _mistake(rest_of_line: str, inside: str) -> str:
    is_statement = rest_of_line.startswith("{%")
    tag, closing, _ = redact_text(rest_of_line).partition("%}" if is_statement else "}}")
    tag += closing
    quoted = f"“{tag[:_QUOTED_CHARACTERS]}…”" if len(tag) > _QUOTED_CHARACTERS else f"“{tag.rstrip()}”"
    no_logic = "templates have no logic. Work the text out in your code, and pass it as a variable."
    first = inside.lstrip()[:1]
    if is_statement:
        return f"{quoted} is Jinja, and {no_logic} For the characters themselves, write \\{{%."
    if first in ('"', "'"):
        return (
            f"{quoted} has doubled braces, as in an f-string. JSON needs only its own single braces, "
            f"and a variable is {{{{name}}}}. {_LITERAL}"
        )
    if first and first in "#/^>!&":
        return f"{quoted} is Mustache or Handlebars, and {no_logic} {_LITERAL}"
    if not closing:
        return f"{quoted} is not closed with }}}} on its line. {_LITERAL}"
    if any(sign in inside for sign in ".[(|"):
        return (
            f"{quoted} is an expression, and templates have no attributes, filters or calls. "
            f"Work the value out in your code, and pass it under a plain name. {_LITERAL}"
        )
    return (
        f"{quoted} is not a variable. A name has up to {_LONGEST_NAME} letters, digits and underscores, "
        f"and does not begin with a digit. {_LITERAL}"
    )
