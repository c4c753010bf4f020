"""Facts about a call that emitters leave inside metadata and response bodies."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from butfor.contract.kinds import Effect, Kind
from butfor.contract.shapes.messages import opened
from butfor.contract.shapes.values import as_object, dig, first, text
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.span import Span

SESSION_NAMES = ("session_id", "sessionId", "thread_id", "threadId", "conversation_id", "conversationId")
USER_NAMES = ("user_id", "userId")

# LangChain makes up an id for a message, which some emitters send as the provider's.
LANGCHAIN_IDS = ("lc_", "run-")

_FRAMEWORKS = frozenset(
    {"strands-agents", "gcp.vertex.agent", "langchain", "langgraph", "microsoft.agent_framework", "crewai"}
)
_PROVIDERS = {
    "vertex_ai": "gcp.vertex_ai",
    "gemini": "gcp.gemini",
    "az.ai.inference": "azure.ai.inference",
    "az.ai.openai": "azure.ai.openai",
    "xai": "x_ai",
    "mistral_ai": "mistral",
    "mistralai": "mistral",
    "amazon-bedrock": "aws.bedrock",
    "bedrock": "aws.bedrock",
}
_API_FLAVOURS = ("chat", "responses", "messages", "completion", "embedding", "generative-ai")


@lru_cache(maxsize=256)
def provider_name(sent: str) -> str:
    """The conventions' name for a provider, or "" where a framework named itself."""
    name = sent.lower()
    if name in _FRAMEWORKS:
        return ""
    vendor, _, flavour = name.rpartition(".")
    if vendor and flavour in _API_FLAVOURS:
        name = vendor
    return _PROVIDERS.get(name, name)


def prefixed(prefixes: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(prefix + name for name in names for prefix in prefixes)


def chain_kind(span: Span) -> Kind:
    """Frameworks use one word for a whole pipeline and for each of its steps."""
    return "task" if span.parent_id else "workflow"


def describe_metadata(span: Span, metadata: Mapping[str, Any]) -> None:
    span.session_id = span.session_id or text(first(metadata, *SESSION_NAMES))
    span.user_id = span.user_id or text(first(metadata, *USER_NAMES))
    span.tool_call_id = span.tool_call_id or text(first(metadata, "tool_call_id", "lc_tool_call_id"))
    span.effect = span.effect or annotated_effect(metadata)


def annotated_effect(annotations: Mapping[str, Any]) -> Effect | None:
    """What MCP's tool annotations say."""
    read_only = first(annotations, "readOnlyHint", "read_only_hint")
    if read_only in (True, "true"):
        return "read"
    destructive = first(annotations, "destructiveHint", "destructive_hint")
    return "write" if read_only in (False, "false") or destructive in (True, "true") else None


def describe_response(span: Span, body: Any) -> None:
    """Complete a model call from a provider's response or a LangChain result."""
    response = as_object(body)
    message = opened(as_object(dig(response, "generations", 0, 0, "message")))
    if message:
        response = as_object(message.get("response_metadata")) | as_object(response.get("llm_output"))
    if not span.response_id or span.response_id.startswith(LANGCHAIN_IDS):
        span.response_id = text(first(response, "id", "response_id"))
    span.response_model = span.response_model or text(
        first(response, "model", "model_name", "model_version", "modelVersion")
    )
    usage = first(message | response, "usage_metadata", "usageMetadata", "usage", "token_usage")
    span.tokens = span.tokens or read_usage(usage)


def describe_prompt(span: Span, name: Any, version: Any) -> None:
    if version := text(version):
        span.artifacts[f"prompt.{text(name) or 'main'}"] = version
