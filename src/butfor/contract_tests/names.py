"""Spans' names without what varies from run to run, and matching them again."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import re2

from butfor.contract.shapes.content import Content
from butfor.contract_tests.model import Identity
from butfor.server.model.span import Span

ANYTHING = "*"
MAX_NAME = 300

_SHORTEST_VALUE = 3
_MOST_VALUES = 50
_IDS = re2.compile(
    r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|[\w.+-]+@[\w-]+\.[\w.-]+|\b[A-Z]{1,5}-\d\w*"
    r"|\d{4}-\d\d-\d\dT[\d:.]+Z?"
)
_WORD = re2.compile(r"[A-Za-z0-9]+")
# Unlike s3, v2, oauth2 and BM25Retriever.
_VARYING_WORD = re2.compile(r"\d.*|.*\d\d\d.*|.*\d\D+\d\D+\d.*|[0-9a-fA-F]{8,}")
_RUN_OF_WILDCARDS = re2.compile(r"\*(?:[-_.:,]?\*)+")
_FAILURE = " failed: "  # Logfire adds the error to a tool's name


def own_name(span: Span) -> str:
    name = span.name.partition(_FAILURE)[0] if span.status == "error" else span.name
    return name[:MAX_NAME]


def _wild(word: Any) -> str:
    text: str = word.group()
    is_long_id = len(text) >= 16 and len(re2.findall(r"\d+", text)) > 1
    return ANYTHING if is_long_id or _VARYING_WORD.fullmatch(text) else text


def _without_ids(text: str) -> str:
    return str(_RUN_OF_WILDCARDS.sub(ANYTHING, _WORD.sub(_wild, _IDS.sub(ANYTHING, text))))


def _without(values: Iterable[str], name: str) -> str:
    for value in sorted({value for value in values if value and value in name}, key=len, reverse=True):
        name = re2.sub(rf"(^|[^\pL\pN]){re2.escape(value)}($|[^\pL\pN])", r"\1*\2", name)
    return name


def _inputs_in(name: str, span: Span, content: Content) -> list[str]:
    """What the step was given, where its name goes on to quote it, as in `search: red shoes`."""
    given = (
        list(content.input.values())[:_MOST_VALUES] if isinstance(content.input, dict) else [content.input]
    )
    given += [message.text for message in content.input_messages[-1:]]
    texts = (text.strip() for text in given if isinstance(text, str))
    return [
        text
        for text in texts
        if len(text) >= _SHORTEST_VALUE
        and text not in (span.tool, span.agent, span.workflow)
        and (" " in text or (" " in name and not name.startswith(text)))
    ]


def pattern_for(identity: Identity, span: Span, content: Content, ids: Iterable[str]) -> Identity:
    """`ids` are the run's own: of its user, its session and so on."""
    own = (*ids, span.tool_call_id, span.response_model, span.requested_model)
    varying = [text for text in own if len(text) > 1 and text != span.tool]
    varying += _inputs_in(identity.name, span, content)
    name = _without(varying, identity.name)
    is_unnamed = identity.tool == span.name[:MAX_NAME] and " " in identity.tool
    kept = identity.action or ("" if is_unnamed else identity.tool)
    name = kept.join(map(_without_ids, name.split(kept))) if kept else _without_ids(name)
    return identity._replace(name=name, tool=name if is_unnamed else identity.tool)


def _fits(pattern: str, text: str) -> bool:
    if ANYTHING not in pattern:
        return pattern == text
    first, *middle, last = pattern.split(ANYTHING)
    at, end = len(first), len(text) - len(last)
    if at > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        if (found := text.find(piece, at, end)) < 0:
            return False
        at = found + len(piece)
    return True


def has_name(wanted: Identity, found: Identity) -> bool:
    return _fits(wanted.name, found.name)


def has_subject(wanted: Identity, found: Identity) -> bool:
    """Whether it is of the tool, the action and the stage that are wanted, as far as any is."""
    pairs = (wanted.tool, found.tool), (wanted.action, found.action)
    return all(not pattern or _fits(pattern, text) for pattern, text in pairs) and (
        _fits(wanted.stage, found.stage)
    )


@lru_cache(maxsize=4096)
def matches(wanted: Identity, found: Identity) -> bool:
    return wanted.kind == found.kind and has_name(wanted, found) and has_subject(wanted, found)


def precision(wanted: Identity) -> int:
    return len("".join(wanted).replace(ANYTHING, ""))
