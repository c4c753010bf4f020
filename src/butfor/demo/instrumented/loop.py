"""A tool-calling loop whose every call is a step of the SDK, so that it can be replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import butfor
from butfor.contract.kinds import Effect
from butfor.demo.model import Message, Model, Part, text, tool_message
from butfor.demo.tools import Tool, definition

MAX_TURNS = 10

_WRITES = ("issue_refund", "send_email")


@dataclass(frozen=True)
class Loop:
    provider: Model
    model: str
    instructions: str
    artifacts: Mapping[str, str] = field(default_factory=dict)
    tools: Sequence[Tool] = ()

    def run(self, messages: list[Message]) -> str:
        """Until the model answers in words. Each turn is added to `messages`."""
        for _ in range(MAX_TURNS):
            messages.append(self._think(messages))
            (part,) = messages[-1]["parts"]
            if part["type"] == "text":
                return str(part["content"])
            tool = next(tool for tool in self.tools if tool.__name__ == part["name"])
            messages.append(tool_message(part, _use(tool, part)))
        raise RuntimeError(f"no answer after {MAX_TURNS} turns")

    def _think(self, messages: list[Message]) -> Message:
        model, definitions = butfor.version_of("model", self.model), [definition(tool) for tool in self.tools]
        step = butfor.llm(
            f"chat {model}",
            model=model,
            provider="openai",
            messages=[{"role": "system", "parts": [text(self.instructions)]}, *messages],
            tools=definitions or None,
            artifacts=self.artifacts,
            capture=False,  # the messages and the reply say it all
        )

        def ask() -> list[Message]:
            completion = self.provider.complete(model, self.instructions, messages, definitions)
            butfor.current_step().set(
                reply=[completion.message],
                finish_reason=completion.finish_reason,
                response_id=completion.id,
                response_model=completion.model,
                input_tokens=completion.input_tokens,
                cached_input_tokens=completion.cached_tokens,
                output_tokens=completion.output_tokens,
            )
            return [completion.message]

        return step.call(ask)[0]


def _use(tool: Tool, call: Part) -> Any:
    if call["name"] == "refund_order":  # it only hands over to an action, which a replay never performs
        step = butfor.tool(call["name"], call_id=call["id"], replay="run")
    else:
        effect: Effect = "write" if call["name"] in _WRITES else "read"
        step = butfor.tool(call["name"], call_id=call["id"], effect=effect)
    try:
        return step.call(tool, **call["arguments"])
    except (LookupError, TimeoutError) as error:
        return {"error": str(error)}
