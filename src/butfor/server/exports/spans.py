"""A row for each span of some runs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from butfor.server.exports.table import ColumnType, Row
from butfor.server.investigation.traces import Traces, contents_of
from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.time import milliseconds_between, moment
from butfor.server.model.trace import Node, Trace
from butfor.server.store.spans import StoredTrace

COLUMNS: dict[str, ColumnType] = {
    **dict.fromkeys(("trace_id", "span_id", "parent_id", "name", "kind", "status", "error"), "text"),
    **dict.fromkeys(("started_at", "ended_at"), "time"),
    **dict.fromkeys(("duration_ms", "first_token_ms"), "number"),
    **dict.fromkeys(("workflow", "service", "release", "environment", "agent"), "text"),
    **dict.fromkeys(("task_id", "session_id", "user_id", "tenant"), "text"),
    **dict.fromkeys(("provider", "model", "tool", "tool_call_id"), "text"),
    **dict.fromkeys(("input_tokens", "output_tokens", "cached_input_tokens"), "integer"),
    "cost": "number",
    "duplicate_of": "text",
    **dict.fromkeys(("keys", "artifacts"), "text_map"),
    **dict.fromkeys(("input", "output", "attributes", "events", "links", "resource"), "json"),
    "emitter": "text",
}

_CONTEXT = ("service", "release", "environment")
_OWNERS = ("task_id", "session_id", "user_id", "tenant")


def _texts(*texts: str) -> Iterable[str | None]:
    return (text or None for text in texts)


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _row(trace: Trace, node: Node, raw: RawSpan, content: Content) -> Row:
    span, usage = node.span, node.usage
    context, owners = (
        [getattr(span, name) or getattr(trace, name) for name in names] for names in (_CONTEXT, _OWNERS)
    )
    used = (usage.input_tokens, usage.output_tokens, usage.cached_input_tokens, usage.cost) if usage else ()
    events = [
        {"name": event.name, "at": moment(event.time_ns), "attributes": event.attributes, "body": event.body}
        for event in raw.events
    ]
    return (
        *_texts(span.trace_id, span.span_id, span.parent_id, span.name, span.kind, span.status, span.error),
        *(moment(span.start_ns), moment(span.end_ns)),
        *(milliseconds_between(span.start_ns, span.end_ns), span.first_token_ms),
        *_texts(trace.workflow, *context, span.agent, *owners),
        *_texts(span.provider, span.response_model or span.requested_model, span.tool, span.tool_call_id),
        *(used or (None,) * 4),
        node.duplicate_of and node.duplicate_of.span_id,
        *(span.keys, span.artifacts),
        _first(content.input_messages or None, content.input),
        _first(content.output_messages or None, content.documents or None, content.output),
        *(raw.attributes, events, raw.links, raw.origin.resource, span.emitter or None),
    )


def span_rows(
    traces: Traces, scope: Scope, stored: Mapping[str, StoredTrace], raws: Mapping[SpanRef, RawSpan]
) -> Iterator[Row]:
    for trace_id, trace in traces.assembled(scope, stored).items():
        contents = contents_of(trace, stored[trace_id].spans, raws)
        for node in trace.nodes:
            yield _row(trace, node, raws[node.span.ref], contents[node.span.ref])
