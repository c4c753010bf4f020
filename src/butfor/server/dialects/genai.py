"""The OpenTelemetry GenAI conventions, in their present form and their older ones."""

from typing import Any

from butfor.contract import attributes as names
from butfor.contract.kinds import Kind
from butfor.contract.shapes.messages import read_message, read_messages, with_instructions
from butfor.contract.shapes.parts import are_blocks
from butfor.contract.shapes.payloads import read_definitions, read_documents, read_payloads
from butfor.contract.shapes.values import first, indexed, number, payload, text, under
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import describe_prompt
from butfor.server.dialects.shapes.events import read_message_events
from butfor.server.model.content import Content, Message
from butfor.server.model.raw import Attributes, RawSpan
from butfor.server.model.span import Span

OPERATION = "gen_ai.operation.name"
FINISH_REASON = "gen_ai.response.finish_reasons"
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"

_KINDS: dict[str, Kind] = {
    "chat": "llm",
    "text_completion": "llm",
    "completion": "llm",
    "generate_content": "llm",
    "realtime_inference": "llm",
    "embeddings": "embedding",
    "embedding": "embedding",
    "retrieval": "retrieval",
    "retrieve": "retrieval",
    "vector_db_retrieve": "retrieval",
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "invoke_workflow": "workflow",
    "invoke_runner": "workflow",
    "plan": "plan",
    "agent_step": "task",
    "execute_task": "task",
    "execute_event_loop_cycle": "task",
    "run_guardrail": "guardrail",
    "apply_guardrail": "guardrail",
    "search_memory": "memory",
    "create_memory_store": "memory",
    "create_memory": "memory",
    "update_memory": "memory",
    "upsert_memory": "memory",
    "delete_memory": "memory",
    "delete_memory_store": "memory",
}


def _usage(*spellings: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.usage.{spelling}" for spelling in spellings)


_COUNTS = {
    "input": _usage("input_tokens", "prompt_tokens"),
    "output": _usage("output_tokens", "completion_tokens"),
    "cache_read": _usage(
        "cache_read.input_tokens",
        "cache_read_input_tokens",
        "details.cache_read_tokens",
        "details.cache_read_input_tokens",
        "input_tokens.cached",
        "cached_tokens",
    ),
    "cache_write": _usage(
        "cache_write.input_tokens",
        "cache_creation.input_tokens",
        "cache_write_input_tokens",
        "cache_creation_input_tokens",
        "details.cache_write_tokens",
        "details.cache_creation_input_tokens",
    ),
    "reasoning": _usage("reasoning.output_tokens", "reasoning_tokens", "details.reasoning_tokens"),
}
_TEXTS = {
    "provider": ("gen_ai.provider.name", "gen_ai.system"),
    "requested_model": ("gen_ai.request.model",),
    "response_model": ("gen_ai.response.model",),
    "response_id": ("gen_ai.response.id",),
    "session_id": ("gen_ai.conversation.id",),
    "agent": ("gen_ai.agent.name",),
    "workflow": ("gen_ai.workflow.name",),
    "tool": ("gen_ai.tool.name",),
    "tool_call_id": ("gen_ai.tool.call.id",),
}
_DETAILS = (
    "gen_ai.data_source.id",
    "gen_ai.evaluation.name",
    "gen_ai.evaluation.score.label",
    "gen_ai.evaluation.score.value",
    "gen_ai.transfer.mode",
    names.HANDOFF_TARGET,
)


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    if operation := text(attributes.get(OPERATION)):
        span.kind = _KINDS.get(operation) or _KINDS.get(operation.lower(), "other")
    elif span.agent and not span.tool and span.name.endswith(span.agent):
        span.kind = "agent"
    elif span.requested_model or span.response_model:  # the operation was optional before 1.27
        span.kind = "embedding" if "embed" in (span.requested_model or span.response_model) else "llm"
    elif span.tool:
        span.kind = "tool"
    if span.kind == "llm":
        _describe_model_call(attributes, span)
    elif span.kind == "tool" and not span.tool:
        span.tool = span.name.removeprefix("execute_tool ")
    elif span.kind == "agent" and not span.agent:
        span.agent = span.name.removeprefix("invoke_agent ")
    elif span.kind == "memory":
        span.details[names.MEMORY_OPERATION] = "read" if operation == "search_memory" else "write"
        if record := text(attributes.get("gen_ai.memory.record.id")):
            span.details[names.MEMORY_KEY] = record


def _describe_model_call(attributes: Attributes, span: Span) -> None:
    if reasons := attributes.get(FINISH_REASON):
        reasons = payload(reasons) if isinstance(reasons, str) else reasons
        if reason := text(reasons[0] if isinstance(reasons, list) and reasons else reasons):
            span.details[FINISH_REASON] = reason
    waited = attributes.get("gen_ai.response.time_to_first_chunk") or attributes.get(
        "gen_ai.server.time_to_first_token"
    )
    if waited and (seconds := number(waited)) and 0 < seconds < 1e9:
        span.first_token_ms = seconds * 1000
    if "gen_ai.prompt.version" in attributes:
        describe_prompt(span, attributes.get("gen_ai.prompt.name"), attributes["gen_ai.prompt.version"])


def _flattened(attributes: Attributes, prefix: str, default_role: str) -> list[Message]:
    """`gen_ai.prompt.N.*` and `gen_ai.completion.N.*`."""
    messages: list[Message] = []
    for item in indexed(attributes, prefix):
        calls = [call | under(call, "function.") for call in indexed(item, "tool_calls")]
        fields: dict[str, Any] = item | {"function_call": under(item, "function_call.") or None}
        if are_blocks(blocks := payload(item.get("content"))):
            fields["content"] = blocks
        messages += read_message(fields | {"tool_calls": calls} if calls else fields, default_role)
    return messages


def _with_flattened_calls(messages: list[Message], flattened: list[Message]) -> list[Message]:
    """LiteLLM sends an answer's text in the present form and its tool calls in the old one."""
    if any(part["type"] == "tool_call" for message in messages for part in message.parts):
        return messages
    calls = [part for message in flattened for part in message.parts if part["type"] == "tool_call"]
    if messages and calls:
        return [*messages[:-1], Message(messages[-1].role, messages[-1].parts + calls)]
    return messages or flattened


def _read_attributes(attributes: Attributes, span: Span) -> Content:
    if span.kind == "tool":
        given, returned = (
            attributes.get("gen_ai.tool.call.arguments"),
            attributes.get("gen_ai.tool.call.result"),
        )
    else:
        given = first(attributes, "gen_ai.retrieval.query.text", "gen_ai.memory.query.text", "gen_ai.prompt")
        returned = first(attributes, "gen_ai.memory.records", "gen_ai.completion")
    asked = read_messages(attributes.get("gen_ai.input.messages"), "user")
    answered = read_messages(attributes.get("gen_ai.output.messages"), "assistant")
    content = Content(
        input_messages=asked or _flattened(attributes, "gen_ai.prompt", "user"),
        output_messages=_with_flattened_calls(
            answered, _flattened(attributes, "gen_ai.completion", "assistant")
        ),
        documents=read_documents(attributes.get("gen_ai.retrieval.documents")),
        tool_definitions=read_definitions(
            attributes.get("gen_ai.tool.definitions")
            or indexed(attributes, "gen_ai.tool")
            or indexed(attributes, "gen_ai.request.functions")
            or indexed(attributes, "llm.request.functions")
        ),
        parameters={
            name: value
            for name, value in under(attributes, "gen_ai.request.").items()
            if name not in ("model", "type") and not name.startswith("functions.")
        },
    )
    content.complete_from(read_payloads(span.kind, given, returned))
    return content


def read(raw: RawSpan, span: Span) -> Content | None:
    if not raw.events and "gen_ai." not in (keys := "".join(raw.attributes)) and "llm.request." not in keys:
        return None  # it is tried on the spans of every dialect
    recorded: Attributes = {}
    for event in raw.events:
        if _DETAILS_EVENT in (event.name, event.attributes.get("event.name")) or event.name.startswith(
            "gen_ai.content."
        ):
            recorded |= event.attributes | (event.body if isinstance(event.body, dict) else {})
    attributes = recorded | raw.attributes
    content = _read_attributes(attributes, span)
    if span.kind != "tool":
        content.complete_from(read_message_events(raw.events))
    content.input_messages = with_instructions(
        attributes.get("gen_ai.system_instructions"), content.input_messages
    )
    return content


DIALECT = Dialect(
    "genai",
    precedence=1000,
    markers=(OPERATION, *(name for table in (_TEXTS, _COUNTS) for group in table.values() for name in group)),
    texts=_TEXTS,
    counts=_COUNTS,
    details={name: (name,) for name in _DETAILS},
    costs=("gen_ai.usage.cost.amount", "gen_ai.usage.cost"),
    content=(
        "gen_ai.input.messages",
        "gen_ai.output.messages",
        "gen_ai.system_instructions",
        "gen_ai.prompt",
        "gen_ai.completion",
        "gen_ai.completion.",
        *(f"gen_ai.{listed}.{digit}*" for listed in ("prompt", "tool") for digit in range(10)),
        "gen_ai.prompt.variable.",
        "gen_ai.prompt.variables",
        "gen_ai.tool.call.arguments",
        "gen_ai.tool.call.result",
        "gen_ai.tool.definitions",
        "gen_ai.tool.description",
        "gen_ai.request.functions.",
        "llm.request.functions.",
        "gen_ai.retrieval.query.text",
        "gen_ai.retrieval.documents",
        "gen_ai.memory.query.text",
        "gen_ai.memory.records",
        "gen_ai.evaluation.explanation",
        "gen_ai.event.content",
    ),
    describe=describe,
    read=read,
)
