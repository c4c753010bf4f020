"""Chat messages, requests and responses in any provider's or framework's format."""

from typing import Any

from butfor.contract.jsontext import decoded
from butfor.contract.shapes.content import Message, Part, is_repr
from butfor.contract.shapes.parts import call_part, read_parts, result_part
from butfor.contract.shapes.values import as_list, as_object, dig, first, text

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "chatbot": "assistant",
    "agent": "assistant",
    "tool-call": "assistant",
    "tool": "tool",
    "function": "tool",
    "tool-response": "tool",
}

_SPEAKERS = ("system", "user", "assistant")

# Items of OpenAI's Responses API that stand in a list of messages and have no role.
_ITEM_ROLES = {
    "function_call": "assistant",
    "custom_tool_call": "assistant",
    "reasoning": "assistant",
    "function_call_output": "tool",
    "custom_tool_call_output": "tool",
}


def role_named(name: Any) -> str | None:
    """Also reads `MessageRole.USER` and LangChain's class names, such as `AIMessageChunk`."""
    spelled = text(name).rpartition(".")[2].lower()
    return _ROLES.get(spelled.removesuffix("chunk").removesuffix("message"))


def opened(item: dict[str, Any]) -> dict[str, Any]:
    """A LangChain message's own fields, whichever way it was serialized."""
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        return {"type": dig(item, "id", -1), **item["kwargs"]}
    if item.keys() == {"type", "data"} and isinstance(item["data"], dict):
        return {"type": item["type"], **item["data"]}
    return item


def message_of(role: str, parts: list[Part]) -> list[Message]:
    """Providers that have no tool role send results as the user's or the assistant's."""
    if parts and all(part["type"] == "tool_call_response" for part in parts):
        role = "tool"
    return [Message(role, parts)] if parts else []


def read_message(item: dict[str, Any], default_role: str | None = None) -> list[Message]:
    if len(item) == 2 and type(said := item.get("content")) is str and item.get("role") in _SPEAKERS:
        return [Message(item["role"], parts)] if (parts := read_parts(said)) else []
    item = opened(item)
    if "role" not in item and (item_role := _ITEM_ROLES.get(text(item.get("type")))):
        return message_of(item_role, read_parts(item))
    role = role_named(item.get("role")) or role_named(item.get("type"))
    role = role or default_role or ("user" if "role" in item else None)
    if role is None:
        return []
    content = first(item, "parts", "content", "contents", "blocks")
    if role == "tool":
        return _read_tool_message(item, content)
    parts = read_parts(content) or read_parts(item.get("refusal"))
    if isinstance(thought := item.get("reasoning_content"), str) and thought:
        parts.insert(0, {"type": "reasoning", "content": thought})
    return message_of(role, parts + _further_calls(item, parts))


def _read_tool_message(item: dict[str, Any], content: Any) -> list[Message]:
    parts = read_parts(content) if isinstance(content, list) else []
    if any(part["type"] in ("tool_call", "tool_call_response") for part in parts):
        return message_of("tool", parts)
    call_id = first(item, "tool_call_id", "toolCallId", "id")
    if call_id is None and dig(content, "type") == "function":  # Langfuse lists definitions as messages
        return []
    if parts and all(part["type"] == "text" for part in parts) and "parts" in item:
        content = "\n".join(part["content"] for part in parts)
    return message_of("tool", [result_part(call_id, content)] if call_id or content is not None else [])


def _further_calls(item: dict[str, Any], parts: list[Part]) -> list[Part]:
    """The calls listed beside the content, unless the content holds them too."""
    if any(part["type"] == "tool_call" for part in parts):
        return []
    calls = as_list(first(item, "tool_calls", "toolCalls")) or as_list(
        dig(item, "additional_kwargs", "tool_calls")
    )
    return [call_part(call) for call in calls or [item.get("function_call")] if isinstance(call, dict)]


def read_messages(value: Any, default_role: str | None = None) -> list[Message]:
    """Without a default role, only what is plainly a message is read as one."""
    value = decoded(value)
    if isinstance(value, dict):
        return read_message(value, default_role)
    if isinstance(value, str) and is_repr(value):
        return []
    if not isinstance(value, list):
        return message_of(default_role, read_parts(value)) if default_role else []
    if len(value) == 2 and isinstance(value[0], str) and (role := _ROLES.get(value[0])):
        return message_of(role, read_parts(value[1]))
    return [message for item in value for message in read_messages(item, default_role)]


def read_instructions(value: Any) -> list[Message]:
    blocks = decoded(value)
    if isinstance(blocks, dict):
        blocks = blocks.get("parts", value)
    return message_of("system", read_parts(blocks))


def with_instructions(instructions: Any, messages: list[Message]) -> list[Message]:
    if messages and messages[0].role == "system":
        stated = read_instructions(instructions)
        return messages if stated[:1] == messages[:1] else stated + messages
    return read_instructions(instructions) + messages


def read_request(request: Any) -> list[Message]:
    """The messages in what was sent to a model."""
    if not isinstance(request, dict) or "role" in request:
        return read_messages(request, "user")
    config = as_object(request.get("config"))
    instructions = first(
        request | config, "system", "instructions", "system_instruction", "systemInstruction"
    )
    messages = read_messages(first(request, "messages", "contents", "input", "prompt", "prompts"), "user")
    return with_instructions(instructions, messages)


def read_response(response: Any) -> list[Message]:
    """The messages in what a model answered."""
    if not isinstance(response, dict) or "role" in response:
        return read_messages(response, "assistant")
    if choices := as_list(first(response, "choices", "candidates", "generations")):
        flat = [one for choice in choices for one in (choice if isinstance(choice, list) else [choice])]
        said = [first(as_object(choice), "message", "delta", "content", "text") for choice in flat]
        return [message for one in said for message in read_messages(one, "assistant")]
    inner = dig(response, "output", "message") or first(response, "output", "replies", "message", "messages")
    if inner is None and isinstance(dig(response, "content", "parts"), list):
        inner = response["content"]
    return read_messages(response if inner is None else inner, "assistant")
