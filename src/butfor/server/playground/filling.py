"""From a template and its values to what a model is sent."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from butfor.contract.jsontext import nests_too_deep
from butfor.contract.shapes.messages import read_messages
from butfor.server.analysis.wording import counted, listed, quoted
from butfor.server.playground.messages import ChatMessage, as_chat
from butfor.server.playground.settings import chat_parameters, functions_of
from butfor.server.providers.conversation import Conversation
from butfor.templates import Template, TemplateError
from butfor.templates.validation import ROLES, tool_name

MAX_CHARACTERS = 8 * 2**20

_FIELDS = {"role": str, "content": str, "name": str, "tool_call_id": str, "tool_calls": list}


def conversation_of(template: Template, values: Mapping[str, Any], then: Sequence[Any] = ()) -> Conversation:
    """`then` are messages that follow the template's. Raises TemplateError."""
    if nests_too_deep([dict(values), list(then)]):
        raise TemplateError("The values nest too deeply.")
    # Some endpoints refuse a message that says nothing, such as a system message that was left blank.
    messages = [one for one in _sendable([*template.render_messages(values), *then]) if not _is_blank(one)]
    if not messages:
        raise TemplateError("There is no message to send.")
    if (size := len(json.dumps(messages, ensure_ascii=False))) > MAX_CHARACTERS:
        raise TemplateError(f"The messages have {size:,} characters, and may have {MAX_CHARACTERS:,}.")
    tools = [function for tool in template.tools for function in functions_of(tool)]
    left_out = [quoted(tool_name(tool) or "?", 40) for tool in template.tools if not functions_of(tool)]
    remarks = [f"Only functions are sent as tools, so not {listed(left_out[:10])}."] if left_out else []
    return Conversation(messages, tools, chat_parameters(template.parameters), remarks)


def _is_plain(message: Any) -> bool:
    return (
        isinstance(message, dict)
        and message.get("role") in ROLES
        and "content" in message
        and all(key in _FIELDS and isinstance(value, _FIELDS[key]) for key, value in message.items())
        and all(isinstance(call, dict) and "function" in call for call in message.get("tool_calls", ()))
    )


def _is_blank(message: ChatMessage) -> bool:
    return not (message["content"] or message.get("tool_calls") or message["role"] == "tool")


def _sendable(messages: list[Any]) -> list[ChatMessage]:
    """A history may come in a framework's own shape."""
    if not all(map(_is_plain, messages)):
        chat = as_chat([read for message in messages for read in _read(message)])
        if chat.media:
            held = listed([counted(number, f"{kind} part") for kind, number in chat.media.items()])
            raise TemplateError(f"The messages hold {held}, and the playground sends only text.")
        messages = chat.messages
    # Some endpoints refuse an empty text beside tool calls.
    return [one | {"content": one["content"] or None} if one.get("tool_calls") else one for one in messages]


def _read(message: Any) -> list[Any]:
    if not (read := read_messages(message)) and not _is_plain(message):
        raise TemplateError(
            'A message must have a role and content, as {"role": "user", "content": "Hi"} has.'
        )
    return read
