"""Versions made from the text of a tool's definition or of a system prompt."""

import hashlib
import inspect
import json
from collections.abc import Iterable
from typing import Any

import re2

from butfor.contract.masks import MASKS
from butfor.language.memos import memo
from butfor.server.analysis.makeup.agents import UUID
from butfor.server.model.capture import STAND_IN
from butfor.server.model.content import Content, ToolDefinition
from butfor.server.model.makeup import DIGEST_PREFIX

VARIABLE = "⟨…⟩"

_DIGEST_LENGTH = 12
_DEEPEST = 32
_SHORTEST_ID = 5
_SCHEMA_MAPS = frozenset({"properties", "patternProperties", "$defs", "definitions"})
_SCHEMA_HOLDERS = frozenset(
    {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else"}
)
_UNORDERED = frozenset({"required", "enum", "type", "anyOf", "oneOf", "allOf"})
# Generators add these by themselves, from a function's or a class's name.
_NOISE = frozenset({"$schema", "$id", "title"})

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = rf"(?:\d{{4}}-\d\d-\d\d|(?:\d\d?[/.]\d\d?[/.]|{_MONTH} {_DAY},? |{_DAY} {_MONTH},? )\d{{4}})"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d)?"
_PER_RUN = re2.compile(rf"\b(?:{_WEEKDAY}{_DATE}(?:(?:T|,? +| at ){_TIME})?|{UUID})\b")


def _digest(text: str) -> str:
    return DIGEST_PREFIX + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _plain_schema(schema: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        return schema
    if isinstance(schema, list):
        return [_plain_schema(item, depth + 1) for item in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {}
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            value = {name: _plain_schema(member, depth + 1) for name, member in value.items()}
        elif keyword in _SCHEMA_HOLDERS:
            value = _plain_schema(value, depth + 1)
        elif keyword == "type" and isinstance(value, str):
            value = value.lower()  # Gemini writes OBJECT
        elif keyword == "description" and isinstance(value, str):
            value = inspect.cleandoc(value).strip()
        if keyword in _UNORDERED and isinstance(value, list):
            value = sorted(map(_whole, value), key=_json)
        is_empty = keyword in ("required", "properties", "description") and not value
        if keyword not in _NOISE and not is_empty:
            plain[keyword] = _whole(value)
    return plain


def plain_definition(definition: ToolDefinition) -> dict[str, Any]:
    """The same for one definition in any dialect, provider's wrapping or order of keys."""
    description = inspect.cleandoc(definition.description).strip()
    parameters = _plain_schema(definition.parameters)
    if isinstance(parameters, dict) and parameters.get("description") == description:
        del parameters["description"]
    return {
        "description": description,
        "parameters": {} if parameters in (None, {"type": "object"}) else parameters,
    }


@memo(4096)
def _schema_digest(sent: str) -> str:
    return _digest(_json(plain_definition(ToolDefinition("", *json.loads(sent)))))


def schema_digest(definition: ToolDefinition) -> str:
    """Empty where no more than the tool's name was recorded, or a policy took a piece."""
    if not definition.description and definition.parameters is None:
        return ""
    sent = json.dumps([definition.description, definition.parameters], default=str)
    return "" if STAND_IN in sent else _schema_digest(sent)


def system_prompt(content: Content, ids: Iterable[str] = ()) -> str:
    """Without dates, UUIDs and the run's own `ids`. Empty where it was not recorded."""
    opening = []
    for message in content.input_messages:
        if message.role != "system":
            break
        opening.append(message.text)
    text = "\n".join(opening).replace("\r\n", "\n").strip()
    if text.startswith(MASKS):
        return ""
    for value in sorted(ids, key=len, reverse=True):
        # A tenant called "support" is a word of the prompt as well.
        if len(value) >= _SHORTEST_ID and not value.isalpha():
            text = text.replace(value, VARIABLE)
    return _without_dates(text)


@memo(64)
def _without_dates(text: str) -> str:
    return str(_PER_RUN.sub(VARIABLE, text))


@memo(64)
def prompt_digest(text: str) -> str:
    return _digest(text) if text else ""
