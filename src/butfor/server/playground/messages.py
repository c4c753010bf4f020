"""Messages in any provider's shape, as the text-only messages of a chat completion."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from butfor.contract.shapes.content import Message, Part
from butfor.server.providers.chat import as_text

ChatMessage = dict[str, Any]

NOT_RECORDED = "(not recorded)"


@dataclass(slots=True)
class Chat:
    """Providers refuse a tool call without its result, and a result without its call, so both are mended."""

    messages: list[ChatMessage] = field(default_factory=list)
    media: Counter[str] = field(default_factory=Counter)  # left out, by modality
    missing_results: int = 0
    stray_results: int = 0
    _calls: int = 0
    _unanswered: list[str] = field(default_factory=list)

    def add(self, message: Message) -> None:
        texts, calls = [], []
        for part in message.parts:
            if part["type"] in ("text", "data"):
                texts.append(as_text(part.get("content", "")))
            elif part["type"] == "tool_call":
                calls.append(self._call(part))
            elif part["type"] == "tool_call_response":
                self._add_result(part)
            elif "reasoning" not in part["type"] and "thinking" not in part["type"]:
                self.media[str(part.get("modality") or part["type"])] += 1
        if not (texts or calls):
            return
        if calls and self._unanswered and self.messages[-1]["role"] == "assistant":
            # OpenAI's Responses API lists each of the calls that were made together as an item of its own.
            self.messages[-1]["tool_calls"] += calls
        else:
            self.close_calls()
            role = "assistant" if calls else "user" if message.role == "tool" else message.role
            self.messages.append({"role": role, "content": "\n".join(texts)})
            self.messages[-1] |= {"tool_calls": calls} if calls else {}
        self._unanswered += [call["id"] for call in calls]

    def close_calls(self) -> None:
        for call_id in self._unanswered:
            self.missing_results += 1
            self.messages.append({"role": "tool", "tool_call_id": call_id, "content": NOT_RECORDED})
        self._unanswered = []

    def _call(self, part: Part) -> dict[str, Any]:
        self._calls += 1
        function = {"name": str(part.get("name")), "arguments": as_text(part.get("arguments") or {})}
        return {"id": part.get("id") or f"call_{self._calls}", "type": "function", "function": function}

    def _add_result(self, part: Part) -> None:
        response = part.get("response")
        content = NOT_RECORDED if response is None else as_text(response)
        if not self._unanswered:
            self.stray_results += 1
            self.messages.append({"role": "user", "content": content})
            return
        self.missing_results += response is None
        place = self._unanswered.index(part["id"]) if part.get("id") in self._unanswered else 0
        self.messages.append(
            {"role": "tool", "tool_call_id": self._unanswered.pop(place), "content": content}
        )


def as_chat(messages: list[Message]) -> Chat:
    chat = Chat()
    for message in messages:
        chat.add(message)
    chat.close_calls()
    return chat
