"""Conversations that are sent as one event or log record for each message."""

from collections.abc import Iterable
from typing import Any

from butfor.contract.jsontext import decoded
from butfor.contract.shapes.messages import read_message
from butfor.contract.shapes.parts import are_blocks
from butfor.contract.shapes.values import as_list, as_object, first, text
from butfor.server.model.content import Content
from butfor.server.model.raw import Event

_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"


def read_message_events(events: Iterable[Event]) -> Content:
    content = Content()
    for event in sorted(events, key=lambda event: event.time_ns):
        name = text(event.attributes.get("event.name")) or event.name
        if name != _CHOICE and name not in _ROLES:
            continue
        fields = as_object(event.body) or as_object(event.attributes.get("gen_ai.event.content"))
        fields = fields or event.attributes | ({"content": event.body} if event.body else {})
        messages = content.output_messages if name == _CHOICE else content.input_messages
        messages += read_message(_message_in(fields), _ROLES.get(name, "assistant"))
    return content


def read_listed_events(value: Any) -> Content:
    """The same events as a JSON list in one attribute. The answer may be a last assistant message."""
    content = read_message_events(Event("", 0, as_object(item)) for item in as_list(value))
    if not content.output_messages:
        asked = content.input_messages
        while asked and asked[-1].role == "assistant":
            content.output_messages.append(asked.pop())
        content.output_messages.reverse()
    return content


def _message_in(fields: dict[str, Any]) -> dict[str, Any]:
    """Span events hold only flat values, so a message or its blocks may be JSON in a string."""
    said = first(fields, "message", "content")
    structured = decoded(said)
    if isinstance(structured, dict) and ("parts" in structured or isinstance(fields.get("message"), dict)):
        return structured
    if isinstance(structured, dict) and "message" in fields and "role" in structured:
        return structured
    return fields | {"content": structured if are_blocks(structured) else said}
