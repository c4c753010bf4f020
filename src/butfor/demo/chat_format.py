"""Between the agent's messages, which are OpenTelemetry's, and those of OpenAI's chat completions."""

import json
from typing import Any

from butfor.contract.jsontext import decoded
from butfor.demo.model import Completion, Message, Part, text

Json = dict[str, Any]


def request(model: str, instructions: str, messages: list[Message], tools: list[Json]) -> Json:
    chat = [{"role": "system", "content": instructions}, *map(_chat_message, messages)]
    functions = [{name: value for name, value in tool.items() if name != "type"} for tool in tools]
    offered = {"tools": [{"type": "function", "function": one} for one in functions]} if tools else {}
    return {"model": model, "messages": chat, **offered}


def read_request(body: Json) -> tuple[str, list[Message], list[Json]]:
    """The instructions, the other messages and the tools."""
    instructions = "\n".join(one["content"] for one in body["messages"] if one["role"] == "system")
    messages = [{"role": m["role"], "parts": [_part(m)]} for m in body["messages"] if m["role"] != "system"]
    return instructions, messages, [{"type": "function", **one["function"]} for one in body.get("tools", ())]


def reply(completion: Completion) -> Json:
    finish_reason = "stop" if completion.part["type"] == "text" else "tool_calls"
    return {
        "id": completion.id,
        "object": "chat.completion",
        "model": completion.model,
        "choices": [
            {"index": 0, "message": _chat_message(completion.message), "finish_reason": finish_reason}
        ],
        "usage": {
            "prompt_tokens": completion.input_tokens,
            "completion_tokens": completion.output_tokens,
            "total_tokens": completion.input_tokens + completion.output_tokens,
            "prompt_tokens_details": {"cached_tokens": completion.cached_tokens},
        },
    }


def read_reply(body: Json) -> Completion:
    usage = body["usage"]
    return Completion(
        id=body["id"],
        model=body["model"],
        part=_part(body["choices"][0]["message"]),
        input_tokens=usage["prompt_tokens"],
        cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0),
        output_tokens=usage["completion_tokens"],
    )


def _chat_message(message: Message) -> Json:
    (part,) = message["parts"]
    if part["type"] == "tool_call":
        function = {"name": part["name"], "arguments": json.dumps(part["arguments"])}
        calls = [{"id": part["id"], "type": "function", "function": function}]
        return {"role": "assistant", "content": None, "tool_calls": calls}
    if part["type"] == "tool_call_response":
        return {"role": "tool", "tool_call_id": part["id"], "content": json.dumps(part["response"])}
    return {"role": message["role"], "content": part["content"]}


def _part(message: Json) -> Part:
    if message["role"] == "tool":
        result = decoded(message["content"])
        return {"type": "tool_call_response", "id": message["tool_call_id"], "response": result}
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        return {"type": "tool_call", "id": call["id"], "name": name, "arguments": arguments}
    return text(message["content"])
