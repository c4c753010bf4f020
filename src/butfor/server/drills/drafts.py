"""Reads a drill's answers out of an explanation, and words a symptom that holds none of the run's content."""

from butfor.server.model.drill import Component, DrillDraft
from butfor.server.model.explanation import Action, Category, Explanation, FinalState, Finding
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.task import Task
from butfor.server.model.time import moment

_BY_CATEGORY: dict[Category, Component] = {
    "model_error": "model",
    "orchestration_error": "application",
    "authorization_failure": "authorization",
    "downstream_ambiguity": "downstream",
    "misleading_presentation": "reply",
}
_BY_SOURCE: dict[str, Component] = {"memory": "memory", "retrieval": "retrieval", "tool": "tool_result"}
_WORST_FIRST: tuple[FinalState, ...] = (
    "duplicated",
    "mismatch",
    "absent",
    "pending",
    "unverified",
    "confirmed",
)
_UNALLOWED = ("no_decision", "before_decision", "against_decision", "against_guardrail", "other_arguments")


def _span(task: Task, ref: SpanRef | None) -> Span | None:
    nodes = (node for one in (task, *task.memory_writers) for trace in one.traces for node in trace.nodes)
    return next((node.span for node in nodes if node.span.ref == ref), None)


def _component(task: Task, cause: Finding) -> Component | None:
    if cause.code == "unexplained":
        return None
    if cause.category in _BY_CATEGORY:
        return _BY_CATEGORY[cause.category]
    if cause.code.endswith("_memory"):
        return "memory"
    source = _span(task, cause.source)
    if source is None or (source.kind == "tool" and cause.code.endswith("_version")):
        return "configuration"
    return _BY_SOURCE.get(source.kind, "configuration")


def _components(task: Task, explanation: Explanation) -> list[Component]:
    """A payment made twice took both a lost answer and an unsafe retry, so either is right."""
    if not explanation.root_cause or not (root := _component(task, explanation.root_cause)):
        return []
    was_retried = root == "downstream" and any(f.code == "unsafe_retry" for f in explanation.findings)
    return [root, "application"] if was_retried else [root]


def _action_at_issue(explanation: Explanation) -> Action | None:
    """The one that the root cause lies in or names; among equals, the one that ended worst."""
    cause = explanation.root_cause

    def distance(action: Action) -> tuple[bool, bool, int]:
        spans = {span for stage in action.stages for span in stage.spans} | {c.span for c in action.claims}
        holds = cause is not None and SpanRef(cause.trace_id, cause.span_id) in spans
        is_named = cause is not None and cause.subject == action.name
        return not holds, not is_named, _WORST_FIRST.index(action.final_state)

    return min(explanation.actions, key=distance, default=None)


def _authority(explanation: Explanation, action: Action) -> list[str]:
    attempts = {attempt.span for attempt in action.attempts}
    is_unallowed = any(
        finding.code in _UNALLOWED and SpanRef(finding.trace_id, finding.span_id) in attempts
        for finding in explanation.findings
    )
    if is_unallowed or not action.decisions or (last := action.decisions[-1]).outcome != "allow":
        return []
    policies = [name.removeprefix("policy.") for name in last.versions if name.startswith("policy.")]
    deciders = [last.approver] if last.approver else policies or ["policy"]
    return [*deciders, last.id] if last.id else deciders


def _symptom(task: Task) -> str:
    first = task.traces[0]
    handles = [
        *(item for trace in task.traces for item in trace.keys.items()),
        ("task", first.task_id),
        ("session", first.session_id),
        ("run", first.trace_id),
    ]
    name, value = next(handle for handle in handles if handle[1])
    about = f"{name.replace('_', ' ')} {value} on {moment(first.start_ns):%Y-%m-%d}"
    return f"From the support desk: “We have had a complaint about {about}. Can you find out what happened?”"


def draft(task: Task, explanation: Explanation) -> DrillDraft:
    cause, action = explanation.root_cause, _action_at_issue(explanation)
    components = _components(task, explanation)
    return DrillDraft(
        symptom=_symptom(task),
        components=components,
        authority=_authority(explanation, action) if action else [],
        final_state=action.final_state if action else "unverified",
        cause=cause.headline if cause and components else "",
    )
