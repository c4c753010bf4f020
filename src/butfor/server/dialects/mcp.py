"""The OpenTelemetry conventions for the Model Context Protocol."""

from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import as_object, first, under
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import annotated_effect
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_METHOD = "mcp.method.name"
_ANNOTATION = "mcp.tool.annotations."
_ANNOTATIONS = ("mcp.tool.annotations", "gen_ai.tool.annotations", "tool.annotations")
_ARGUMENT = "mcp.request.argument."
_RESULTS = ("mcp.tool.result.content", "mcp.response.value")


def describe(raw: RawSpan, span: Span) -> None:
    if annotations := first(raw.attributes, *_ANNOTATIONS) or under(raw.attributes, _ANNOTATION):
        span.effect = annotated_effect(as_object(annotations))
    if raw.attributes.get(_METHOD) != "tools/call":
        return
    span.kind = "tool"
    span.tool = span.tool or raw.name.rpartition("tools/call ")[2]
    if raw.attributes.get("error.type") == "tool_error":
        span.status = "error"


def read(raw: RawSpan, span: Span) -> Content:
    return read_payloads(
        span.kind, under(raw.attributes, _ARGUMENT) or None, first(raw.attributes, *_RESULTS)
    )


DIALECT = Dialect(
    "mcp",
    precedence=160,
    markers=(_METHOD, *_ANNOTATIONS, _ANNOTATION + "readOnlyHint", _ANNOTATION + "destructiveHint"),
    texts={"tool": ("mcp.tool.name",)},
    content=(_ARGUMENT, *_RESULTS),
    describe=describe,
    read=read,
)
