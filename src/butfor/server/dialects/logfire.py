"""Logfire's instrumentations of model clients, of the OpenAI Agents SDK and of plain functions."""

import zlib

from butfor.contract import attributes as names
from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_definitions, read_parameters, read_payloads
from butfor.contract.shapes.values import as_object, dig, first, payload, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import describe_metadata, describe_response
from butfor.server.dialects.shapes.events import read_listed_events
from butfor.server.dialects.shapes.guardrails import describe_tripwire
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.content import Content
from butfor.server.model.raw import STATUS_ERROR, Attributes, RawSpan
from butfor.server.model.span import Span

_TEMPLATE = "logfire.msg_template"
_SCHEMA = "logfire.json_schema"
_AGENTS_SCOPE = "logfire.openai_agents"
_AGENTS_KINDS: dict[str, Kind] = {
    "OpenAI Agents trace": "workflow",
    "Agent run": "agent",
    "Function": "tool",
    "Guardrail": "guardrail",
    "Responses API": "llm",
    "Chat completion": "llm",
    "Task": "task",
    "Turn": "task",
}
_ERROR_LEVEL = 17


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    # An application's own messages have its users' data formatted into them, so they stay templates.
    if span.emitter.startswith("logfire."):
        span.name = text(attributes.get("logfire.msg")) or span.name
    if span.emitter == _AGENTS_SCOPE:
        _describe_agents(attributes, span, raw.status_code == STATUS_ERROR)
    elif "request_data" in attributes:
        _describe_client(attributes, span)
    level = attributes.get("logfire.level_num")
    if isinstance(level, int) and level >= _ERROR_LEVEL:
        span.status = "error"


def _describe_agents(attributes: Attributes, span: Span, has_failed: bool) -> None:
    template, name = text(attributes.get(_TEMPLATE)), text(attributes.get("name"))
    span.kind = next((kind for start, kind in _AGENTS_KINDS.items() if template.startswith(start)), "other")
    if span.kind == "workflow":
        span.workflow = span.workflow or name
        span.session_id = span.session_id or text(attributes.get("group_id"))
        describe_metadata(span, as_object(attributes.get("metadata")))
    elif span.kind == "agent":
        span.agent = name
    elif span.kind == "tool":
        span.tool = name
    elif span.kind == "guardrail":
        describe_tripwire(span, name, attributes.get("triggered"), has_failed or "error" in attributes)
    elif span.kind == "llm":
        span.tokens = span.tokens or read_usage(attributes.get("usage"))
    if error := as_object(attributes.get("error")):
        span.status, span.error = "error", text(dig(error, "data", "error")) or text(error.get("message"))


def _describe_client(attributes: Attributes, span: Span) -> None:
    if not span.requested_model:
        span.requested_model = text(as_object(attributes["request_data"]).get("model"))
    if span.kind == "other" and span.requested_model:
        span.kind = "embedding" if span.name.startswith("Embedding") else "llm"
    if span.tokens is None:
        describe_response(span, attributes.get("response_data"))
    # A streamed call is a span for the request and then a log for the answer, with the same input.
    is_answer = attributes.get("logfire.span_type") == "log"
    if is_answer or span.tokens is None:
        request = str(first(attributes, "gen_ai.input.messages", "request_data")).encode(errors="replace")
        span.details[names.STREAM_ANSWER if is_answer else names.STREAM_REQUEST] = (
            f"{zlib.crc32(request):08x}"
        )


def _arguments(attributes: Attributes) -> Attributes:
    """An instrumented function has an attribute for each argument, and a schema that names them."""
    listed = as_object(as_object(attributes.get(_SCHEMA)).get("properties"))
    return {name: payload(attributes[name]) for name in listed if name != "return" and name in attributes}


def read(raw: RawSpan, span: Span) -> Content:
    attributes = raw.attributes
    if span.kind == "llm":
        if "gen_ai.input.messages" in attributes:
            return Content()
        content = read_listed_events(attributes.get("events"))
        given = first(attributes, "raw_input", "input", "request_data")
        returned = first(attributes, "response", "output", "response_data")
        content.complete_from(read_payloads(span.kind, given, returned))
        content.tool_definitions = content.tool_definitions or read_definitions(
            as_object(returned).get("tools")
        )
        content.parameters |= read_parameters(attributes.get("model_settings"))
        return content
    if span.emitter == _AGENTS_SCOPE:
        return read_payloads(span.kind, attributes.get("input"), attributes.get("output"))
    if span.emitter == "logfire" and "gen_ai.operation.name" not in attributes:
        return read_payloads(span.kind, _arguments(attributes) or None, attributes.get("return"))
    return Content()


DIALECT = Dialect(
    "logfire",
    precedence=180,
    markers=(_TEMPLATE,),
    scopes=("logfire",),
    content=(
        "logfire.msg",
        "events",
        "input",
        "output",
        "prompt",
        "raw_input",
        "response",
        "request_data",
        "response_data",
        "return",
    ),
    own_values_marker=_SCHEMA,
    describe=describe,
    read=read,
)
