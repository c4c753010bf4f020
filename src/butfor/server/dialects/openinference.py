"""OpenInference, as Arize's instrumentations and Phoenix's decorators send it."""

from typing import Any

from butfor.contract.attributes import HANDOFF_TARGET, INPUT, OUTPUT
from butfor.contract.kinds import GuardrailTarget, GuardrailVerdict, Kind
from butfor.contract.shapes.messages import read_message
from butfor.contract.shapes.payloads import read_definitions, read_document, read_parameters
from butfor.contract.shapes.values import (
    as_list,
    as_object,
    count_after,
    dig,
    first,
    indexed,
    leading_text,
    payload,
    text,
    under,
)
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.genai import FINISH_REASON
from butfor.server.dialects.shapes.calls import (
    chain_kind,
    describe_metadata,
    describe_prompt,
    describe_response,
)
from butfor.server.dialects.shapes.guardrails import describe_guardrail, describe_tripwire
from butfor.server.model.content import Content, Message
from butfor.server.model.raw import STATUS_ERROR, Attributes, RawSpan
from butfor.server.model.span import Span, Tokens

_KIND = "openinference.span.kind"
_KINDS: dict[str, Kind] = {
    "LLM": "llm",
    "TOOL": "tool",
    "AGENT": "agent",
    "RETRIEVER": "retrieval",
    "RERANKER": "retrieval",
    "EMBEDDING": "embedding",
    "GUARDRAIL": "guardrail",
    "EVALUATOR": "evaluation",
}
_BEDROCK_SOURCES: dict[str, GuardrailTarget] = {"INPUT": "input", "OUTPUT": "output"}
_BEDROCK_ACTIONS: dict[str, GuardrailVerdict] = {"NONE": "pass", "GUARDRAIL_INTERVENED": "fail"}
_PLAIN_MESSAGE = {"message.role", "message.content"}
_USAGE_IN_REPRS = (".dspy", ".smolagents", ".haystack")


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    kind = text(attributes.get(_KIND)).upper()
    if kind in _KINDS:
        span.kind = _KINDS[kind]
    elif kind == "CHAIN":
        span.kind = chain_kind(span)
    elif not kind and span.kind == "other" and span.response_model:
        span.kind = "llm"
    if span.kind == "llm":
        _describe_model_call(attributes, span)
    elif span.kind == "tool":
        span.tool = span.tool or span.name.removesuffix(".__call__").removesuffix(".acall")
        if span.name.startswith("handoff to "):
            span.details[HANDOFF_TARGET] = text(span.name.removeprefix("handoff to "))
    elif span.kind == "agent":
        # A node's id is its role in CrewAI, and elsewhere may be random.
        node = attributes.get("graph.node.id" if span.emitter.endswith(".crewai") else "graph.node.name")
        span.agent = span.agent or text(node) or span.name.removesuffix(".run").removesuffix(".arun")
    elif span.kind == "guardrail" and span.emitter.endswith(".openai_agents"):
        describe_tripwire(span, span.name, None, raw.status_code == STATUS_ERROR)
    elif span.name == "bedrock.apply_guardrail":
        _describe_bedrock_guardrail(raw, span)
    if "metadata" in attributes and (span.kind == "tool" or not (span.session_id and span.user_id)):
        describe_metadata(span, as_object(attributes["metadata"]))


def _describe_bedrock_guardrail(raw: RawSpan, span: Span) -> None:
    """The service gives a verdict. Acting on it is left to the caller, whose span this is not."""
    metadata, asked, answer = (as_object(raw.attributes.get(name)) for name in ("metadata", INPUT, OUTPUT))
    unanswered: GuardrailVerdict | None = "error" if raw.status_code == STATUS_ERROR else None
    describe_guardrail(
        span,
        name=text(metadata.get("guardrailIdentifier")),
        version=text(metadata.get("guardrailVersion")),
        target=_BEDROCK_SOURCES.get(text(asked.get("source"))),
        verdict=_BEDROCK_ACTIONS.get(text(answer.get("action")), unanswered),
    )


def _describe_model_call(attributes: Attributes, span: Span) -> None:
    if span.emitter.endswith(".llama_index") and "._prepare_" in span.name:
        span.kind = "task"
        return
    if not span.requested_model and (parameters := attributes.get("llm.invocation_parameters")):
        span.requested_model = leading_text(parameters, "model") or text(
            first(as_object(parameters), "model", "model_name")
        )
    if isinstance(output := attributes.get("output.value"), str):
        _describe_output(output, span)
    if version := attributes.get("llm.prompt_template.version"):
        describe_prompt(span, None, version)


def _describe_output(output: str, span: Span) -> None:
    """The convention has no attribute for the response's id, which ties two records of one call."""
    if span.emitter.endswith(_USAGE_IN_REPRS):
        _describe_repr(output, span)
    elif span.tokens and (response_id := leading_text(output, "id")):
        span.response_id = span.response_id or response_id
    elif output.startswith(('{"generations"', '{"choices"', '{"id"')):
        describe_response(span, output)


def _describe_repr(output: str, span: Span) -> None:
    if span.tokens is None and (used := count_after(output, "(input_tokens=")):
        span.tokens = Tokens(used, count_after(output, " output_tokens="))
    if span.tokens and not span.tokens.cache_read:
        span.tokens.cache_read = count_after(
            output, "cached_tokens=", "'cached_tokens': ", "cache_read_tokens="
        )


def _call(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "tool_call", "id": fields.get("tool_call.id"), **under(fields, "tool_call.function.")}


def _block(fields: dict[str, Any]) -> dict[str, Any]:
    if "tool_call.function.name" in fields:
        return _call(fields)
    block = under(fields, "message_content.")
    return block | {"url": block["image.image.url"]} if "image.image.url" in block else block


def _retold_calls(blocks: list[dict[str, Any]]) -> list[Any]:
    """smolagents keeps earlier calls in its history as the text of a list."""
    before, _, calls = str(dig(blocks, 0, "text")).partition("Calling tools:\n")
    return [] if before else as_list(payload(calls))


def _messages(attributes: Attributes, prefix: str, default_role: str) -> list[Message]:
    """The same text or call may stand both among a message's contents and beside them."""
    messages: list[Message] = []
    for item in indexed(attributes, prefix):
        if item.keys() == _PLAIN_MESSAGE and type(said := item["message.content"]) is str:
            messages += read_message({"role": item["message.role"], "content": said}, default_role)
            continue
        fields = under(item, "message.")
        blocks = [_block(block) for block in indexed(fields, "contents")]
        if blocks:
            has_text = any(block.get("text") for block in blocks)
            fields["content"] = blocks if has_text else [fields.get("content"), *blocks]
        if "tool_call_id" in fields:
            fields["role"] = "tool"
        if name := fields.get("function_call_name"):
            fields["function_call"] = {"name": name, "arguments": fields.get("function_call_arguments_json")}
        fields["tool_calls"] = [_call(call) for call in indexed(fields, "tool_calls")]
        if retold := _retold_calls(blocks):
            fields |= {"content": None, "tool_calls": retold}
        messages += read_message(fields, default_role)
    return messages


def _beside_payloads(attributes: Attributes, span: Span) -> Content:
    documents = indexed(attributes, "retrieval.documents") or indexed(attributes, "reranker.output_documents")
    parameters = as_object(first(attributes, "llm.invocation_parameters", "embedding.invocation_parameters"))
    schemas = [tool.get("tool.json_schema") for tool in indexed(attributes, "llm.tools")]
    content = Content(
        documents=[read_document(under(item, "document.")) for item in documents],
        tool_definitions=read_definitions(schemas or parameters.get("tools")),
        parameters=read_parameters(parameters),
    )
    if span.kind == "tool" and "properties" in (schema := as_object(attributes.get("tool.parameters"))):
        own = {"name": span.tool, "description": attributes.get("tool.description"), "parameters": schema}
        content.tool_definitions = read_definitions([own])
    return content


def read(raw: RawSpan, span: Span) -> Content | None:
    """`input.value` and `output.value` are read with the contract, which shares them."""
    attributes = raw.attributes
    keys = "".join(attributes)
    has_more = "documents" in keys or "parameters" in keys or "llm.tools" in keys
    if span.kind != "llm" and "input.value" in attributes and not has_more:
        return None
    content = _beside_payloads(attributes, span) if has_more else Content()
    if span.kind == "llm" or "input.value" not in attributes:
        content.input_messages = _messages(attributes, "llm.input_messages", "user")
        content.output_messages = _messages(attributes, "llm.output_messages", "assistant")
    if "input.value" not in attributes:
        content.input = _input_elsewhere(attributes, span)
    return content


def _input_elsewhere(attributes: Attributes, span: Span) -> Any:
    if span.kind == "tool":
        # Most instrumentations put the schema in tool.parameters, and some the arguments.
        parameters = as_object(first(attributes, "tool_call.function.arguments", "tool.parameters"))
        return None if "properties" in parameters else parameters or None
    embedded = [item.get("embedding.text") for item in indexed(attributes, "embedding.embeddings")]
    return [one for one in embedded if one] or payload(attributes.get("reranker.query"))


DIALECT = Dialect(
    "openinference",
    precedence=60,
    markers=(_KIND, "llm.model_name", "llm.token_count.prompt"),
    texts={
        "provider": ("llm.provider", "llm.system"),
        "requested_model": ("llm.request.model_name",),
        "response_model": (
            "llm.response.model_name",
            "llm.model_name",
            "embedding.model_name",
            "reranker.model_name",
        ),
        "agent": ("agent.name",),
        "tool": ("tool.name",),
        "tool_call_id": ("tool.id", "tool_call.id"),
    },
    counts={
        "input": ("llm.token_count.prompt",),
        "output": ("llm.token_count.completion",),
        "cache_read": (
            "llm.token_count.prompt_details.cache_read",
            "llm.token_count.prompt_details.cache_input",
        ),
        "cache_write": ("llm.token_count.prompt_details.cache_write",),
        "reasoning": ("llm.token_count.completion_details.reasoning",),
    },
    details={FINISH_REASON: ("llm.finish_reason",)},
    costs=("llm.cost.total",),
    content=(
        "llm.input_messages.",
        "llm.output_messages.",
        "llm.prompts*",
        "llm.choices.",
        "llm.tools.",
        "llm.function_call",
        "llm.invocation_parameters",
        "llm.prompt_template.template",
        "llm.prompt_template.variables",
        "tool.description",
        "tool.parameters",
        "tool.json_schema",
        "tool_call.function.arguments",
        "retrieval.documents.",
        "reranker.query",
        "reranker.input_documents.",
        "reranker.output_documents.",
        "embedding.embeddings.",
        "crew_agents",
        "crew_inputs",
        "crew_tasks",
        "formatted_description",
    ),
    describe=describe,
    read=read,
)
