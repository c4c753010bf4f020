"""What a comparison looks at in a step and in an action, and its result in a line for each aspect."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.values import leaves
from butfor.server.model.explanation import Aspect, AspectSummary, Comparison

_DETAILS = {
    attributes.DECISION_OUTCOME: "decision",
    attributes.DECISION_APPROVER: "approver",
    attributes.GUARDRAIL_VERDICT: "verdict",
    attributes.MEMORY_VALIDATION: "validation",
    attributes.EXECUTION_TRANSPORT: "transport",
    attributes.EXECUTION_OUTCOME: "outcome",
    attributes.LLM_RETRIES: "retries",
    attributes.ACTION_EXPECTED_COUNT: "expected_count",
    attributes.ACTION_DEADLINE: "deadline",
    attributes.CLAIM: "claim",
    attributes.TOOL_VERSION: "tool_version",
    "gen_ai.data_source.id": "data_source",
}
_EVIDENCE = {
    attributes.ACTION_ARGUMENTS: "arguments",
    attributes.ACTION_EXPECTED: "expected",
    attributes.ACTION_CONDITION: "condition",
    attributes.RETRIEVAL_FILTERS: "filters",
}
_FIELDS: dict[Aspect, tuple[str, ...]] = {
    "steps": ("status",),
    "arguments": ("arguments",),
    "retrieval": ("data_source", "documents", "filters"),
    "decisions": ("decision", "decisions", "approver", "verdict", "validation"),
    "retries": ("transport", "outcome", "retries", "attempts", "idempotency_key"),
    "postconditions": ("expected", "expected_count", "condition", "deadline", "final_state", "claim"),
}
_ASPECTS = {name: aspect for aspect, names in _FIELDS.items() for name in names}
# Once good runs differ in one of these, any value is expected.
OPEN_ENDED = ("arguments", "documents", "filters", "expected.", "approver")


def aspect_of(field: str) -> Aspect:
    return _ASPECTS.get(field.partition(".")[0], "versions")


def step_facts(step: Step) -> dict[str, Any]:
    span = step.span
    facts: dict[str, Any] = span.artifacts | {name: span.details.get(key) for key, name in _DETAILS.items()}
    facts["model"] = span.response_model or span.requested_model
    facts["documents"] = ", ".join(sorted(document.id for document in step.content.documents if document.id))
    if step.detail(attributes.ACTION_STAGE) == "execute":
        facts["idempotency_key"] = "sent" if step.detail(attributes.EXECUTION_IDEMPOTENCY_KEY) else "none"
    for key, name in _EVIDENCE.items() if step.content.evidence else ():
        facts |= {
            f"{name}.{leaf.path}".rstrip("."): leaf.value for leaf in leaves(step.content.evidence.get(key))
        }
    return facts


def write_facts(case: Case) -> dict[str, Any]:
    """For each tool or action that writes: how it was decided, how often sent, and how it ended."""
    by_name: dict[str, list[Call]] = {}
    for call in case.writes:
        by_name.setdefault(call.name, []).append(call)
    facts: dict[str, Any] = {}
    for name, calls in by_name.items():
        actions = [call.action for call in calls if call.action]
        tries = [len(action.attempts) for action in actions] or Counter(
            call.request for call in calls
        ).values()
        paths = (
            ", then ".join(step.detail(attributes.DECISION_OUTCOME) for step in a.decisions) for a in actions
        )
        facts[f"attempts.{name}"] = max(tries)
        facts[f"decisions.{name}"] = "; ".join(sorted(set(paths))) or None
        facts[f"final_state.{name}"] = ", ".join(sorted({case.state_of(call)[0] for call in calls}))
    return facts


def _changed_steps(comparison: Comparison) -> Iterator[str]:
    for change in ("missing", "extra"):
        names = [step.name for step in comparison.steps if step.change == change and not step.expected]
        if names:
            yield f"{change}: {wording.listed(list(dict.fromkeys(names)))}"


def summarize(comparison: Comparison, recorded: Sequence[str]) -> list[AspectSummary]:
    """`recorded` are the fields that either run has."""
    differences = [*comparison.differences, *(d for step in comparison.steps for d in step.differences)]
    present = {"steps", *map(aspect_of, recorded)}
    summaries = []
    for aspect in get_args(Aspect):
        fields = list(dict.fromkeys(d.field for d in differences if d.aspect == aspect and not d.expected))
        steps = list(_changed_steps(comparison)) if aspect == "steps" else []
        said = "; ".join(steps) or wording.listed(fields)
        otherwise = "As in good runs" if aspect in present else "Not recorded"
        summaries.append(AspectSummary(aspect, bool(said), said or otherwise))
    return summaries
