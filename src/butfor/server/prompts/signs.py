"""Signs of injection and of leaks in what one model call was given and answered."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import json

from butfor.redaction.injection import MEANINGS, InjectionRule, find_injections
from butfor.redaction.rule import REDACTED
from butfor.server.model.content import Content, Message
from butfor.templates import Template

Sign = Literal["injection", "secret", "system_prompt"]
SignRule = InjectionRule | Literal["credential", "card", "repeated"]
Place = Literal["system", "user", "tool_result", "history", "output"]

SIGN_MEANINGS: dict[str, str] = {
    **dict(MEANINGS.items()),
    "credential": "held a secret",
    "card": "held a card number",
    "repeated": "repeats the system prompt",
}

_MARK = re.compile(rf"{re.escape(REDACTED)}|\[REDACTED card[^\]]{{0,20}}\]")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_PLACES: dict[str, Place] = {
    "system": "system",
    "developer": "system",
    "assistant": "history",
    "tool": "tool_result",
}
_BODIES = {"text": "content", "tool_call": "arguments", "tool_call_response": "response"}
_CONTEXT_CHARACTERS = 60

# Of the system prompt, in letters and digits.
_OPENING = 100
_STRETCH = 40
_SAMPLES = 50


class Passage(NamedTuple):
    place: Place
    text: str


class Found(NamedTuple):
    sign: Sign
    rule: SignRule
    passage: int  # an index into `passages_of`
    start: int
    end: int


def _written(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.encode(value, enc_hook=str).decode()


def _parts(messages: Iterable[Message]) -> Iterator[tuple[Place, str]]:
    for message in messages:
        for part in message.parts:
            if body := _BODIES.get(str(part.get("type"))):
                place = "tool_result" if body == "response" else _PLACES.get(message.role, "user")
                yield place, _written(part.get(body))


def passages_of(content: Content) -> list[Passage]:
    """Where no messages could be read, the whole input counts as the user's."""
    given = [*_parts(content.input_messages)] or [("user", _written(content.input))]
    given += [("tool_result", document.content or "") for document in content.documents]
    answered = [text for _, text in _parts(content.output_messages)] or [_written(content.output)]
    passages = [*(Passage(*one) for one in given), *(Passage("output", text) for text in answered)]
    return [passage for passage in passages if passage.text]


def letters(text: str) -> str:
    if text.isascii():  # which is twenty times as fast
        return text.encode().translate(None, _ASCII_NON_LETTERS).decode().lower()
    return _NOT_A_LETTER.sub("", text).casefold()


def _repeats(output: str, system: str) -> bool:
    """Its opening, or half of it. A quotation of one rule is neither."""
    opening = letters(system[: 4 * _OPENING])[:_OPENING]
    if len(opening) < _STRETCH or len(output) < len(opening):
        return False
    said = letters(output)
    if opening in said:
        return True
    if 3 * len(output) < len(system) or len(whole := letters(system)) < 4 * _STRETCH:
        return False
    starts = range(0, len(whole) - _STRETCH + 1, max(_STRETCH, len(whole) // _SAMPLES))
    return 2 * sum(whole[start : start + _STRETCH] in said for start in starts) >= len(starts)


def suspects(passages: Sequence[Passage]) -> Iterator[Found]:
    """Also what may be the team's own wording, which `confirmed` leaves out."""
    system = "\n".join(text for place, text in passages if place == "system")
    for index, (place, text) in enumerate(passages):
        for match in _MARK.finditer(text):
            yield Found("secret", "credential" if match[0] == REDACTED else "card", index, *match.span())
        if place == "output" and system and _repeats(text, system):
            yield Found("system_prompt", "repeated", index, 0, 0)
        if place not in ("history", "output"):
            yield from (
                Found("injection", one.rule, index, one.start, one.end) for one in find_injections(text)
            )


def _filled_in(passage: Passage, templates: Sequence[Template]) -> bytearray | None:
    """For each character, 1 unless a template wrote it. None if the passage was made from none of them."""
    sources = (source for template in templates for source in template.passages)
    for source in sources if passage.place in ("system", "user") else ():
        if source.role and _PLACES.get(source.role, "user") != passage.place:
            continue
        foreign, at = bytearray(b"\1" * len(passage.text)), 0
        for piece in source.pieces:
            if isinstance(piece, str) and (wording := piece.strip()):
                if (start := passage.text.find(wording, at)) < 0:
                    break
                at = start + len(wording)
                foreign[start:at] = bytes(len(wording))
        else:
            if at:
                return foreign
    return None


def confirmed(
    passages: Sequence[Passage], found: Iterable[Found], templates: Sequence[Template]
) -> list[Found]:
    """The first of each sign in each passage. A system message is the team's own, but for its variables."""
    first: dict[tuple[int, Sign], Found] = {}
    filled: dict[int, bytearray | None] = {}
    for one in found:
        passage = passages[one.passage]
        if one.passage not in filled:
            filled[one.passage] = _filled_in(passage, templates)
        if (foreign := filled[one.passage]) is not None:
            is_own = not any(foreign[one.start : one.end])
        else:
            is_own = one.sign == "injection" and passage.place == "system"
        if not is_own:
            first.setdefault((one.passage, one.sign), one)
    return list(first.values())


def around(text: str, start: int, end: int) -> tuple[str, str, str]:
    """What stands before, what was found, and what follows."""
    since, until = max(start - _CONTEXT_CHARACTERS, 0), end + 3 * _CONTEXT_CHARACTERS
    before = "…" * (since > 0) + text[since:start]
    return before, text[start : min(end, start + 500)], text[end:until] + "…" * (until < len(text))
