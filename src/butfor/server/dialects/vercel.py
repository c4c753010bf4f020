"""The Vercel AI SDK. From version 7 it speaks the GenAI conventions, and only its context is its own."""

from butfor.contract.shapes.messages import read_message, read_request
from butfor.contract.shapes.payloads import read_definitions, read_payloads
from butfor.contract.shapes.values import first, number, payload, text, under
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.genai import FINISH_REASON
from butfor.server.dialects.shapes.calls import SESSION_NAMES, USER_NAMES, prefixed
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_OPERATION = "ai.operationId"
_CONTEXT = ("ai.telemetry.metadata.", "ai.settings.context.")
_GENERATIONS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def describe(raw: RawSpan, span: Span) -> None:
    operation = text(raw.attributes.get(_OPERATION))
    if operation.endswith((".doGenerate", ".doStream")):
        span.kind = "llm"
    elif operation.startswith("ai.embed"):
        span.kind = "embedding"
    elif operation == "ai.toolCall":
        span.kind = "tool"
    elif operation in _GENERATIONS:
        span.kind = "agent"
    if (waited := number(raw.attributes.get("ai.response.msToFirstChunk"))) and 0 < waited < 1e12:
        span.first_token_ms = waited


def read(raw: RawSpan, span: Span) -> Content:
    attributes = raw.attributes
    if span.kind == "tool":
        given = first(attributes, "ai.toolCall.args", "ai.toolCall.input")
        return read_payloads(span.kind, given, first(attributes, "ai.toolCall.result", "ai.toolCall.output"))
    answer = {
        "content": first(attributes, "ai.response.text", "ai.response.object", "ai.result.text"),
        "reasoning_content": attributes.get("ai.response.reasoning"),
        "tool_calls": first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"),
    }
    settings = under(attributes, "ai.settings.")
    return Content(
        payload(first(attributes, "ai.value", "ai.values")),
        input_messages=read_request(payload(first(attributes, "ai.prompt.messages", "ai.prompt"))),
        output_messages=read_message(answer, "assistant"),
        tool_definitions=read_definitions(attributes.get("ai.prompt.tools")),
        parameters={name: value for name, value in settings.items() if not name.startswith("context.")},
    )


DIALECT = Dialect(
    "vercel-ai",
    precedence=70,
    markers=(_OPERATION, *prefixed(_CONTEXT, SESSION_NAMES + USER_NAMES)),
    texts={
        "provider": ("ai.model.provider",),
        "requested_model": ("ai.model.id",),
        "response_model": ("ai.response.model",),
        "response_id": ("ai.response.id",),
        "agent": ("ai.telemetry.functionId",),
        "tool": ("ai.toolCall.name",),
        "tool_call_id": ("ai.toolCall.id",),
        "session_id": prefixed(_CONTEXT, SESSION_NAMES),
        "user_id": prefixed(_CONTEXT, USER_NAMES),
    },
    counts={
        "input": ("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
        "output": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
        "cache_read": ("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
        "cache_write": ("ai.usage.inputTokenDetails.cacheWriteTokens",),
        "reasoning": ("ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"),
    },
    details={FINISH_REASON: ("ai.response.finishReason",)},
    content=(
        *prefixed(("ai.",), ("prompt", "prompt.messages", "prompt.tools", "schema")),
        *prefixed(("ai.",), ("value", "values", "embedding", "embeddings", "documents")),
        *prefixed(("ai.response.", "ai.result."), ("text", "object", "reasoning", "toolCalls")),
        *prefixed(("ai.toolCall.",), ("args", "input", "result", "output")),
    ),
    describe=describe,
    read=read,
)
