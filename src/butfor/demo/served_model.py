"""A model behind OpenAI's chat completions API."""

from typing import Any

import httpx

from butfor.demo import chat_format
from butfor.demo.model import Completion, Message


class ServedModel:
    def __init__(self, url: str) -> None:
        self._http = httpx.Client(base_url=url, timeout=60, trust_env=False)

    def complete(
        self, model: str, instructions: str, messages: list[Message], tools: list[dict[str, Any]]
    ) -> Completion:
        request = chat_format.request(model, instructions, messages, tools)
        return chat_format.read_reply(
            self._http.post("/chat/completions", json=request).raise_for_status().json()
        )
