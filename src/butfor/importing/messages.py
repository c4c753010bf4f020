"""Chat messages in OpenAI's formats or in Anthropic's, as messages of the GenAI conventions."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from butfor.contract.jsontext import decoded
from butfor.importing.report import UnreadableError

Object = dict[str, Any]

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_TEXTS = ("text", "input_text", "output_text", "summary_text", "refusal")
_CALLS = ("tool_use", "function_call", "custom_tool_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output")
# The Responses API lists these beside messages, with no role.
_ITEM_ROLES = {
    **dict.fromkeys(("function_call", "custom_tool_call", "reasoning", "web_search_call"), "assistant"),
    **dict.fromkeys(("file_search_call", "code_interpreter_call", "mcp_call", "mcp_list_tools"), "assistant"),
    **dict.fromkeys(("function_call_output", "custom_tool_call_output"), "tool"),
}
_YEAR_2200 = 7_258_118_400


@dataclass(slots=True)
class Message:
    """A tool's result has `name` and `is_error` too, where the transcript gives them."""

    role: str
    parts: list[Object]
    time_ns: int | None = None
    response: Object = field(default_factory=dict)  # where a reply's id, model and usage stand


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def is_message(value: Any) -> bool:
    fields = as_object(value)
    return (
        "role" in fields
        or "role" in as_object(fields.get("message"))
        or str(fields.get("type")) in _ITEM_ROLES
    )


def _seconds(written: str) -> float:
    moment = datetime.fromisoformat(written.strip().upper().removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def recorded_time(fields: Object) -> int | None:
    """From ISO 8601 (UTC unless it says otherwise), or seconds or a finer unit since 1970."""
    stamp = next((fields[key] for key in ("timestamp", "created_at", "created") if fields.get(key)), None)
    if isinstance(stamp, str):
        with suppress(ValueError):
            stamp = int(stamp) if stamp.isdigit() else _seconds(stamp)
    if stamp is None:
        return None
    for per_second in (1, 10**3, 10**6, 10**9):
        if isinstance(stamp, int | float) and 0 < stamp < _YEAR_2200 * per_second:
            return round(stamp * 10**6 / per_second) * 1000
    raise UnreadableError(f"The time {str(stamp)[:40]!r} is not like 2026-03-01T12:00:00Z or 1772366400.")


def read_messages(entries: list[Any]) -> list[Message]:
    messages: list[Message] = []
    for number, entry in enumerate(entries, 1):
        fields = as_object(entry)
        fields = fields if "role" in fields else fields | as_object(fields.get("message"))
        if not (is_message(entry) and ("role" in fields or str(fields.get("type")) in _ITEM_ROLES)):
            raise UnreadableError(f'Message {number} has no "role".')
        role = _ROLES.get(str(fields.get("role")).strip().lower()) or _ITEM_ROLES.get(str(fields.get("type")))
        if role is None:
            shown = str(fields["role"])[:40]
            raise UnreadableError(
                f"Message {number} has the role {shown!r}, not system, user, assistant or tool."
            )
        message = Message(role, _parts(fields, role), recorded_time(fields), dict(fields))
        if messages and _is_one_reply(messages[-1], message):
            messages[-1].parts += message.parts
            messages[-1].response |= fields
        else:
            messages += _results_apart(message)
    return messages


def _is_one_reply(earlier: Message, later: Message) -> bool:
    """Logs of streamed replies have an entry for each block, and the Responses API an item for each."""
    if not earlier.role == later.role == "assistant":
        return False
    is_item = "role" not in later.response or earlier.response.get("type") == "reasoning"
    return is_item or (later.response.get("id") or 0) == earlier.response.get("id")


def _results_apart(message: Message) -> list[Message]:
    """Anthropic puts tools' results in the user's message, but they are not the user's words."""
    results = [part for part in message.parts if part["type"] == "tool_call_response"]
    others = [part for part in message.parts if part["type"] != "tool_call_response"]
    apart = [Message("tool", [result], message.time_ns) for result in results]
    if not others:
        return apart or [message]
    rest = Message(message.role, others, message.time_ns, message.response)
    return [rest, *apart] if message.role == "assistant" else [*apart, rest]


def _parts(fields: Object, role: str) -> list[Object]:
    if "role" not in fields:
        return read_parts(fields)
    content = fields.get("content", fields.get("parts"))
    if role == "tool":
        blocks = content if isinstance(content, list) else []
        is_wrapped = blocks and all(as_object(block).get("type") in _RESULTS for block in blocks)
        return read_parts(content) if is_wrapped else [_result(fields)]
    thought = fields.get("reasoning_content") or fields.get("reasoning")
    calls = decoded(fields.get("tool_calls") or fields.get("function_call") or [])
    return [
        *([{"type": "reasoning", "content": thought}] if isinstance(thought, str) else []),
        *read_parts(content),
        *read_parts(fields.get("refusal")),
        *(_call(as_object(call)) for call in (calls if isinstance(calls, list) else [calls])),
    ]


def read_parts(content: Any) -> list[Object]:
    """Images and other blocks stay in the provider's form, which the server reads."""
    if isinstance(content, list):
        return [part for block in content for part in read_parts(block)]
    if not isinstance(content, dict):
        return [] if content in (None, "") else [{"type": "text", "content": str(content)}]
    kind = content.get("type")
    if kind in _TEXTS:
        return read_parts(content.get("text") or content.get("refusal") or content.get("content"))
    if kind in ("thinking", "reasoning"):
        thoughts = read_parts(content.get("thinking") or content.get("summary") or content.get("content"))
        return [thought | {"type": "reasoning"} for thought in thoughts]
    if kind in _CALLS:
        return [_call(content)]
    if kind in _RESULTS:
        return [_result(content)]
    return [content if isinstance(kind, str) else {"type": "data", "content": content}]


def _call(call: Object) -> Object:
    named = call.get("function") or call.get("custom")
    function = as_object(named) or call
    name = named if isinstance(named, str) else function.get("name")
    if not isinstance(name, str) or not name:
        raise UnreadableError("A tool call has no name.")
    arguments = next((function[key] for key in ("arguments", "input", "args") if key in function), None)
    call_id = call.get("call_id") or call.get("id")
    return {
        "type": "tool_call",
        "id": call_id and str(call_id),
        "name": name,
        "arguments": decoded(arguments),
    }


def _result(fields: Object) -> Object:
    response = fields.get("content", fields.get("output"))
    if (
        isinstance(response, list)
        and response
        and all(as_object(block).get("type") in _TEXTS for block in response)
    ):
        response = "\n".join(str(part.get("content", "")) for part in read_parts(response))
    error = fields.get("error")
    call_id = fields.get("tool_call_id") or fields.get("tool_use_id") or fields.get("call_id")
    result = {
        "type": "tool_call_response",
        "id": call_id and str(call_id),
        "response": response or error or response,
    }
    # OpenAI's format has no flag for a failure, so by custom the text says so.
    says_error = isinstance(response, str) and response[:6].lower() == "error:" and "is_error" not in fields
    if error or says_error or fields.get("is_error") is True or fields.get("status") == "error":
        result["is_error"] = True
    return result | ({"name": fields["name"]} if isinstance(fields.get("name"), str) else {})
