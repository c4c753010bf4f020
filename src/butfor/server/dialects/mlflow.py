"""MLflow Tracing, which writes every attribute value as JSON."""

from butfor.contract.kinds import Kind
from butfor.contract.shapes.payloads import read_definitions, read_payloads
from butfor.contract.shapes.values import as_object, text, unquoted
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import chain_kind, describe_response
from butfor.server.dialects.shapes.guardrails import describe_tripwire
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.content import Content
from butfor.server.model.raw import STATUS_ERROR, RawSpan
from butfor.server.model.span import Span

_KIND = "mlflow.spanType"
_KINDS: dict[str, Kind] = {
    "CHAT_MODEL": "llm",
    "LLM": "llm",
    "TOOL": "tool",
    "AGENT": "agent",
    "RETRIEVER": "retrieval",
    "RERANKER": "retrieval",
    "EMBEDDING": "embedding",
    "MEMORY": "memory",
    "WORKFLOW": "workflow",
    "TASK": "task",
    "GUARDRAIL": "guardrail",
    "EVALUATOR": "evaluation",
}
_QUOTED = ("requested_model", "response_model", "provider", "session_id", "user_id", "workflow", "task_id")


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    kind = text(unquoted(attributes.get(_KIND))).upper()
    span.kind = chain_kind(span) if kind == "CHAIN" else _KINDS.get(kind, span.kind)
    for fact in _QUOTED:
        setattr(span, fact, unquoted(getattr(span, fact)))
    span.tokens = read_usage(attributes.get("mlflow.chat.tokenUsage")) or span.tokens
    if span.kind in ("llm", "embedding"):
        span.requested_model = text(unquoted(attributes.get("model"))) or span.requested_model
        describe_response(span, attributes.get("mlflow.spanOutputs"))
    elif span.kind == "guardrail" and "triggered" in (
        said := as_object(attributes.get("mlflow.spanOutputs"))
    ):
        describe_tripwire(span, span.name, said["triggered"], raw.status_code == STATUS_ERROR)


def read(raw: RawSpan, span: Span) -> Content:
    attributes = raw.attributes
    content = read_payloads(
        span.kind, attributes.get("mlflow.spanInputs"), attributes.get("mlflow.spanOutputs")
    )
    content.tool_definitions = (
        read_definitions(attributes.get("mlflow.chat.tools")) or content.tool_definitions
    )
    return content


DIALECT = Dialect(
    "mlflow",
    precedence=30,
    markers=(_KIND, "mlflow.traceRequestId"),
    scopes=("mlflow",),
    texts={
        "response_model": ("mlflow.llm.model",),
        "provider": ("mlflow.llm.provider",),
        "session_id": ("mlflow.trace.session",),
        "user_id": ("mlflow.trace.user",),
    },
    content=(
        "mlflow.spanInputs",
        "mlflow.spanOutputs",
        "mlflow.chat.tools",
        "mlflow.chat.messages",
        "mlflow.chunk.",
    ),
    describe=describe,
    read=read,
)
