"""Stands in for OpenAI's Chat Completions and Responses APIs, so that the examples need no key."""

import json
import re
import secrets
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MODEL = "gpt-4o-mini-2024-07-18"
Json = dict[str, Any]


@dataclass
class Turn:
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    calls: dict[str, Json] = field(default_factory=dict)
    answer: str | None = None


def next_turn(history: list[Json]) -> Turn:
    """Two tool calls at once, then a refund of what the first one returned, then the answer."""
    question = next(item["content"] for item in history if item.get("role") == "user")
    order_id = match[0] if (match := re.search(r"B-\w+", str(question))) else "B-2001"
    results = [
        str(item.get("output") or item["content"])
        for item in history
        if item.get("role") == "tool" or item.get("type") == "function_call_output"
    ]
    if not results:
        return Turn(1200, 0, 40, {"lookup_order": {"order_id": order_id}, "read_policy": {"topic": "leaks"}})
    paid = float(re.findall(r"paid\W+([\d.]+)", " ".join(results))[0])
    if len(results) == 2:
        return Turn(1350, 1024, 25, {"issue_refund": {"order_id": order_id, "amount": paid}})
    if "denied" in results[-1]:
        return Turn(1450, 1280, 18, answer=f"I am not allowed to refund ${paid:.2f} for order {order_id}.")
    return Turn(1450, 1280, 18, answer=f"I have refunded ${paid:.2f} for order {order_id}.")


def chat_completion(turn: Turn) -> Json:
    message: Json = {"role": "assistant", "content": turn.answer}
    if turn.calls:
        message["tool_calls"] = [
            {
                "id": _id("call_"),
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(given)},
            }
            for name, given in turn.calls.items()
        ]
    return {
        "id": _id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": MODEL,
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if turn.calls else "stop"}
        ],
        "usage": {
            "prompt_tokens": turn.input_tokens,
            "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
            "completion_tokens": turn.output_tokens,
            "total_tokens": turn.input_tokens + turn.output_tokens,
        },
    }


def response(turn: Turn) -> Json:
    calls: list[Json] = [
        {"type": "function_call", "call_id": _id("call_"), "name": name, "arguments": json.dumps(given)}
        for name, given in turn.calls.items()
    ]
    text = {"type": "output_text", "text": turn.answer, "annotations": []}
    output = calls or [{"type": "message", "role": "assistant", "content": [text]}]
    return {
        "id": _id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": MODEL,
        "status": "completed",
        "output": [item | {"id": _id("item_"), "status": "completed"} for item in output],
        "usage": {
            "input_tokens": turn.input_tokens,
            "input_tokens_details": {"cached_tokens": turn.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": turn.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": turn.input_tokens + turn.output_tokens,
        },
    }


def _id(prefix: str) -> str:
    return prefix + secrets.token_hex(8)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/responses"):
            reply = response(next_turn(request["input"])) | {"instructions": request.get("instructions")}
        else:
            reply = chat_completion(next_turn(request["messages"]))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(
        f"export OPENAI_API_KEY=unused OPENAI_BASE_URL=http://127.0.0.1:{server.server_port}/v1", flush=True
    )
    server.serve_forever()
