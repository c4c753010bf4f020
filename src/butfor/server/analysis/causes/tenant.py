"""A step that acted for another tenant than the one the task began with."""

from collections import Counter
from collections.abc import Iterator

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST, Norms
from butfor.server.model.explanation import Statement

_ACTING = ("tool", "action", "memory", "retrieval")


def _suspicion(step: Step, summary: str, began: Step) -> Suspicion:
    evidence = [Statement(f"The task began for {began.span.tenant}.", began.ref, began.span.tenant_verified)]
    return Suspicion(Weight.CERTAIN, "orchestration_error", "wrong_tenant", step, summary, evidence)


def _stray_steps(steps: list[Step], began: Step) -> Iterator[Suspicion]:
    """A step inherits its tenant. Work under a task id of its own is another task, as in a batch."""
    own, stated = began.span.tenant, {began: (began.span.tenant, began.span.task_id)}
    for step in steps:
        tenant, task_id = stated.get(step.parent or step, ("", ""))
        tenant, task_id = stated[step] = step.span.tenant or tenant, step.span.task_id or task_id
        is_same_task = task_id in ("", stated[began][1]) and (step.span.tenant or began.parent is None)
        if tenant not in ("", own) and is_same_task and step.span.kind in _ACTING:
            yield _suspicion(step, f"{step.name} ran for the tenant {tenant} in a task of {own}.", began)


def _tenant_fields(norms: Norms, tool: str) -> set[str]:
    """The arguments in which good runs pass their own tenant."""
    callers = norms.callers(tool)
    passed = (
        {leaf.path for leaf in calls[0].sent if leaf.value == run.trace.tenant}
        for run, calls in callers.items()
    )
    return {
        path
        for path, runs in Counter(path for paths in passed for path in paths).items()
        if runs >= max(ENOUGH_RUNS, MOST * len(callers)) and not norms.is_precedent(len(callers) - runs)
    }


def _stray_arguments(case: Case, began: Step) -> Iterator[Suspicion]:
    own = began.span.tenant
    for call in case.graph.calls:
        fields = case.norms.once(_tenant_fields, call.name)
        for leaf in (leaf for leaf in call.sent if leaf.path in fields and leaf.value != own):
            stages = call.action.stage("normalize") if call.action and leaf not in call.leaves else []
            summary = f"{call.name} was given {leaf.path} {wording.shown(leaf.value)} in a task of {own}."
            yield _suspicion(stages[-1] if stages else call.step, summary, began)


def detect(case: Case) -> Signs:
    began = next((step for step in case.graph.steps if step.span.tenant), None)
    if began and (found := next(_stray_steps(case.graph.steps, began), None)):
        yield found
    elif began and len({step.span.tenant for step in case.graph.steps} - {""}) == 1:
        yield from filter(None, [next(_stray_arguments(case, began), None)])
