"""Spans that were recorded in this process, as a trajectory."""

from collections.abc import Iterable
from typing import Any

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode, format_span_id, format_trace_id

from butfor.contract import attributes as names
from butfor.evaluators.building.assembling import assemble
from butfor.evaluators.building.reading import seen_span
from butfor.evaluators.building.seen import SeenSpan
from butfor.evaluators.trajectory import Trajectory
from butfor.sdk.export.foreign_content import content_group
from butfor.sdk.testing import RecordedSpan
from butfor.sdk.values import plain

Spans = Iterable[RecordedSpan | ReadableSpan]

_FRAMEWORK_PREFIXES = (
    *("gen_ai.", "llm.", "openinference.", "traceloop.", "langfuse.", "langsmith.", "mlflow."),
    *("ai.", "haystack.", "agentops.", "mcp."),
)
_MODEL_NAMES = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "embedding.model_name")


def trajectory_of(spans: Spans, *, input: Any = None, output: Any = None) -> Trajectory:
    """The run that these spans record. `input` and `output` are the agent's, where the caller knows them.

    It has no prices, and takes a framework's spans for steps of the kind `other`. The server reads both:
    give `otlp_body(spans)` to `Client.trajectories.from_otlp`.
    """
    ended = _readable(spans)
    # Of two that began together, the one that ended later is the outer.
    in_order = sorted(ended, key=lambda span: (span.start_time or 0, -(span.end_time or 0)))
    known = {span.context.span_id for span in ended}
    run = assemble([_seen(span, known) for span in in_order])
    run.incomplete |= any(_is_framework_span(span) and not _calls_a_model(span) for span in ended)
    releases = (_attributes(span).get(names.RELEASE) for span in in_order)
    run.release = str(next(filter(None, releases), ""))
    for side, value in (("input", input), ("output", output)):
        if value is not None:
            setattr(run, side, plain(value))
            run.unrecorded = [other for other in run.unrecorded if other != side]
    return run


def otlp_body(spans: Spans) -> bytes:
    """The spans as an OTLP request in protobuf."""
    body: bytes = encode_spans(_readable(spans)).SerializeToString()
    return body


def has_framework_spans(spans: Spans) -> bool:
    """Whether any span is in a dialect that only the server reads."""
    return any(map(_is_framework_span, _readable(spans)))


def _readable(spans: Spans) -> list[ReadableSpan]:
    return [span.span if isinstance(span, RecordedSpan) else span for span in spans]


def _attributes(span: ReadableSpan) -> dict[str, Any]:
    stated = {**span.resource.attributes, **(span.attributes or {})}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in stated.items()}


def _is_framework_span(span: ReadableSpan) -> bool:
    stated = span.attributes or {}
    is_of_agents = any(name.startswith(_FRAMEWORK_PREFIXES) or content_group(name) for name in stated)
    return names.KIND not in stated and is_of_agents


def _calls_a_model(span: ReadableSpan) -> bool:
    return any(name in (span.attributes or {}) for name in _MODEL_NAMES)


def _seen(span: ReadableSpan, known: set[int]) -> SeenSpan:
    seen = seen_span(span.name, _attributes(span))
    seen.start_ns, seen.end_ns = span.start_time or 0, span.end_time or 0
    step = seen.step
    step.trace_id, step.span_id = format_trace_id(span.context.trace_id), format_span_id(span.context.span_id)
    if span.parent and span.parent.span_id in known:
        step.parent_id = format_span_id(span.parent.span_id)
    if span.status.status_code is StatusCode.ERROR:
        error = span.status.description or "error"
        seen.is_paused = error.startswith("ApprovalRequired")
        step.error = None if seen.is_paused else error
    return seen
