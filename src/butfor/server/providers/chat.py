"""The Chat Completions format, with no I/O."""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import jmespath

from butfor.contract.jsontext import parse_json, whole_characters
from butfor.redaction import redact_text
from butfor.server.model.span import Tokens
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Endpoint
from butfor.server.providers.transport import Reply

# OpenAI's reasoning models refuse these, and many other servers know no alternative to them.
_OPTIONAL_PARAMETERS = ("max_tokens", "temperature")

_MOST_TOKENS = 2**32
_QUOTED_CHARACTERS = 300
_SHORTEST_KEY = 8  # local servers are given words such as "none", which a reply may hold in its own right


@dataclass(frozen=True, slots=True)
class Question:
    messages: list[dict[str, str]]
    schema: dict[str, Any] | None = None  # of the JSON that is to come back


@dataclass(slots=True)
class Completion:
    text: str
    refusal: str | None
    is_cut_off: bool
    model: str  # as the endpoint names it, which may be more exact than what was asked for
    tokens: Tokens | None
    cost: float | None = None


def address(endpoint: Endpoint) -> str:
    parts = urlsplit(str(endpoint.url))
    base = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{base}/chat/completions").geturl()


def _without(keyword: str, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {name: _without(keyword, value) for name, value in schema.items() if name != keyword}


def request_body(endpoint: Endpoint, model: str, question: Question, refused: Collection[str]) -> bytes:
    body: dict[str, Any] = {"model": model, "messages": question.messages}
    body["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = endpoint.max_output_tokens
    if "temperature" not in refused:
        body["temperature"] = 0
    if question.schema and endpoint.structured_output != "none":
        body["response_format"] = {"type": endpoint.structured_output}
        if endpoint.structured_output == "json_schema":
            schema = _without("maxItems", question.schema) if "maxItems" in refused else question.schema
            shape = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"]["json_schema"] = shape
    return whole_characters(json.dumps(body, ensure_ascii=False)).encode()


def _document(reply: Reply) -> Any:
    try:
        return parse_json(reply.body.decode(errors="replace"))
    except ValueError:
        return None


def _text_at(path: str, document: Any, key: str) -> str:
    """An endpoint may echo the request's headers."""
    text = found if isinstance(found := jmespath.search(path, document), str) else ""
    return text.replace(key, "[REDACTED]") if len(key) >= _SHORTEST_KEY else text


def _tokens(document: Any) -> Tokens | None:
    counts = jmespath.search("usage.[prompt_tokens, completion_tokens]", document) or [None]
    is_sound = all(type(count) is int and 0 <= count < _MOST_TOKENS for count in counts) and any(counts)
    if not is_sound:
        return None
    # Some endpoints bill a model's reasoning, and count it only in the total.
    (given, answered), total = counts, jmespath.search("usage.total_tokens", document)
    is_more = type(total) is int and given + answered < total < _MOST_TOKENS
    return Tokens(given, total - given if is_more else answered)


def read_completion(reply: Reply, model: str, key: str) -> Completion:
    document = _document(reply)
    if not isinstance(jmespath.search("choices[0].message", document), dict):
        raise ProviderError("bad_reply", "The endpoint's reply is not a chat completion.")
    ending = _text_at("choices[0].finish_reason", document, "")
    refusal = _text_at("choices[0].message.refusal", document, key)
    return Completion(
        text=_text_at("choices[0].message.content", document, key),
        refusal=refusal or ("a content filter stopped the reply" if ending == "content_filter" else None),
        is_cut_off=ending == "length",
        model=_text_at("model", document, key)[:200] or model,
        tokens=_tokens(document),
    )


def refused_parameter(reply: Reply) -> str | None:
    """What the request can do without, if that is why it was refused."""
    if reply.status in (400, 422) and b"maxItems" in reply.body:
        return "maxItems"
    document = _document(reply)
    name, code = _text_at("error.param", document, ""), _text_at("error.code", document, "")
    return name if name in _OPTIONAL_PARAMETERS and code.startswith("unsupported") else None


def retry_seconds(reply: Reply) -> float | None:
    """Retry-After is a number of seconds or a date."""
    given = reply.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(float(given), 0) if math.isfinite(float(given)) else None
    with suppress(ValueError, OverflowError):
        when = parsedate_to_datetime(given)
        return max((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None


def failure(reply: Reply, key: str) -> ProviderError:
    status = reply.status
    if status == 429:
        return ProviderError(
            "rate_limited", "The model endpoint is limiting requests (429).", retry_seconds(reply)
        )
    if status == 408 or status >= 500:
        return ProviderError("unavailable", f"The model endpoint failed with {status}.", retry_seconds(reply))
    if status in (401, 403):  # such a message often quotes a part of the key
        return ProviderError("rejected", f"The model endpoint refused the server's key ({status}).")
    if status < 400:
        return ProviderError("rejected", f"The model endpoint answered {status}. Redirects are not followed.")
    said = _text_at("error.message || error || message || detail", _document(reply), key)
    said = " ".join(redact_text(said).split())[:_QUOTED_CHARACTERS]
    ending = f": “{said}”" if said else "."
    return ProviderError("rejected", f"The model endpoint refused the request ({status}){ending}")
