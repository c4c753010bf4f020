"""pydantic-ai, where it departs from the GenAI conventions."""

from butfor.contract.shapes.messages import read_messages
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import as_object, payload
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.calls import describe_metadata
from butfor.server.dialects.shapes.events import read_listed_events
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    if "agent_name" in attributes and "gen_ai.operation.name" not in attributes:
        span.kind = "agent"
    if span.kind == "agent":
        describe_metadata(span, as_object(attributes.get("metadata")))
    if "pydantic_ai.tool.deferral.name" in attributes:
        span.status = "paused"


def read(raw: RawSpan, span: Span) -> Content:
    attributes = raw.attributes
    if span.kind == "tool":
        return read_payloads(span.kind, attributes.get("tool_arguments"), attributes.get("tool_response"))
    if span.kind != "agent":
        return read_listed_events(attributes.get("events"))
    history = read_messages(attributes.get("pydantic_ai.all_messages"))
    asked = max((place + 1 for place, message in enumerate(history) if message.role == "user"), default=0)
    return Content(None, payload(attributes.get("final_result")), history[:asked], history[asked:])


DIALECT = Dialect(
    "pydantic-ai",
    precedence=130,
    markers=("pydantic_ai.all_messages", "model_request_parameters"),
    scopes=("pydantic-ai",),
    texts={"agent": ("gen_ai.agent.name", "agent_name"), "requested_model": ("model_name",)},
    counts={
        "input": ("gen_ai.aggregated_usage.input_tokens",),
        "output": ("gen_ai.aggregated_usage.output_tokens",),
        "cache_read": ("gen_ai.aggregated_usage.cache_read.input_tokens",),
    },
    costs=("operation.cost",),
    content=(
        "pydantic_ai.all_messages",
        "all_messages_events",
        "final_result",
        "tool_arguments",
        "tool_response",
        "model_request_parameters",
    ),
    describe=describe,
    read=read,
)
