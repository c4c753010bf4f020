"""Google's Agent Development Kit, in its first schema. The second is the GenAI conventions."""

from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import as_object
from butfor.server.dialects.dialect import Dialect
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_PREFIX = "gcp.vertex.agent."
_MODEL_BODIES = (_PREFIX + "llm_request", _PREFIX + "llm_response")
_TOOL_BODIES = (_PREFIX + "tool_call_args", _PREFIX + "tool_response")


def describe(raw: RawSpan, span: Span) -> None:
    if raw.name == "call_llm":
        span.kind = "llm"
    elif span.tool.startswith("(merged"):  # sums up parallel calls, which each have a span of their own
        span.kind = "other"


def read(raw: RawSpan, span: Span) -> Content:
    """With content capture off, and on spans of another kind, the bodies are `{}`."""
    given, returned = map(raw.attributes.get, _TOOL_BODIES if span.kind == "tool" else _MODEL_BODIES)
    if not as_object(given) and not as_object(returned):
        return Content()
    return read_payloads(span.kind, given, returned)


DIALECT = Dialect(
    "google-adk",
    precedence=110,
    markers=(_PREFIX + "invocation_id", _PREFIX + "event_id"),
    scopes=("gcp.vertex.agent",),
    texts={"session_id": (_PREFIX + "session_id",)},
    content=(*_MODEL_BODIES, *_TOOL_BODIES, _PREFIX + "data"),
    describe=describe,
    read=read,
)
