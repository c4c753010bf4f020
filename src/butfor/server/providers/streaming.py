"""Puts a streamed chat completion together, in the many spellings of OpenAI-compatible servers. No I/O."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from butfor.contract.jsontext import decoded, parse_json
from butfor.contract.shapes.parts import read_parts
from butfor.contract.shapes.values import as_list, as_object, dig, first
from butfor.server.providers import chat
from butfor.server.providers.chat import Completion, ProposedCall
from butfor.server.providers.errors import ProviderError, too_large
from butfor.server.providers.transport import MAX_REPLY_BYTES, Reply, broken_off

PieceType = Literal["text", "reasoning", "tool_call"]

_MOST_CALLS = 1000


@dataclass(frozen=True, slots=True)
class Piece:
    """More of the answer. A tool call's `text` is more of its arguments, and `call` counts from 0."""

    type: PieceType
    text: str
    call: int | None = None
    name: str | None = None


class _Growing:
    """Text that is passed on as it comes, but for an end that may be the start of an echoed key."""

    def __init__(self, key: str) -> None:
        self._key = key if len(key) >= chat.SHORTEST_KEY else ""
        self._passed: list[str] = []
        self._held = ""

    def add(self, more: str) -> str:
        text = chat.without_key(self._held + more, self._key)
        starts = range(max(len(text) - len(self._key), 0), len(text))
        end = next((start for start in starts if self._key.startswith(text[start:])), len(text))
        self._passed.append(text[:end])
        self._held = text[end:]
        return text[:end]

    def release(self) -> str:
        held, self._held = self._held, ""
        self._passed.append(held)
        return held

    def __str__(self) -> str:
        return "".join(self._passed) + self._held


@dataclass(slots=True)
class _Call:
    number: int
    index: Any
    id: str
    name: str
    arguments: _Growing


class Assembly:
    def __init__(self, model: str, key: str, on_piece: Callable[[Piece], object]) -> None:
        self._model, self._key, self._on_piece = model, key, on_piece
        self._began = time.monotonic()
        self._texts: dict[PieceType, _Growing] = {"text": _Growing(key), "reasoning": _Growing(key)}
        self._calls: list[_Call] = []
        self._size = 0
        self._usage: Any = None
        self._ending = ""
        self._is_chat = self._has_ended = False
        self.first_token_ms: float | None = None

    def add_line(self, line: bytes) -> None:
        name, _, value = line.decode(errors="replace").partition(":")
        if name == "data" and value.strip() == "[DONE]":
            self._has_ended = True
        elif name in ("data", "error") and value.strip():
            try:
                document = parse_json(value)
            except ValueError:
                raise chat.not_a_completion() from None
            self._add({"error": document} if name == "error" else as_object(document))

    def completion(self, reply: Reply) -> Completion:
        if reply.body:  # the endpoint does not stream
            self._has_ended = True
            self._add(as_object(chat.document_of(reply)))
        if not self._is_chat:
            raise chat.not_a_completion()
        if not (self._has_ended or self._ending):
            raise broken_off()
        for type, growing in self._texts.items():
            self._pass_on(Piece(type, growing.release()))
        for call in self._calls:
            self._pass_on(Piece("tool_call", call.arguments.release(), call.number, call.name))
        return Completion(
            text=str(self._texts["text"]),
            refusal=chat.FILTERED if self._ending == "content_filter" else None,
            is_cut_off=self._ending == "length",
            model=self._model,
            tokens=chat.tokens_of(self._usage),
            reasoning=str(self._texts["reasoning"]),
            tool_calls=[
                ProposedCall(call.id or secrets.token_hex(5)[:9], call.name, str(call.arguments) or "{}")
                for call in self._calls
            ],
            first_token_ms=self.first_token_ms,
            duration_ms=(time.monotonic() - self._began) * 1000,
        )

    def _add(self, chunk: dict[str, Any]) -> None:
        if chunk.get("error") or chunk.get("object") == "error":
            raise ProviderError("unavailable", f"The model endpoint failed{chat.quotation(chunk, self._key)}")
        choice = as_object(dig(chunk, "choices", 0))
        self._is_chat |= bool(choice)
        self._model = self._word(chunk.get("model")) or self._model
        self._usage = (
            chunk.get("usage") or choice.get("usage") or dig(chunk, "x_groq", "usage") or self._usage
        )
        self._ending = self._word(choice.get("finish_reason")) or self._ending
        delta = as_object(first(choice, "delta", "message"))
        if isinstance(thought := delta.get("reasoning_content") or delta.get("reasoning"), str):
            self._grow("reasoning", thought)
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, str):
            self._grow("text", content)
        elif isinstance(content, list):
            for part in read_parts(content):
                if part["type"] in self._texts:
                    self._grow(part["type"], part["content"])
        for fragment in as_list(delta.get("tool_calls")):
            self._add_to_call(as_object(fragment))

    def _word(self, value: Any) -> str:
        return chat.without_key(value, self._key)[:200] if isinstance(value, str) else ""

    def _count(self, more: str) -> None:
        self._size += len(more)
        if self._size > MAX_REPLY_BYTES or len(self._calls) > _MOST_CALLS:
            raise too_large(MAX_REPLY_BYTES)
        if self.first_token_ms is None:
            self.first_token_ms = (time.monotonic() - self._began) * 1000

    def _grow(self, type: PieceType, more: str) -> None:
        if more:
            self._count(more)
            self._pass_on(Piece(type, self._texts[type].add(more)))

    def _pass_on(self, piece: Piece) -> None:
        if piece.text:
            self._on_piece(piece)

    def _add_to_call(self, fragment: dict[str, Any]) -> None:
        call_id, name = self._word(fragment.get("id")), self._word(dig(fragment, "function", "name"))
        given = as_object(fragment.get("function")).get("arguments")
        arguments = "" if given is None else chat.as_text(given)
        if not (call_id or name or arguments):
            return
        if not (call := self._continued(fragment.get("index"), call_id, name, arguments)):
            call = _Call(len(self._calls), fragment.get("index"), call_id, name, _Growing(self._key))
            self._calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        self._count(arguments)
        self._on_piece(Piece("tool_call", call.arguments.add(arguments), call.number, call.name))

    def _continued(self, index: Any, call_id: str, name: str, arguments: str) -> _Call | None:
        """Some servers give no index, some give every call the index 0, and some repeat the name."""
        call = next((one for one in reversed(self._calls) if index is None or one.index == index), None)
        if not (call and name and call.name):
            return call
        if name != call.name or (call_id and call.id and call_id != call.id):
            return None
        is_another = (
            not call_id and arguments.startswith("{") and isinstance(decoded(str(call.arguments)), dict)
        )
        return None if is_another else call
