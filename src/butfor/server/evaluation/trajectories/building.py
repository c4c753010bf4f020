"""A task, in whichever dialects it was recorded, as a trajectory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from butfor.contract import attributes as names
from butfor.contract.shapes.content import Content
from butfor.evaluators.building.assembling import assemble
from butfor.evaluators.building.reading import keep_own_forms, left_out, sdk_content
from butfor.evaluators.building.seen import SeenSpan
from butfor.evaluators.trajectory import Side, Trajectory, TrajectoryStep
from butfor.server import dialects
from butfor.server.analysis import assembly
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.actions import final_state, tool_actions
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.previews import answer, question
from butfor.server.analysis.pricing import PriceBook
from butfor.server.investigation.traces import contents_of
from butfor.server.model.capture import TAKEN
from butfor.server.model.labels import error_type
from butfor.server.model.raw import RawSpan
from butfor.server.model.removal import EXPIRED
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.task import Task
from butfor.server.model.trace import Usage

SDK_EMITTER = "butfor"
_MOST_TWINS = 16

# The sides from which a capture policy takes each sort of content. A model's messages quote the others.
_TAKEN_FROM: dict[str, tuple[Side, ...]] = {
    "messages": ("input", "output"),
    "instructions": ("input",),
    "tool_arguments": ("input",),
    "tool_results": ("output",),
    "documents": ("output",),
    "memory": ("input", "output"),
    "action_arguments": ("input",),
}
_TAKEN_FROM_MODEL_CALLS: dict[str, tuple[Side, ...]] = _TAKEN_FROM | {
    "tool_arguments": ("input", "output"),
    "tool_results": ("input",),
}


def trajectory_of(task: Task, raws: Mapping[SpanRef, RawSpan], effects: ToolEffects) -> Trajectory:
    """`raws` need only hold the SDK's spans, whose values are kept as the application had them."""
    graph = graph_of(task)
    nodes = [node for trace in task.traces for node in trace.nodes]
    usages = {node.span.ref: node.usage for node in nodes if node.usage}
    duplicates: dict[SpanRef, list[str]] = defaultdict(list)
    for node in nodes:
        if node.duplicate_of:
            duplicates[node.duplicate_of].append(node.span.span_id)
    spans = {step: _seen(step, raws.get(step.ref), usages.get(step.ref)) for step in graph.steps}
    for step, seen in spans.items():
        seen.step.other_spans = duplicates.get(step.ref, [])
    for action in [*graph.actions, *tool_actions(graph.steps, task.observations)]:
        state, _ = final_state(action, task.observations)
        for step in action.steps:
            if step.span.kind in ("action", "tool"):
                spans[step].step.final_state = state
    run = assemble(list(spans.values()), _words)
    annotated = {(call.name, call.step.span.span_id): call.annotated for call in graph.calls}
    stated = {step.span.span_id: step.span.effect for step in graph.steps}
    for call in (step for step in run.steps if step.kind == "tool"):
        effect = annotated.get((call.name, call.span_id)) or stated.get(call.span_id)
        call.writes = call.final_state is not None or effects.of(call.name, effect)[0] == "write"
    run.trace_id, run.release = task.trace_id, graph.trace.release
    run.cost, run.incomplete = _cost(run.steps), not graph.is_whole
    return run


def unstored_trajectory(spans: Sequence[RawSpan], prices: PriceBook, effects: ToolEffects) -> Trajectory:
    """All the spans are taken for one task, which no reconciler has looked at."""
    raws = {SpanRef(raw.trace_id, raw.span_id): raw for raw in reversed(spans)}
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for span in map(dialects.map_span, raws.values()):
        by_trace[span.trace_id].append(span)
    calls: dict[str, list[Span]] = defaultdict(list)
    for span in (span for own in by_trace.values() for span in own if span.response_id):
        calls[span.response_id].append(span)
    task = Task([], {})
    for trace_id, own in by_trace.items():
        shared = (calls.get(key, [])[:_MOST_TWINS] for key in {span.response_id for span in own})
        trace = assembly.assemble(
            own, prices, [twin for same in shared for twin in same if twin.trace_id != trace_id]
        )
        task.traces.append(trace)
        task.contents |= contents_of(trace, own, raws)
    task.traces.sort(key=lambda trace: (trace.start_ns, trace.trace_id))
    run = trajectory_of(task, raws, effects)
    for step in run.steps:
        step.final_state = None
    return run


def _words(content: Content, side: Side) -> str:
    return question(content) if side == "input" else answer(content)


def _name(span: Span) -> str:
    if span.kind in ("llm", "embedding"):
        return span.requested_model or span.response_model or span.name
    return span.agent if span.kind == "agent" else span.tool or span.name


def _context(span: Span) -> dict[str, str]:
    return {
        "user": span.user_id,
        "tenant": span.tenant,
        "session": span.session_id,
        "principal": span.principal,
        "workflow": span.details.get(names.WORKFLOW, ""),
    }


def _seen(source: Step, raw: RawSpan | None, usage: Usage | None) -> SeenSpan:
    span, content = source.span, source.content
    step = TrajectoryStep(
        span.kind,
        _name(span),
        span.trace_id,
        span.span_id,
        source.parent.span.span_id if source.parent else "",
        error=(span.error or "error") if span.status == "error" else None,
        version=span.response_model or None,
        versions=dict(span.artifacts),
        call_id=span.tool_call_id or None,
    )
    if usage:
        step.input_tokens, step.output_tokens, step.cost = usage.input_tokens, usage.output_tokens, usage.cost
    seen = SeenSpan(step, content, span.details, span.start_ns, span.end_ns)
    seen.is_paused, seen.is_verified = span.status == "paused", span.vouched.decision is not None
    seen.keys, seen.context = span.keys, _context(span)
    if raw and span.emitter == SDK_EMITTER:
        seen.is_sdk, seen.content = True, sdk_content(span.kind, raw.attributes)
        step.error = step.error and (raw.status_message or step.error)
        keep_own_forms(step, raw.attributes)
        if span.kind == "llm" or (span.kind == "tool" and seen.content.input is None):
            seen.content.complete_from(content)
    seen.lost = left_out(raw.attributes if raw and seen.is_sdk else span.details) | _taken(span, seen.content)
    return seen


def _taken(span: Span, content: Content) -> set[Side]:
    """What a mask or a cut leaves behind shows in the value. What is dropped or has expired does not."""
    entries = [entry.partition(":") for entry in span.details.get(TAKEN, "").split(",")]
    taken_from = _TAKEN_FROM_MODEL_CALLS if span.kind == "llm" else _TAKEN_FROM
    sides: set[Side] = {
        side
        for sort, _, how in entries
        if how in ("dropped", "digested")
        for side in taken_from.get(sort, ())
    }
    if span.dropped and span.kind == "llm":
        sides.add("input")
    if EXPIRED in span.details or any(how in ("dropped", "digested", "cut") for _, _, how in entries):
        remembered = content.evidence.get(names.MEMORY_CONTENT)
        given = (content.input, content.input_messages, content.evidence.get(names.ACTION_ARGUMENTS))
        returned = (content.output, content.output_messages, content.documents)
        if all(value in (None, []) for value in (*given, remembered)):
            sides.add("input")
        if all(value in (None, []) for value in (*returned, remembered)):
            sides.add("output")
    if span.kind == "memory":
        sides.discard("output" if span.details.get(names.MEMORY_OPERATION) == "write" else "input")
    return sides


def _cost(steps: list[TrajectoryStep]) -> float | None:
    """Some frameworks give only a total, on the agent's span."""
    counted = [step for step in steps if step.input_tokens is not None]
    has_totals = any(step.kind not in ("llm", "embedding") for step in counted)
    uncounted = any(step.kind == "llm" and step.input_tokens is None and not step.error for step in steps)
    unpriced = any(step.cost is None and (step.input_tokens or step.output_tokens) for step in counted)
    if not counted or unpriced or (uncounted and not has_totals):
        return None
    return sum(step.cost or 0 for step in counted)


def without_content(run: Trajectory) -> Trajectory:
    """For a reader who lacks the right to content."""
    return replace(
        run,
        input=None,
        output=None,
        unrecorded=["input", "output"],
        error=_type_of(run.error),
        steps=list(map(_bare, run.steps)),
        context={},
    )


def _type_of(error: str | None) -> str | None:
    return error and (error_type(error) or "error")


def _bare(step: TrajectoryStep) -> TrajectoryStep:
    unsaid = {"reason": None, "prerequisites": None, "digest": None}
    return replace(
        step,
        input=None,
        output=None,
        unrecorded=["input", "output"],
        error=_type_of(step.error),
        tools=[],
        called_with=None,
        returned=None,
        exact=None,
        parameters={},
        proposed=None,
        decision=step.decision and step.decision | unsaid,
        earlier_decisions=[decision | unsaid for decision in step.earlier_decisions],
        attempts=[
            attempt | {"error": _type_of(attempt["error"]), "digest": None} for attempt in step.attempts
        ],
    )
