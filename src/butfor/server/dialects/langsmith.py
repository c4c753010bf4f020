"""LangSmith's SDK in its OpenTelemetry mode."""

from typing import Any

from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import payload, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import (
    SESSION_NAMES,
    USER_NAMES,
    chain_kind,
    describe_response,
    prefixed,
)
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_KIND = "langsmith.span.kind"
_METADATA = "langsmith.metadata."
_KINDS: dict[str, Kind] = {
    "llm": "llm",
    "tool": "tool",
    "retriever": "retrieval",
    "embedding": "embedding",
    "prompt": "other",
    "parser": "other",
}


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    kind = text(attributes.get(_KIND)).lower()
    span.kind = chain_kind(span) if kind == "chain" else _KINDS.get(kind, span.kind)
    if span.kind == "llm":
        span.tokens = read_usage(attributes.get(_METADATA + "usage_metadata")) or span.tokens
        describe_response(span, attributes.get("gen_ai.completion"))


def _unboxed(value: Any, box: str) -> Any:
    """LangSmith records only objects, so it boxes any other value."""
    value = payload(value)
    return value[box] if isinstance(value, dict) and value.keys() == {box} else value


def read(raw: RawSpan, span: Span) -> Content:
    given, returned = raw.attributes.get("gen_ai.prompt"), raw.attributes.get("gen_ai.completion")
    return read_payloads(
        span.kind, given if span.kind == "tool" else _unboxed(given, "input"), _unboxed(returned, "output")
    )


DIALECT = Dialect(
    "langsmith",
    precedence=20,
    markers=(_KIND, "langsmith.trace.name", *prefixed((_METADATA,), SESSION_NAMES + USER_NAMES)),
    texts={
        "session_id": prefixed((_METADATA,), SESSION_NAMES),
        "user_id": prefixed((_METADATA,), USER_NAMES),
        "provider": (_METADATA + "ls_provider",),
        "requested_model": (_METADATA + "ls_model_name",),
        "release": (_METADATA + "revision_id",),
    },
    describe=describe,
    read=read,
)
