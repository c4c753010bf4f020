"""Finds the values with which a template gave recorded messages, and what the application added to it."""

from typing import Any, NamedTuple

from butfor.server.playground.messages import ChatMessage
from butfor.server.playground.model import Addition
from butfor.templates import Template, escape
from butfor.templates.syntax import Piece, Variable

Values = dict[str, Any]


class Unfilled(NamedTuple):
    """`whole` is the template with its additions. With the values it renders as exactly what was sent."""

    whole: Template
    values: Values
    additions: list[Addition]


class _Fit(NamedTuple):
    """Of a template's text within a message. What stands around it is escaped."""

    before: str
    values: Values
    after: str


# A message of the whole template, with its fit unless the application added all of it.
_Reading = list[tuple[ChatMessage, _Fit | None]]


def escaped(messages: list[ChatMessage]) -> list[ChatMessage]:
    return [message | {"content": escape(message["content"])} for message in messages]


def unfilled(template: Template, sent: list[ChatMessage]) -> Unfilled | None:
    if not (reading := _as_text(template, sent) if template.messages is None else _as_chat(template, sent)):
        return None
    values: Values = {}
    messages, additions = [], []
    for number, (message, fit) in enumerate(reading):
        if fit is None:
            additions.append(Addition(number, is_whole=True))
        elif fit.before or fit.after:
            additions.append(Addition(number, is_whole=False, before=fit.before, after=fit.after))
            message = message | {"content": fit.before + message["content"] + fit.after}
        values |= fit.values if fit else {}
        messages.append(message)
    is_the_text = messages == [{"role": "user", "content": template.text}]
    whole = Template(template.text) if is_the_text else Template(messages=messages)
    return Unfilled(whole, values, additions) if whole.render_messages(values) == sent else None


def _added(messages: list[ChatMessage]) -> _Reading:
    return [(message, None) for message in escaped(messages)]


def _as_text(template: Template, sent: list[ChatMessage]) -> _Reading | None:
    """The text is the message that has the least around it."""
    fits = [(at, _fit(template.passages[0].pieces, one["content"])) for at, one in enumerate(sent)]
    if not (found := [(len(fit.before) + len(fit.after), at, fit) for at, fit in fits if fit]):
        return None
    _, at, fit = min(found)
    return [*_added(sent[:at]), (sent[at] | {"content": template.text}, fit), *_added(sent[at + 1 :])]


def _as_chat(template: Template, sent: list[ChatMessage]) -> _Reading | None:
    spare = len(sent) - len(template.passages)
    for history in range(spare if template.placeholders else min(spare, 0), -1, -1):
        if reading := _aligned(template, sent, history):
            return reading
    return None


def _aligned(template: Template, sent: list[ChatMessage], history: int) -> _Reading | None:
    """The first placeholder takes `history` messages, and any other none."""
    reading: _Reading = []
    histories: Values = {}
    at, passages = 0, iter(template.passages)
    for message in template.messages or ():
        if name := message.get("placeholder"):
            histories.setdefault(name, sent[at : at + history])
            reading.append((message, _Fit("", histories, "")))
            at, history = at + history, 0
            continue
        is_alike = sent[at]["role"] == message["role"]
        if not (is_alike and (fit := _fit(next(passages).pieces, sent[at]["content"]))):
            return None
        reading.append((message, fit))
        at += 1
    return reading + _added(sent[at:])


def _fit(pieces: list[Piece], text: str) -> _Fit | None:
    """From the template's first words to its last. Each value ends where the next words first stand."""
    literals = [piece for piece in pieces if isinstance(piece, str)]
    names = [piece.name for piece in pieces if isinstance(piece, Variable)]
    start = text.find(literals[0])
    at = start + len(literals[0])
    last = text.rfind(literals[-1], at) if names else start
    if start < 0 or last < 0:
        return None
    values = {}
    for name, literal in zip(names[:-1], literals[1:], strict=False):
        if (end := text.find(literal, at, last)) < 0:
            return None
        values[name], at = text[at:end], end + len(literal)
    values |= dict.fromkeys(names[-1:], text[at:last])
    return _Fit(escape(text[:start]), values, escape(text[last + len(literals[-1]) :]))
