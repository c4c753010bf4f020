"""Finds the values with which a template gave recorded messages."""

from typing import Any

from butfor.server.playground.messages import ChatMessage
from butfor.templates import Template, escape
from butfor.templates.syntax import Piece, Variable, parse

Values = dict[str, Any]


def escaped(messages: list[ChatMessage]) -> list[ChatMessage]:
    return [message | {"content": escape(message["content"])} for message in messages]


def unfilled(template: Template, sent: list[ChatMessage]) -> tuple[Template, Values] | None:
    """The template with whatever else was sent around it. With the values it renders as exactly `sent`."""
    if not (found := _reading(template, sent)):
        return None
    messages, values = found
    is_the_text = messages == [{"role": "user", "content": template.text}]
    whole = Template(template.text) if is_the_text else Template(messages=messages)
    return (whole, values) if whole.render_messages(values) == sent else None


def _reading(template: Template, sent: list[ChatMessage]) -> tuple[list[ChatMessage], Values] | None:
    if template.messages is None:
        pieces = parse(template.text or "")
        for place, message in enumerate(sent):
            if (values := _values(pieces, message["content"])) is not None:
                own = message | {"content": template.text}
                return [*escaped(sent[:place]), own, *escaped(sent[place + 1 :])], values
        return None
    spare = len(sent) - len(template.passages)
    for history in range(spare if template.placeholders else 0, -1, -1) if spare >= 0 else ():
        if reading := _aligned(template, sent, history):
            return reading
    return None


def _aligned(
    template: Template, sent: list[ChatMessage], history: int
) -> tuple[list[ChatMessage], Values] | None:
    """The first placeholder takes `history` messages, and any other none."""
    values: Values = {}
    at, passages = 0, iter(template.passages)
    for message in template.messages or ():
        if name := message.get("placeholder"):
            values.setdefault(name, sent[at : at + history])
            at, history = at + history, 0
            continue
        is_alike = sent[at]["role"] == message["role"]
        if not is_alike or (found := _values(next(passages).pieces, sent[at]["content"])) is None:
            return None
        values |= found
        at += 1
    return [*(template.messages or ()), *escaped(sent[at:])], values


def _values(pieces: list[Piece], text: str) -> Values | None:
    """Each value ends where the template's next words first stand."""
    literals = [piece for piece in pieces if isinstance(piece, str)]
    names = [piece.name for piece in pieces if isinstance(piece, Variable)]
    if not names:
        return {} if text == literals[0] else None
    at, last = len(literals[0]), len(text) - len(literals[-1])
    if at > last or not (text.startswith(literals[0]) and text.endswith(literals[-1])):
        return None
    values = {}
    for name, literal in zip(names[:-1], literals[1:], strict=False):
        if (end := text.find(literal, at, last)) < 0:
            return None
        values[name], at = text[at:end], end + len(literal)
    return values | {names[-1]: text[at:last]}
