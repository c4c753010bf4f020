"""LiteLLM's callback and proxy, where they depart from the GenAI conventions."""

from typing import Any

from butfor.contract.kinds import GuardrailTarget, GuardrailVerdict
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import first, payload, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import describe_response, prefixed
from butfor.server.dialects.shapes.guardrails import describe_guardrail
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_RAW_REQUEST = "raw_gen_ai_request"
_PROVIDERS = (
    "openai",
    "azure",
    "anthropic",
    "bedrock",
    "vertex_ai",
    "gemini",
    "groq",
    "mistral",
    "ollama",
    "None",
)
_BODIES = ("messages", "choices", "content", "contents", "candidates", "input", "output", "system", "tools")
_GUARDRAIL = ("litellm.guardrail.", "guardrail_")
_VERDICTS: dict[str, GuardrailVerdict] = {
    "success": "pass",
    "guardrail_flagged": "fail",
    "guardrail_intervened": "fail",
    "guardrail_failed_to_respond": "error",
}
_HOOKS: dict[str, GuardrailTarget] = {
    "pre_call": "input",
    "during_call": "input",
    "post_call": "output",
    "pre_mcp_call": "tool_arguments",
    "during_mcp_call": "tool_arguments",
    "post_mcp_call": "tool_result",
}


def _exchange(raw: RawSpan) -> dict[str, Any]:
    """The fields of the provider's request and response, sent as `llm.<provider>.<field>`."""
    return {key.rpartition(".")[2]: value for key, value in raw.attributes.items() if key.startswith("llm.")}


def _of_guardrail(raw: RawSpan, fact: str) -> str:
    return text(first(raw.attributes, *prefixed(_GUARDRAIL, (fact,))))


def _describe_guardrail(raw: RawSpan, span: Span, name: str) -> None:
    status, hook = _of_guardrail(raw, "status"), _of_guardrail(raw, "mode")
    is_shadow = hook == "logging_only"
    only_notes = is_shadow or status == "guardrail_flagged"
    describe_guardrail(
        span,
        name=name,
        target=_HOOKS.get(hook),
        verdict=_VERDICTS.get(status),
        enforced="none" if only_notes else "block" if status == "guardrail_intervened" else None,
        mode="shadow" if is_shadow else None,
    )


def describe(raw: RawSpan, span: Span) -> None:
    if name := _of_guardrail(raw, "name"):
        _describe_guardrail(raw, span, name)
        return
    if raw.name == _RAW_REQUEST:
        # Inside an application's span, each call overwrites the last and only these children remain.
        exchange = _exchange(raw)
        if tokens := read_usage(payload(exchange.get("usage"))):
            span.kind, span.tokens = "llm", tokens
            describe_response(span, exchange)
        return
    if text(raw.attributes.get("llm.request.type")).endswith("embedding"):
        span.kind = "embedding"
    elif span.kind == "other" and span.requested_model and "litellm.call_id" in raw.attributes:
        span.kind = "llm"
    itemized = read_usage(payload(raw.attributes.get("metadata.usage_object")))
    if span.tokens and itemized and not span.tokens.cache_read:
        span.tokens.cache_read, span.tokens.cache_write = itemized.cache_read, itemized.cache_write


def read(raw: RawSpan, span: Span) -> Content:
    if raw.name != _RAW_REQUEST:
        return Content()
    bodies = {name: payload(value) for name, value in _exchange(raw).items() if name in _BODIES}
    response = {
        name: bodies.pop(name) for name in ("choices", "content", "candidates", "output") if name in bodies
    }
    return read_payloads(span.kind, bodies or None, response or None)


DIALECT = Dialect(
    "litellm",
    precedence=100,
    markers=(
        "litellm.call_id",
        "litellm.call_type",
        "hidden_params",
        "guardrail_status",
        "litellm.guardrail.status",
    ),
    scopes=("litellm",),
    span_names=(_RAW_REQUEST,),
    texts={"user_id": ("llm.user", "metadata.user_api_key_end_user_id")},
    costs=("litellm.cost.total", "gen_ai.cost.total_cost"),
    content=(
        *prefixed(tuple(f"llm.{provider}." for provider in _PROVIDERS), _BODIES),
        *prefixed(_GUARDRAIL, ("response",)),
    ),
    describe=describe,
    read=read,
)
