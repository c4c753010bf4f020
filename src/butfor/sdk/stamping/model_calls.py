"""Which spans are model calls, and the texts that such a call was given."""

import sys
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan

from butfor.contract.attributes import KIND
from butfor.contract.jsontext import decoded
from butfor.sdk.export.foreign_content import content_group
from butfor.sdk.values import MAX_DEPTH, plain

# The first of these attributes that a span has decides.
_KINDS = {
    KIND: {"llm"},
    "openinference.span.kind": {"llm"},
    "langfuse.observation.type": {"generation"},
    "mlflow.spanType": {"llm", "chat_model"},
    "langsmith.span.kind": {"llm"},
    "agentops.span.kind": {"llm"},
    "gen_ai.operation.name": {
        *("chat", "text_completion", "completion", "acompletion", "generate_content", "realtime_inference")
    },
    "llm.request.type": {"chat", "completion", "acompletion"},
}
_NAMING_THE_MODEL = ("gen_ai.request.model", "llm.model_name", "request_data")
_OF_THE_REPLY = ("output", "completion", "response", "choice", "candidates", "result")
_RECORDERS = ("opentelemetry.instrumentation.", "openinference.instrumentation.", "anthropic.", "openai.")
_HOLDING_THE_REQUEST = ("kwargs", "body", "request_parameters")
_INPUT_ARGUMENTS = ("messages", "input", "prompt", "contents", "system", "instructions")
_NEAR_FRAMES = 20


def is_model_call(name: str, attributes: Mapping[str, Any]) -> bool:
    for attribute, kinds in _KINDS.items():
        if attribute in attributes:
            return str(attributes[attribute]).strip('"').lower() in kinds
    if name == "haystack.agent.step.llm":
        return True
    if "haystack.component.type" in attributes:
        return str(attributes["haystack.component.type"]).endswith("Generator")
    return "embed" not in name.lower() and any(attribute in attributes for attribute in _NAMING_THE_MODEL)


def texts_in(value: Any, depth: int = 0) -> Iterator[str]:
    """Each string, and those inside a string that is JSON."""
    if depth > MAX_DEPTH or isinstance(value, int | float | bytes | None):
        return
    if isinstance(value, str):
        yield value.strip()
        if (inner := decoded(value)) is not value:
            yield from texts_in(inner, depth + 1)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item, depth + 1)
    else:
        yield from texts_in(plain(value), depth + 1)


def recorded_input(span: ReadableSpan) -> Iterator[str]:
    for name, value in (span.attributes or {}).items():
        if content_group(name) and not _is_of_the_reply(name):
            yield from texts_in(value)
    for event in span.events:
        if event.name.startswith("gen_ai.") and not _is_of_the_reply(event.name):
            yield from texts_in(dict(event.attributes or {}))


def _is_of_the_reply(name: str) -> bool:
    return any(word in name.lower() for word in _OF_THE_REPLY)


def requested_input() -> list[str]:
    """What the provider is being sent, while its client or an instrumentation of it begins a span.

    Such spans hold no messages unless told to, so the request is read where those libraries hold it.
    """
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_NEAR_FRAMES):
        if frame is None:
            break
        if str(frame.f_globals.get("__name__")).startswith(_RECORDERS):
            for request in map(frame.f_locals.get, _HOLDING_THE_REQUEST):
                if isinstance(request, dict) and "model" in request:
                    return list(texts_in([request.get(name) for name in _INPUT_ARGUMENTS]))
        frame = frame.f_back
    return []
