"""Langfuse's SDKs."""

from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_parameters, read_payloads
from butfor.contract.shapes.values import as_object, count, first, number, text, unquoted
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import (
    SESSION_NAMES,
    USER_NAMES,
    chain_kind,
    describe_prompt,
    prefixed,
)
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.content import Content
from butfor.server.model.raw import Attributes, RawSpan
from butfor.server.model.span import Span, Tokens

_PREFIX = "langfuse.observation."
_KINDS: dict[str, Kind] = {
    "generation": "llm",
    "embedding": "embedding",
    "tool": "tool",
    "agent": "agent",
    "retriever": "retrieval",
    "guardrail": "guardrail",
    "evaluator": "evaluation",
}
_INPUTS = (_PREFIX + "input", "langfuse.trace.input")
_OUTPUTS = (_PREFIX + "output", "langfuse.trace.output")
_METADATA = ("langfuse.trace.metadata.", _PREFIX + "metadata.")


def _tokens(usage: Attributes) -> Tokens | None:
    """Langfuse's own buckets do not overlap: `input` leaves out every other bucket that names input."""
    if "input" not in usage and "output" not in usage:
        return read_usage(usage)
    buckets = {name: count(amount) or 0 for name, amount in usage.items()}

    def total(*words: str) -> int:
        return sum(amount for name, amount in buckets.items() if any(word in name for word in words))

    tokens = Tokens(
        total("input"),
        total("output"),
        total("cache_read", "cached"),
        total("cache_creation", "cache_write"),
        total("reasoning"),
    )
    # In older SDKs they do overlap, except for the cache buckets that keep Anthropic's names.
    if buckets.get("total") == buckets.get("input", 0) + buckets.get("output", 0):
        tokens.input, tokens.output = (
            buckets.get("input", 0) + total("_input_tokens"),
            buckets.get("output", 0),
        )
    return tokens


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    kind = text(attributes.get(_PREFIX + "type")).lower()
    if kind == "chain":
        span.kind = chain_kind(span)
    elif kind in _KINDS:
        span.kind = _KINDS[kind]
    elif not kind and span.kind == "other" and span.response_model:
        span.kind = "llm"
    for fact in ("session_id", "user_id", "provider", "requested_model", "tool_call_id"):
        setattr(span, fact, unquoted(getattr(span, fact)))
    span.tokens = _tokens(as_object(attributes.get(_PREFIX + "usage_details"))) or span.tokens
    if (cost := number(as_object(attributes.get(_PREFIX + "cost_details")).get("total"))) and 0 < cost < 1e9:
        span.reported_cost = cost
    message = text(attributes.get(_PREFIX + "status_message"))
    if attributes.get(_PREFIX + "level") == "ERROR" or message.startswith("GraphInterrupt"):
        span.status, span.error = "error", message
    describe_prompt(span, attributes.get(_PREFIX + "prompt.name"), attributes.get(_PREFIX + "prompt.version"))


def read(raw: RawSpan, span: Span) -> Content:
    content = read_payloads(span.kind, first(raw.attributes, *_INPUTS), first(raw.attributes, *_OUTPUTS))
    content.parameters |= read_parameters(raw.attributes.get(_PREFIX + "model.parameters"))
    return content


DIALECT = Dialect(
    "langfuse",
    precedence=10,
    markers=(
        *_INPUTS,
        *_OUTPUTS,
        *prefixed((_PREFIX,), ("type", "model.name", "level")),
        *prefixed(("langfuse.",), ("session.id", "user.id", "trace.name")),
    ),
    scopes=("langfuse",),
    texts={
        "response_model": (_PREFIX + "model.name",),
        "requested_model": (_PREFIX + "metadata.ls_model_name",),
        "provider": (_PREFIX + "metadata.ls_provider",),
        "tool_call_id": (_PREFIX + "metadata.tool_call_id",),
        "session_id": ("langfuse.session.id", *prefixed(_METADATA, SESSION_NAMES)),
        "user_id": ("langfuse.user.id", *prefixed(_METADATA, USER_NAMES)),
        "workflow": ("langfuse.trace.name",),
        "release": ("langfuse.release",),
        "environment": ("langfuse.environment",),
    },
    content=(*_INPUTS, *_OUTPUTS, _PREFIX + "status_message"),
    describe=describe,
    read=read,
)
