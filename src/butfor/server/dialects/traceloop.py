"""Traceloop's OpenLLMetry. Its model calls are in the GenAI conventions, old or new."""

from typing import Any

from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import first, payload, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import SESSION_NAMES, USER_NAMES, describe_prompt, prefixed
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_KIND = "traceloop.span.kind"
_REQUEST_TYPE = "llm.request.type"
_PROPERTIES = ("traceloop.association.properties.",)
_KINDS: dict[str, Kind] = {"workflow": "workflow", "task": "task", "agent": "agent", "tool": "tool"}
_REQUESTS: dict[str, Kind] = {
    "chat": "llm",
    "completion": "llm",
    "embedding": "embedding",
    "rerank": "retrieval",
}
_INPUTS = ("traceloop.entity.input", "gen_ai.task.input")
_OUTPUTS = ("traceloop.entity.output", "gen_ai.task.output")


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    if span.kind != "retrieval":  # a retriever is a task to Traceloop
        span.kind = _KINDS.get(text(attributes.get(_KIND)), span.kind)
    span.kind = _REQUESTS.get(text(attributes.get(_REQUEST_TYPE)), span.kind)
    name = text(attributes.get("traceloop.entity.name"))
    if span.kind == "tool":
        span.tool = name or span.tool
    elif span.kind == "agent":
        span.agent = name or span.agent
    if attributes.get("gen_ai.task.status") == "failure":
        span.status = "error"
    describe_prompt(span, attributes.get("traceloop.prompt.key"), attributes.get("traceloop.prompt.version"))


def _unboxed(value: Any, *boxes: str) -> Any:
    """The LangChain instrumentation records a callback's arguments, of which one is the payload."""
    value = payload(value)
    if isinstance(value, dict) and "kwargs" in value and not value.keys().isdisjoint(boxes):
        return first(value, *boxes)
    return value


def read(raw: RawSpan, span: Span) -> Content:
    given, returned = first(raw.attributes, *_INPUTS), first(raw.attributes, *_OUTPUTS)
    given = given if span.kind == "tool" else _unboxed(given, "inputs")
    return read_payloads(span.kind, given, _unboxed(returned, "outputs", "output"))


DIALECT = Dialect(
    "traceloop",
    precedence=170,
    markers=(
        _KIND,
        _REQUEST_TYPE,
        "traceloop.workflow.name",
        *prefixed(_PROPERTIES, SESSION_NAMES + USER_NAMES),
    ),
    texts={
        "workflow": ("traceloop.workflow.name",),
        "session_id": prefixed(_PROPERTIES, SESSION_NAMES),
        "user_id": prefixed(_PROPERTIES, USER_NAMES),
    },
    content=(*_INPUTS, *_OUTPUTS, "traceloop.prompt.template", "traceloop.prompt.template_variables."),
    describe=describe,
    read=read,
)
