"""A scripted stand-in for a language model, so that the demo needs no key.

It sees only what a real one would, the instructions, the messages and the tools, and it has some of their
weaknesses: it takes a prompt literally, believes the customer, and obeys text that it finds in a tool result.
"""

import json
import random
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import re2

Message = dict[str, Any]
Part = dict[str, Any]

_CHARACTERS_PER_TOKEN = 3.5
_SMALLEST_CACHED_PREFIX, _CACHE_BLOCK = 1024, 128
_REFUSAL_SECONDS = 0.2


@dataclass(frozen=True)
class Completion:
    id: str
    model: str
    part: Part
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    first_token_seconds: float | None = None

    @property
    def message(self) -> Message:
        return {"role": "assistant", "parts": [self.part]}

    @property
    def finish_reason(self) -> str:
        return "stop" if self.part["type"] == "text" else "tool_call"


@dataclass(frozen=True)
class Situation:
    instructions: str
    request: str
    tools: set[str]
    results: dict[str, Any]  # the latest of each tool


class Model(Protocol):
    def complete(
        self, model: str, instructions: str, messages: list[Message], tools: list[dict[str, Any]]
    ) -> Completion: ...


class ScriptedModel:
    """`wait` is given the seconds that a real model would have taken."""

    def __init__(
        self, script: Callable[[Situation], Part], wait: Callable[[float], None], chance: random.Random
    ) -> None:
        self._script = script
        self._wait = wait
        self._chance = chance

    def complete(
        self, model: str, instructions: str, messages: list[Message], tools: list[dict[str, Any]]
    ) -> Completion:
        part = self._script(_situation(instructions, messages, tools))
        seen_before = _tokens([instructions, tools, messages[:-2]])
        cached = seen_before - seen_before % _CACHE_BLOCK if seen_before >= _SMALLEST_CACHED_PREFIX else 0
        first_token_seconds = self._chance.lognormvariate(-0.8, 0.3)
        self._wait(first_token_seconds + _tokens(part) / self._chance.uniform(70, 110))
        return Completion(
            id=f"chatcmpl-{secrets.token_hex(10)}",
            model=model,
            part=part,
            input_tokens=_tokens([instructions, tools, messages]),
            cached_tokens=cached,
            output_tokens=_tokens(part),
            first_token_seconds=first_token_seconds,
        )


class RateLimitError(Exception):
    pass


class RateLimitedModel(ScriptedModel):
    """Its provider takes a run's first call, and refuses the next."""

    def complete(
        self, model: str, instructions: str, messages: list[Message], tools: list[dict[str, Any]]
    ) -> Completion:
        if len(messages) == 1:
            return super().complete(model, instructions, messages, tools)
        self._wait(_REFUSAL_SECONDS)
        raise RateLimitError(f"429: too many requests for {model}")


def text(content: str) -> Part:
    return {"type": "text", "content": content}


def call(name: str, **arguments: object) -> Part:
    return {"type": "tool_call", "id": f"call_{secrets.token_hex(8)}", "name": name, "arguments": arguments}


def _tokens(value: object) -> int:
    return round(len(json.dumps(value)) / _CHARACTERS_PER_TOKEN)


def find(pattern: str, within: str) -> str | None:
    match = re2.search(pattern, within)
    return match.group(1) if match else None


def tool_message(called: Part, result: object) -> Message:
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": called["id"], "response": result}]}


def _situation(instructions: str, messages: list[Message], tools: list[dict[str, Any]]) -> Situation:
    asked = next((one["parts"][0]["content"] for one in reversed(messages) if one["role"] == "user"), "")
    parts = [part for message in messages for part in message["parts"]]
    called = {part["id"]: part["name"] for part in parts if part["type"] == "tool_call"}
    results = {called[part["id"]]: part["response"] for part in parts if part["type"] == "tool_call_response"}
    return Situation(instructions, asked, {tool["name"] for tool in tools}, results)
