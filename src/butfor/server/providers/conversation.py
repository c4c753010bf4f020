"""A whole conversation, with tools and parameters, as a streamed request for a chat completion."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from butfor.contract.jsontext import whole_characters
from butfor.server.analysis.wording import listed, shortened
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Endpoint

# Nothing else is passed on: gateways read addresses and models from a body, and `n` multiplies the bill.
PARAMETERS = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
    *("reasoning_effort", "verbosity", "response_format", "tool_choice", "parallel_tool_calls"),
)
OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_ABOUT_TOOLS = ("tool_choice", "parallel_tool_calls")
# Gemini wants its own signature on each earlier tool call, and takes this for a call that has none.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


@dataclass(frozen=True, slots=True)
class Conversation:
    """Messages and tools are in OpenAI's shape, and hold only text."""

    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # on what was left out before

    def most_output(self, endpoint: Endpoint) -> int:
        return min(self._asked_output() or endpoint.max_output_tokens, endpoint.max_output_tokens)

    def body(self, endpoint: Endpoint, model: str, refused: Collection[str]) -> bytes:
        messages = list(map(_signed, self.messages)) if "thought_signature" in refused else self.messages
        body: dict[str, Any] = {"model": model, "messages": messages, "stream": True}
        body |= {name: value for name, value in self._passed_on().items() if name not in refused}
        body["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = self.most_output(
            endpoint
        )
        if "stream_options" not in refused:
            body["stream_options"] = {"include_usage": True}
        if self.tools:
            body["tools"] = self.tools
        return whole_characters(json.dumps(body, ensure_ascii=False)).encode()

    def notes(self, endpoint: Endpoint, refused: Collection[str]) -> list[str]:
        """How what was sent differs from what was asked for."""
        notes = list(self.remarks)
        if unknown := [name for name in self.parameters if name not in PARAMETERS + OUTPUT_LIMITS]:
            notes.append(f"The playground does not send {shortened(listed(unknown))}.")
        if dropped := [name for name in self._passed_on() if name in refused]:
            notes.append(f"The model refuses {listed(dropped)}, so the call was made without.")
        if (self._asked_output() or 0) > endpoint.max_output_tokens:
            notes.append(f"The server allows this provider {endpoint.max_output_tokens:,} tokens of output.")
        return notes

    def _passed_on(self) -> dict[str, Any]:
        given = {name: self.parameters[name] for name in PARAMETERS if self.parameters.get(name) is not None}
        return {name: value for name, value in given.items() if self.tools or name not in _ABOUT_TOOLS}

    def _asked_output(self) -> int | None:
        for name in OUTPUT_LIMITS:
            asked = self.parameters.get(name)
            if isinstance(asked, int | float) and asked > 0 and asked % 1 == 0:
                return int(asked)
            if asked is not None:
                raise ProviderError("rejected", f"The parameter {name} must be a whole number above 0.")
        return None


def _signed(message: dict[str, Any]) -> dict[str, Any]:
    calls = [_UNSIGNED | call for call in message.get("tool_calls") or ()]
    return message | {"tool_calls": calls} if calls else message
