"""The Chat Completions format, with no I/O."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import jmespath
import re2

from butfor.contract.jsontext import parse_json, whole_characters
from butfor.redaction import redact_text
from butfor.server.model.span import Tokens
from butfor.server.outgoing.retrying import retry_after
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Endpoint
from butfor.server.providers.transport import Reply

# OpenAI's reasoning models refuse these, and many other servers know no alternative to them.
_OPTIONAL_PARAMETERS = ("max_tokens", "temperature", "top_p", "frequency_penalty", "presence_penalty")
# A refusal that mentions one of these may be about it, whatever its shape. Some refusals quote the whole
# request, so the word that every stream's request has comes last.
_OPTIONAL_WORDS = ("maxItems", "thought_signature", "top_k", "min_p", "repetition_penalty", "stream_options")
_ADDRESS = re2.compile(r"://|\d+\.\d+\.\d+\.\d+|(?:\b[a-zA-Z][a-zA-Z\d.-]*|\]):\d{2,5}\b|host=")

_MOST_TOKENS = 2**32
_QUOTED_CHARACTERS = 300

FILTERED = "a content filter stopped the reply"
SHORTEST_KEY = 8  # local servers are given words such as "none", which a reply may hold in its own right


@dataclass(frozen=True, slots=True)
class Question:
    messages: list[dict[str, str]]
    schema: dict[str, Any] | None = None  # of the JSON that is to come back

    def most_output(self, endpoint: Endpoint) -> int:
        return endpoint.max_output_tokens

    def body(self, endpoint: Endpoint, model: str, refused: Collection[str]) -> bytes:
        body: dict[str, Any] = {"model": model, "messages": self.messages}
        body["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = (
            endpoint.max_output_tokens
        )
        if "temperature" not in refused:
            body["temperature"] = 0
        if self.schema and endpoint.structured_output != "none":
            body["response_format"] = {"type": endpoint.structured_output}
            if endpoint.structured_output == "json_schema":
                schema = _without("maxItems", self.schema) if "maxItems" in refused else self.schema
                shape = {"name": "answer", "strict": True, "schema": schema}
                body["response_format"]["json_schema"] = shape
        return whole_characters(json.dumps(body, ensure_ascii=False)).encode()


@dataclass(frozen=True, slots=True)
class ProposedCall:
    id: str
    name: str
    arguments: str  # JSON, unless the model got it wrong


@dataclass(slots=True)
class Completion:
    text: str
    refusal: str | None
    is_cut_off: bool
    model: str  # as the endpoint names it, which may be more exact than what was asked for
    tokens: Tokens | None
    cost: float | None = None
    reasoning: str = ""
    tool_calls: list[ProposedCall] = field(default_factory=list)
    first_token_ms: float | None = None
    duration_ms: float | None = None
    notes: list[str] = field(default_factory=list)


def address(endpoint: Endpoint) -> str:
    parts = urlsplit(str(endpoint.url))
    base = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{base}/chat/completions").geturl()


def _without(keyword: str, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {name: _without(keyword, value) for name, value in schema.items() if name != keyword}


def document_of(reply: Reply) -> Any:
    try:
        return parse_json(reply.body.decode(errors="replace"))
    except ValueError:
        return None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without_key(text: str, key: str) -> str:
    """An endpoint may echo the request's headers."""
    return text.replace(key, "[REDACTED]") if len(key) >= SHORTEST_KEY else text


def _text_at(path: str, document: Any, key: str) -> str:
    return without_key(found, key) if isinstance(found := jmespath.search(path, document), str) else ""


def tokens_of(usage: Any) -> Tokens | None:
    counts = jmespath.search("[prompt_tokens, completion_tokens]", usage) or [None]
    is_sound = all(type(count) is int and 0 <= count < _MOST_TOKENS for count in counts) and any(counts)
    if not is_sound:
        return None
    # Some endpoints bill a model's reasoning, and count it only in the total.
    (given, answered), total = counts, usage.get("total_tokens")
    is_more = type(total) is int and given + answered < total < _MOST_TOKENS
    cached = jmespath.search("prompt_tokens_details.cached_tokens", usage)
    cached = cached if type(cached) is int and 0 < cached <= given else 0
    return Tokens(given, total - given if is_more else answered, cached)


def not_a_completion() -> ProviderError:
    return ProviderError("bad_reply", "The endpoint's reply is not a chat completion.")


def read_completion(reply: Reply, model: str, key: str) -> Completion:
    document = document_of(reply)
    if not isinstance(jmespath.search("choices[0].message", document), dict):
        raise not_a_completion()
    ending = _text_at("choices[0].finish_reason", document, "")
    refusal = _text_at("choices[0].message.refusal", document, key)
    return Completion(
        text=_text_at("choices[0].message.content", document, key),
        refusal=refusal or (FILTERED if ending == "content_filter" else None),
        is_cut_off=ending == "length",
        model=_text_at("model", document, key)[:200] or model,
        tokens=tokens_of(document.get("usage")),
    )


def refused_parameter(reply: Reply, already: Collection[str]) -> str | None:
    """What the request can do without, if that is why it was refused."""
    mentioned = [word for word in _OPTIONAL_WORDS if word.encode() in reply.body and word not in already]
    if reply.status in (400, 422) and mentioned:
        return mentioned[0]
    document = document_of(reply)
    name, code = _text_at("error.param", document, ""), _text_at("error.code", document, "")
    is_optional = name in _OPTIONAL_PARAMETERS and code.startswith("unsupported")
    return name if is_optional and name not in already else None


def quotation(document: Any, key: str) -> str:
    """The end of a sentence: what an endpoint's error says, less any address or part of the key."""
    said = jmespath.search("[0].error.message || error.message || error || message || detail", document)
    words = redact_text(without_key(as_text(said or ""), key)).split()[:_QUOTED_CHARACTERS]
    fragments = [key[start : start + SHORTEST_KEY] for start in range(len(key) - SHORTEST_KEY + 1)]
    hidden = ["***", *fragments]
    shown = " ".join(
        "[REDACTED]" if _ADDRESS.search(word) or any(part in word for part in hidden) else word
        for word in words
    )
    return f": “{shown[:_QUOTED_CHARACTERS]}”" if shown else "."


def failure(reply: Reply, key: str) -> ProviderError:
    status, wait = reply.status, retry_after(reply.headers)
    if status == 401:  # such a message is about the key
        return ProviderError("rejected", f"The model endpoint refused the server's key ({status}).")
    if status < 400:
        return ProviderError("rejected", f"The model endpoint answered {status}. Redirects are not followed.")
    said = quotation(document_of(reply), key)
    if status == 429:
        return ProviderError("rate_limited", f"The model endpoint is limiting requests (429){said}", wait)
    if status == 408 or status >= 500:
        return ProviderError("unavailable", f"The model endpoint failed with {status}{said}", wait)
    return ProviderError("rejected", f"The model endpoint refused the request ({status}){said}")
