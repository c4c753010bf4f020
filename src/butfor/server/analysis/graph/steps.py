"""The spans of a task, across its traces, in the order in which they happened."""

from dataclasses import dataclass

from butfor.contract import attributes
from butfor.language.text import wording
from butfor.server.analysis.graph.order import causal_order
from butfor.server.model.content import Content
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.task import Task


@dataclass(slots=True, eq=False)
class Step:
    span: Span
    content: Content
    parent: "Step | None"
    depth: int
    inside_tool: bool
    agent: "Step | None" = None  # the nearest around it, or itself
    position: int = 0
    last_position: int = 0  # of the last step inside it

    @property
    def ref(self) -> SpanRef:
        return self.span.ref

    @property
    def name(self) -> str:
        span = self.span
        return (
            span.tool
            or self.detail(attributes.ACTION_STAGE)
            or self.detail(attributes.ACTION_NAME)
            or span.name
        )

    @property
    def role(self) -> str:
        """Equal for the steps of two runs that do the same job."""
        if self.span.kind in ("llm", "embedding"):
            return self.span.kind
        name = self.name if self.span.tool else " ".join(wording(self.name))
        return f"{self.span.kind} {name} {self.detail(attributes.MEMORY_OPERATION)}"

    def detail(self, attribute: str) -> str:
        return self.span.details.get(attribute, "")


def ordered_steps(task: Task) -> list[Step]:
    """Each call once, however many layers recorded it."""
    steps: list[Step] = []
    for trace in task.traces:
        nearest: dict[str, Step | None] = {}
        for node in trace.nodes:
            span = node.span
            parent = nearest[span.span_id] = nearest.get(span.parent_id)
            if node.duplicate_of is None:
                inside_tool = parent is not None and (parent.inside_tool or parent.span.kind == "tool")
                content = task.contents.get(span.ref) or Content()
                steps.append(Step(span, content, parent, parent.depth + 1 if parent else 0, inside_tool))
                steps[-1].agent = steps[-1] if span.kind == "agent" else parent and parent.agent
                nearest[span.span_id] = steps[-1]

    places = {step: place for place, step in enumerate(steps)}
    parents = [places[step.parent] if step.parent else None for step in steps]
    in_order = [steps[place] for place in causal_order([step.span for step in steps], parents)]
    for position, step in enumerate(in_order):
        step.position = step.last_position = position
    for step in reversed(steps):
        if step.parent:
            step.parent.last_position = max(step.parent.last_position, step.last_position)
    return in_order


def steps_by_span(task: Task, steps: list[Step]) -> dict[SpanRef, Step]:
    """A duplicate gives the step that stands for it."""
    own = {step.ref: step for step in steps}
    nodes = (node for trace in task.traces for node in trace.nodes)
    return own | {node.span.ref: own[node.duplicate_of] for node in nodes if node.duplicate_of in own}
