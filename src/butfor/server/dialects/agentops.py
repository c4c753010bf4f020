"""AgentOps. Its model calls are in the older GenAI conventions."""

from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import first, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import prefixed
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_KIND = "agentops.span.kind"
_KINDS: dict[str, Kind] = {
    "session": "workflow",
    "workflow": "workflow",
    "agent": "agent",
    "task": "task",
    "operation": "task",
    "tool": "tool",
    "llm": "llm",
    "guardrail": "guardrail",
}
_OWNERS = tuple(f"agentops.{owner}." for owner in ("entity", *_KINDS))
_INPUTS = prefixed(_OWNERS, ("input",))
_OUTPUTS = prefixed(_OWNERS, ("output",))


def describe(raw: RawSpan, span: Span) -> None:
    kind = text(raw.attributes.get(_KIND))
    if raw.name.startswith("tool_call."):  # what the model proposed, whether or not it was executed
        span.kind = "other"
        return
    span.kind = _KINDS.get(kind, span.kind)
    name = text(raw.attributes.get("operation.name")) or span.name.removesuffix(f".{kind}")
    if span.kind == "tool":
        span.tool = span.tool or name
    elif span.kind == "agent":
        span.agent = span.agent or name
    elif span.kind == "workflow":
        span.workflow = span.workflow or name


def read(raw: RawSpan, span: Span) -> Content:
    attributes = raw.attributes
    given = first(attributes, *_INPUTS, "tool.parameters")
    return read_payloads(span.kind, given, first(attributes, *_OUTPUTS, "tool.result"))


DIALECT = Dialect(
    "agentops",
    precedence=90,
    markers=(_KIND,),
    scopes=("agentops",),
    texts={
        "session_id": ("session_id",),
        "user_id": ("user_id",),
        "agent": ("agent.name",),
        "tool": ("tool.name",),
        "tool_call_id": ("tool.call.id",),
    },
    content=(*_INPUTS, *_OUTPUTS, "tool.parameters", "tool.result"),
    describe=describe,
    read=read,
)
