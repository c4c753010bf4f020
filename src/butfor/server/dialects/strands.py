"""Strands Agents, which puts a tool's arguments and result in span events."""

from butfor.contract.shapes.messages import read_messages
from butfor.contract.shapes.payloads import read_definitions, read_payloads
from butfor.contract.shapes.values import first
from butfor.server.dialects.dialect import Dialect
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span


def describe(raw: RawSpan, span: Span) -> None:
    if raw.attributes.get("gen_ai.tool.status") == "error":
        span.status = "error"
    if span.first_token_ms and "gen_ai.response.time_to_first_chunk" not in raw.attributes:
        span.first_token_ms /= 1000  # sent in milliseconds, where the convention has seconds


def read(raw: RawSpan, span: Span) -> Content:
    if span.kind != "tool":
        return Content()
    given = returned = None
    for event in raw.events:
        if event.name == "gen_ai.tool.message":
            given = event.attributes.get("content")
        elif event.name == "gen_ai.choice":
            returned = event.attributes.get("message")
        listed = first(event.attributes, "gen_ai.input.messages", "gen_ai.output.messages")
        for part in (part for message in read_messages(listed) for part in message.parts):
            if part["type"] == "tool_call":
                given = part["arguments"]
            elif part["type"] == "tool_call_response":
                returned = part["response"]
    content = read_payloads(span.kind, given, returned)
    schema, description = (
        raw.attributes.get(f"gen_ai.tool.{name}") for name in ("json_schema", "description")
    )
    if schema:
        content.tool_definitions = read_definitions(
            [{"name": span.tool, "description": description, "parameters": schema}]
        )
    return content


DIALECT = Dialect(
    "strands",
    precedence=120,
    markers=("gen_ai.event.start_time",),
    scopes=("strands",),
    content=("content", "message", "tool.result", "system_prompt", "gen_ai.tool.json_schema"),
    describe=describe,
    read=read,
)
