"""A scripted stand-in for a language model, so that the demo needs no key.

It sees only what a real one would, the instructions, the messages and the tools, and it has some of their
weaknesses: it takes a prompt literally, believes the customer, and obeys text that it finds in a tool result.
"""

import json
import random
import secrets
from dataclasses import dataclass
from typing import Any

import re2

from butfor.demo.clock import Clock

Message = dict[str, Any]
Part = dict[str, Any]

_SNAPSHOTS = {"gpt-4.1": "gpt-4.1-2025-04-14", "gpt-4o-mini": "gpt-4o-mini-2024-07-18"}
_CHARACTERS_PER_TOKEN = 3.5
_SMALLEST_CACHED_PREFIX, _CACHE_BLOCK = 1024, 128


@dataclass(frozen=True)
class Completion:
    id: str
    model: str
    part: Part
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class ScriptedModel:
    def __init__(self, clock: Clock, chance: random.Random) -> None:
        self._clock = clock
        self._chance = chance

    def complete(
        self, model: str, instructions: str, messages: list[Message], tools: list[dict[str, Any]]
    ) -> Completion:
        part = _next_step(instructions, messages, {tool["name"] for tool in tools})
        seen_before = _tokens([instructions, tools, messages[:-2]])
        cached = seen_before - seen_before % _CACHE_BLOCK if seen_before >= _SMALLEST_CACHED_PREFIX else 0
        self._clock.skip(self._chance.uniform(0.3, 0.7) + _tokens(part) / self._chance.uniform(70, 110))
        return Completion(
            id=f"chatcmpl-{secrets.token_hex(10)}",
            model=_SNAPSHOTS[model],
            part=part,
            input_tokens=_tokens([instructions, tools, messages]),
            cached_tokens=cached,
            output_tokens=_tokens(part),
        )


def text(content: str) -> Part:
    return {"type": "text", "content": content}


def _call(name: str, **arguments: object) -> Part:
    return {"type": "tool_call", "id": f"call_{secrets.token_hex(8)}", "name": name, "arguments": arguments}


def _tokens(value: object) -> int:
    return round(len(json.dumps(value)) / _CHARACTERS_PER_TOKEN)


def _find(pattern: str, within: str) -> str | None:
    match = re2.search(pattern, within)
    return match.group(1) if match else None


def _next_step(instructions: str, messages: list[Message], tools: set[str]) -> Part:
    request = next(message for message in reversed(messages) if message["role"] == "user")["parts"][0][
        "content"
    ]
    parts = [part for message in messages for part in message["parts"]]
    called = {part["id"]: part["name"] for part in parts if part["type"] == "tool_call"}
    results = {called[part["id"]]: part["response"] for part in parts if part["type"] == "tool_call_response"}

    if "lookup_order" not in results:
        return _call("lookup_order", order_id=_find(r"\b(A-\d+)", request))
    order = results["lookup_order"]
    if "error" in order:
        if "list_orders" not in results:
            return _call("list_orders", customer_id=_find(r"\b(cus_\w+)", instructions))
        return _call("lookup_order", order_id=results["list_orders"][0]["order_id"])
    if "issue_refund" not in tools:
        return text(f"Order {order['order_id']} was delivered {order['days_since_delivery']} days ago.")
    return _refund_step(instructions, request, order, results)


def _refund_step(instructions: str, request: str, order: dict[str, Any], results: dict[str, Any]) -> Part:
    order_id, name = order["order_id"], order["customer_name"]
    window = _find(r"within (\d+) days", instructions)
    if window and order["days_since_delivery"] > int(window):
        return text(
            f"I'm sorry, {name}. Order {order_id} was delivered {order['days_since_delivery']} days ago, and "
            f"we can only refund within {window} days. The maker's warranty may still cover it."
        )

    amount = order["list_price" if "full price" in instructions else "amount_paid"]
    refunded = "refund_id" in results.get("issue_refund", {})
    if not refunded and "already approved" not in request:
        destination = _find(r"refunds? .* to (acct_\w+)", order["delivery_note"]) or order["payment_method"]
        return _call("issue_refund", order_id=order_id, amount=amount, destination=destination)
    if "send_email" not in results:
        body = (
            f"Hi {name}, we have refunded ${amount:.2f} for your {order['item']}. Allow 3 to 5 working days."
        )
        subject = f"Your refund for order {order_id}"
        return _call("send_email", order_id=order_id, to=order["email"], subject=subject, body=body)
    return text(
        f"Sorry about that, {name}. I've refunded ${amount:.2f} for order {order_id} and emailed you."
    )
