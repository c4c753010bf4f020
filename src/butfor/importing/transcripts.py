"""Finds the conversation in a JSON value, and what is said about it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from butfor.importing.messages import (
    Message,
    Object,
    as_object,
    is_message,
    read_messages,
    read_parts,
    recorded_time,
)
from butfor.importing.report import UnreadableError

DEFAULT_WORKFLOW = "imported"

_WRAPPERS = ("request", "body")
_REPLY_KEYS = ("id", "model", "usage")
_SHOWN_KEYS = 6


@dataclass(slots=True)
class Transcript:
    trace_id: str
    workflow: str
    messages: list[Message]
    fields: Object  # what stood beside the messages: model, tools, ids, metadata
    start_ns: int | None
    place: str


def holds_messages(value: Any) -> bool:
    return _messages_key(_unwrapped(split(value)[0])) is not None


def split(value: Any) -> list[Any]:
    """The conversations in an export such as {"conversations": [...]}, or else the value alone."""
    if _messages_key(_unwrapped(value)) is None:
        for member in as_object(value).values():
            if isinstance(member, list) and member and _messages_key(_unwrapped(member[0])):
                return member
    return [value]


def read_transcript(value: Any, workflow: str | None, place: str) -> Transcript:
    """Its id depends on what it says and on the workflow alone, not on the file or its layout."""
    fields = _unwrapped(value)
    key = _messages_key(fields)
    if key is None:
        raise UnreadableError(_unknown(value))
    entries = fields[key] if isinstance(fields[key], list) else [{"role": "user", "content": fields[key]}]
    messages = read_messages(entries + _reply(fields))
    if system := read_parts(fields.get("system") or fields.get("instructions")):
        messages.insert(0, Message("system", system))
    if messages[-1].role == "assistant" and isinstance(fields.get("usage"), dict):
        messages[-1].response = {"usage": fields["usage"]} | messages[-1].response
    named = fields.get("workflow")
    workflow = workflow or (named if named and isinstance(named, str) else DEFAULT_WORKFLOW)
    trace_id = hashlib.sha256(json.dumps([workflow, fields], sort_keys=True).encode()).hexdigest()[:32]
    start_ns = next((message.time_ns for message in messages if message.time_ns), None) or recorded_time(
        fields
    )
    return Transcript(
        trace_id, workflow, messages, {k: v for k, v in fields.items() if k != key}, start_ns, place
    )


def _unwrapped(value: Any) -> Object:
    fields: Object = {"messages": value} if isinstance(value, list) else as_object(value)
    for wrapper in _WRAPPERS:
        if isinstance(fields.get(wrapper), dict):
            fields = {key: member for key, member in fields.items() if key != wrapper} | fields[wrapper]
    return fields


def _messages_key(fields: Object) -> str | None:
    for key in ("messages", "input", *fields):
        entries = fields.get(key)
        if key not in ("choices", "output") and isinstance(entries, list) and any(map(is_message, entries)):
            return key
    return "input" if isinstance(fields.get("input"), str) and _reply(fields) else None


def _reply(fields: Object) -> list[Object]:
    """The provider's response, where it is recorded beside the request."""
    response = as_object(fields.get("response")) or fields
    response = as_object(response.get("body")) or response
    about = {key: response[key] for key in _REPLY_KEYS if key in response}
    if isinstance(choices := response.get("choices"), list) and choices and is_message(choices[0]):
        return [about | choices[0]]
    if isinstance(items := response.get("output"), list) and items and all(map(is_message, items)):
        return [item | about for item in items]
    return [response] if "role" in response and response is not fields else []


def _unknown(value: Any) -> str:
    if as_object(value).get("messages") == [] or value == []:
        return "The conversation has no messages."
    keys = ", ".join(key[:30] for key in list(as_object(value))[:_SHOWN_KEYS])
    return (
        'This is neither OTLP ("resourceSpans", "resourceLogs") nor a transcript ("messages" with roles).'
        + (f" Its keys: {keys}." if keys else "")
    )
