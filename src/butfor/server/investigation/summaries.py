"""What lists and filters need to know of a trace."""

from collections import Counter
from functools import lru_cache
from typing import cast

import orjson

from butfor.server.analysis.calls import calls_of
from butfor.server.analysis.previews import preview_spans
from butfor.server.model.explanation import Category, Severity
from butfor.server.model.prompt_calls import prompt_calls
from butfor.server.model.removal import EXPIRED, Expiry
from butfor.server.model.run import Cause, Run
from butfor.server.model.signals import Signals, merit_of
from butfor.server.model.task import Review
from butfor.server.model.time import milliseconds_between, moment
from butfor.server.model.trace import Trace, Usage
from butfor.server.store.runs import RunRow
from butfor.server.store.verdicts import Outcome


@lru_cache(1024)
def _sender_key(sender: tuple[str, str, str]) -> str:
    return orjson.dumps(sender).decode()


def span_number(span_id: str) -> int:
    return int(span_id, 16)


def expiry_of(trace: Trace) -> Expiry:
    marks = {node.span.details.get(EXPIRED) for node in trace.nodes}
    return Expiry.TRACE if "trace" in marks else Expiry.CONTENT if "content" in marks else Expiry.NOTHING


def tenant_count(trace: Trace) -> int:
    return min(len({node.span.tenant for node in trace.nodes} - {""}), 255)


def summarise(trace: Trace, derived_ns: int, received_ns: int) -> RunRow:
    models: dict[str, None] = {}
    unpriced: dict[str, None] = {}
    tools: dict[str, None] = {}
    tool_effects: dict[str, str] = {}
    artifacts: dict[str, dict[str, None]] = {}
    errors = 0
    for node in trace.nodes:
        span = node.span
        for name, version in span.artifacts.items():
            artifacts.setdefault(name, {})[version] = None
        if node.duplicate_of:
            continue
        errors += span.status == "error"
        if model := span.response_model or span.requested_model:
            models[model] = None
            if node.usage and node.usage.cost is None:
                unpriced[model] = None
        if span.kind == "tool" and span.tool:
            tools[span.tool] = None
            if span.effect:
                tool_effects[span.tool] = span.effect
    senders = Counter((node.span.service, node.span.emitter, node.span.dialect) for node in trace.nodes)
    return RunRow(
        trace_id=trace.trace_id,
        derived_ns=derived_ns,
        received_ns=received_ns,
        start_ns=trace.start_ns,
        duration_ms=milliseconds_between(trace.start_ns, trace.end_ns),
        name=trace.name,
        workflow=trace.workflow,
        status=trace.status,
        spans=len(trace.nodes),
        errors=errors,
        input_tokens=trace.usage.input_tokens,
        output_tokens=trace.usage.output_tokens,
        cached_input_tokens=trace.usage.cached_input_tokens,
        cost=trace.usage.cost,
        models=list(models),
        unpriced_models=list(unpriced),
        tools=list(tools),
        tool_effects=tool_effects,
        service=trace.service,
        release=trace.release,
        environment=trace.environment,
        task_id=trace.task_id,
        session_id=trace.session_id,
        user_id=trace.user_id,
        tenant=trace.tenant,
        keys=trace.keys,
        artifacts={name: list(versions) for name, versions in artifacts.items()},
        releases=sorted({node.span.release for node in trace.nodes} - {""}),
        senders={_sender_key(sender): count for sender, count in senders.items()},
        preview_spans=preview_spans(trace),
        tenant_count=tenant_count(trace),
        tenant_verified=trace.tenant_verified,
        expired=expiry_of(trace),
        prompt_calls=prompt_calls(trace),
        span_ids=[span_number(node.span.span_id) for node in trace.nodes],
        calls=calls_of(trace),
    )


def listed(
    row: RunRow,
    previews: tuple[str | None, str | None],
    review: Review | None,
    verdict: Outcome | None,
    signals: Signals | None,
) -> Run:
    cause = None
    if verdict and verdict.incident_id:
        category, severity = cast(Category, verdict.category), cast(Severity, verdict.severity)
        cause = Cause(verdict.incident_id, category, verdict.headline, severity)
    return Run(
        trace_id=row.trace_id,
        name=row.name,
        workflow=row.workflow,
        status=row.status,
        started_at=moment(row.start_ns),
        duration_ms=row.duration_ms,
        spans=row.spans,
        errors=row.errors,
        usage=Usage(row.input_tokens, row.output_tokens, row.cached_input_tokens, row.cost),
        models=row.models,
        tools=row.tools,
        service=row.service or None,
        release=row.release or None,
        environment=row.environment or None,
        task_id=row.task_id or None,
        session_id=row.session_id or None,
        user_id=row.user_id or None,
        tenant=row.tenant or None,
        tenant_verified=row.tenant_verified,
        keys=row.keys,
        input_preview=previews[0],
        output_preview=previews[1],
        review=review,
        cause=cause,
        final_states=verdict.final_states if verdict else [],
        failed_evaluators=sorted(signals.failed) if signals else [],
        feedback=merit_of([signals]).feedback if signals else None,
        sampled_out_spans=row.missing_spans if row.sampled_out_ns else 0,
    )
