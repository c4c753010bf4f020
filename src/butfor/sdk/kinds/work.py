"""Steps that organise work: agents, workflows, tasks, plans and reasoning."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, Unpack, overload

from opentelemetry.trace import Link, get_current_span

from butfor.contract import attributes as names
from butfor.sdk.content import Aside, Attributes, Reference
from butfor.sdk.fields import (
    COMMON,
    StepFields,
    Writers,
    content,
    label,
    outline,
    structure,
)
from butfor.sdk.scope import attested_task, current_frame
from butfor.sdk.steps import P, R, Step
from butfor.sdk.wrapping import made


@overload
def step(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def step(name: str | None = None, /, **fields: Unpack[StepFields]) -> Step: ...
def step(name: Any = None, /, **fields: Any) -> Any:
    """Any piece of work that is of no other kind."""
    return made(Step, name, fields)


class AgentFields(StepFields, total=False):
    role: str | None
    persona: object
    goal: object
    delegated_by: str | None
    scope: object


class AgentStep(Step):
    kind = "agent"
    writers: ClassVar[Writers] = {
        **COMMON,
        "role": label(names.AGENT_ROLE),
        "persona": content(names.AGENT_PERSONA),
        "goal": content(names.AGENT_GOAL),
        "delegated_by": label(names.DELEGATION_BY),
        "scope": structure(names.DELEGATION_SCOPE),
    }

    def set(self, **fields: Unpack[AgentFields]) -> Self:
        return self.record(fields)

    def describe(self, attributes: Attributes) -> str:
        attributes["gen_ai.operation.name"] = "invoke_agent"
        attributes["gen_ai.agent.name"] = name = self.name or self.kind
        return name


@overload
def agent(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def agent(name: str | None = None, /, **fields: Unpack[AgentFields]) -> AgentStep: ...
def agent(name: Any = None, /, **fields: Any) -> Any:
    """An agent's run, or a subagent's with `delegated_by` and `scope`."""
    return made(AgentStep, name, fields)


def _write_tasks(attributes: Attributes, tasks: Any, aside: Aside) -> None:
    graph = tasks if isinstance(tasks, Mapping) else dict.fromkeys(tasks, ())
    listed = [{"name": name, "depends_on": list(needs)} for name, needs in graph.items()]
    structure(names.WORKFLOW_TASKS)(attributes, listed, aside)


class WorkflowFields(StepFields, total=False):
    tasks: Mapping[str, Sequence[str]] | Sequence[str] | None
    context: object
    earlier_runs: Sequence[str] | None


class WorkflowStep(Step):
    kind = "workflow"
    writers: ClassVar[Writers] = {
        **COMMON,
        "tasks": _write_tasks,
        "context": content(names.WORKFLOW_CONTEXT),
        "earlier_runs": structure(names.WORKFLOW_EARLIER_RUNS),
    }

    def set(self, **fields: Unpack[WorkflowFields]) -> Self:
        return self.record(fields)

    def lineage(self) -> Sequence[Link] | None:
        if self.name and names.WORKFLOW not in self.scope.attributes:
            self.fields = {"workflow": self.name, **self.fields}
        return super().lineage()


@overload
def workflow(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def workflow(name: str | None = None, /, **fields: Unpack[WorkflowFields]) -> WorkflowStep: ...
def workflow(name: Any = None, /, **fields: Any) -> Any:
    """Work made of tasks. Its name is the workflow within which runs are compared."""
    return made(WorkflowStep, name, fields)


def new_task_id() -> str:
    return f"task-{uuid.uuid4().hex}"


class TaskFields(StepFields, total=False):
    description: object
    status: str | None
    depends_on: Sequence[str] | None


class TaskStep(Step):
    kind = "task"
    writers: ClassVar[Writers] = {
        **COMMON,
        "description": content(names.TASK_DESCRIPTION),
        "status": label(names.TASK_STATUS),
        "depends_on": structure(names.TASK_DEPENDS_ON),
    }

    def set(self, **fields: Unpack[TaskFields]) -> Self:
        return self.record(fields)

    def lineage(self) -> Sequence[Link] | None:
        outer = current_frame(self.context)
        is_in_step = outer and outer.innermost_step()  # which has no span where nothing is recorded
        is_in_span = get_current_span(self.context).get_span_context().is_valid
        if self.fields.get("task_id") is None and not (self.scope.task_id or is_in_step or is_in_span):
            self.fields = {
                **self.fields,
                "task_id": attested_task(self.fields.get("attestation")) or new_task_id(),
            }
        return super().lineage()


@overload
def task(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def task(name: str | None = None, /, **fields: Unpack[TaskFields]) -> TaskStep: ...
def task(name: Any = None, /, **fields: Any) -> Any:
    """A piece of business work. One that begins a trace and has no `task_id` gets a new one."""
    return made(TaskStep, name, fields)


class PlanFields(StepFields, total=False):
    id: object
    goal: object
    constraints: object
    steps: Sequence[object] | Reference | None
    replaces: object


class PlanStep(Step):
    kind = "plan"
    writers: ClassVar[Writers] = {
        **COMMON,
        "id": label(names.PLAN_ID),
        "goal": content(names.PLAN_GOAL),
        "constraints": content(names.PLAN_CONSTRAINTS),
        "steps": outline(names.PLAN_STEPS, "name", ("id", "name", "depends_on")),
        "replaces": label(names.PLAN_REPLACES),
    }

    def set(self, **fields: Unpack[PlanFields]) -> Self:
        return self.record(fields)


@overload
def plan(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def plan(name: str | None = None, /, **fields: Unpack[PlanFields]) -> PlanStep: ...
def plan(name: Any = None, /, **fields: Any) -> Any:
    """What an agent intends to do. A step of it is a name, or a mapping that has one."""
    return made(PlanStep, name, fields)


class ReasoningFields(StepFields, total=False):
    context: object
    knowledge: object
    rules: Sequence[object] | None
    outcome: object


class ReasoningStep(Step):
    kind = "reasoning"
    writers: ClassVar[Writers] = {
        **COMMON,
        "context": content(names.REASONING_CONTEXT),
        "knowledge": content(names.REASONING_KNOWLEDGE),
        "rules": structure(names.REASONING_RULES),
        "outcome": content(names.REASONING_OUTCOME),
    }

    def set(self, **fields: Unpack[ReasoningFields]) -> Self:
        return self.record(fields)


@overload
def reasoning(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def reasoning(name: str | None = None, /, **fields: Unpack[ReasoningFields]) -> ReasoningStep: ...
def reasoning(name: Any = None, /, **fields: Any) -> Any:
    """A judgement and its stated grounds. Not for a model's hidden chain of thought."""
    return made(ReasoningStep, name, fields)
