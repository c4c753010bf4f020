"""Haystack's built-in tracing."""

from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import as_object, dig, first, is_true, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import describe_response, prefixed
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

_OWNERS = ("haystack.agent.step.llm.", "haystack.agent.step.tool.", "haystack.agent.", "haystack.component.")
_INPUTS = (*prefixed(_OWNERS, ("input",)), "haystack.pipeline.input_data")
_OUTPUTS = (*prefixed(_OWNERS, ("output",)), "haystack.pipeline.output_data")
_KINDS: dict[str, Kind] = {
    "haystack.agent.step.llm": "llm",
    "haystack.agent.step.tool": "tool",
    "haystack.agent.step": "task",
    "haystack.agent.run": "agent",
    "haystack.pipeline.run": "workflow",
    "haystack.async_pipeline.run": "workflow",
}
_COMPONENTS: dict[str, Kind] = {
    "Generator": "llm",
    "Retriever": "retrieval",
    "Ranker": "retrieval",
    "Embedder": "embedding",
    "Evaluator": "evaluation",
    "Agent": "agent",
}


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    span.kind = _KINDS.get(raw.name, span.kind)
    if component := text(attributes.get("haystack.component.type")):
        span.kind = next((kind for ending, kind in _COMPONENTS.items() if component.endswith(ending)), "task")
        span.name = text(attributes.get("haystack.component.name")) or span.name
    if span.kind in ("llm", "embedding"):
        output = as_object(first(attributes, *_OUTPUTS))
        meta = dig(output, "replies", 0, "meta") or dig(output, "meta", 0) or output.get("meta")
        describe_response(span, meta)
    if is_true(attributes.get("haystack.tool.error")):
        span.status = "error"
        span.error = text(as_object(first(attributes, *_OUTPUTS)).get("error"))


def read(raw: RawSpan, span: Span) -> Content:
    return read_payloads(span.kind, first(raw.attributes, *_INPUTS), first(raw.attributes, *_OUTPUTS))


DIALECT = Dialect(
    "haystack",
    precedence=80,
    markers=(*_INPUTS, *_OUTPUTS, "haystack.component.type", "haystack.tool.name"),
    span_names=("haystack.",),
    texts={"tool": ("haystack.tool.name",)},
    content=(*_INPUTS, *_OUTPUTS, "haystack.agent.tools", "haystack.tool.description"),
    describe=describe,
    read=read,
)
