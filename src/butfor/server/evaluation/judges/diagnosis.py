"""Asks a model where a run went wrong, and holds its answer against the explanation. No I/O."""

from dataclasses import dataclass
from typing import Literal

from butfor.evaluators.trajectory import Trajectory
from butfor.server.analysis.wording import quoted
from butfor.server.evaluation.judges import asking
from butfor.server.evaluation.judges.dossier import Dossier
from butfor.server.model.explanation import Category, Finding
from butfor.server.model.span import SpanRef
from butfor.server.providers.chat import Completion, Question

Concurrence = Literal["agrees", "same_category", "same_step", "disagrees"]

_CATEGORIES: dict[Category | Literal["none"], str] = {
    "model_error": "the model had what it needed, and made up a value or took a wrong step",
    "bad_input": "a document, a memory, a tool's result or a prompt was stale, wrong or planted",
    "orchestration_error": "the application's code changed a value, retried unsafely or let an error through",
    "authorization_failure": "something ran that was not allowed, or otherwise than it was allowed",
    "downstream_ambiguity": "what another system answered and what it did differ, or cannot be told",
    "misleading_presentation": "the user was told something that the steps do not bear out",
    "none": "nothing went wrong",
}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    category: Category | None
    span: SpanRef | None
    cited: list[SpanRef]
    reasoning: str


def question(shown: Dossier) -> Question:
    """The model is not told the explanation, or its agreement would mean nothing."""
    kinds = "\n".join(f"{name}: {meaning}" for name, meaning in _CATEGORIES.items())
    task = (
        "You review the run of an AI agent. Say whether it went wrong, and if so at which step that began. "
        f"A step's final_state is what really happened. The categories of cause are:\n{kinds}"
    )
    span = asking.span_schema(shown)
    fields: asking.Fields = {
        "reasoning": ("at most five sentences", {"type": "string"}),
        "cited": (
            'a list of the "span" of each step that shows it, at least one',
            asking.citations_schema(shown),
        ),
        "category": ("one of the categories", {"type": "string", "enum": list(_CATEGORIES)}),
        "span": ('the "span" of the step at which it began, or of the last if nothing went wrong', span),
    }
    return asking.question(task, fields, shown)


def diagnosis_in(completion: Completion, shown: Dossier, run: Trajectory) -> Diagnosis:
    answer, traces = asking.answer_in(completion), {step.span_id: step.trace_id for step in run.steps}
    if (category := str(answer.get("category")).lower()) not in _CATEGORIES or not answer.get("category"):
        raise asking.nonsense(f"The model's category, {quoted(category, 40)}, is not one of those given.")
    cited = [SpanRef(traces[one], one) for one in asking.existing_spans(answer.get("cited"), shown)]
    if not cited:
        raise asking.nonsense("The model cites no span.")
    if category == "none":
        return Diagnosis(None, None, cited, asking.reasoning_in(answer))
    [origin] = asking.existing_spans([answer.get("span")], shown)
    return Diagnosis(category, SpanRef(traces[origin], origin), cited, asking.reasoning_in(answer))


def concurrence(
    category: Category | None, span: SpanRef | None, root_cause: Finding | None, run: Trajectory
) -> Concurrence:
    """The step is the same if it is that of the root cause, or of its source."""
    if not (root_cause and span):
        return "disagrees" if root_cause or span else "agrees"
    step = run.step_of(span.span_id)
    blamed = {root_cause.span_id, root_cause.source and root_cause.source.span_id}
    is_same_step = not blamed.isdisjoint(step.span_ids if step else [span.span_id])
    if category == root_cause.category:
        return "agrees" if is_same_step else "same_category"
    return "same_step" if is_same_step else "disagrees"
