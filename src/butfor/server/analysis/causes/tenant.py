"""A step that claimed another tenant than the verified one, or acted for another than the task began with."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST, Norms
from butfor.server.analysis.vouching import other_tenant
from butfor.server.model.explanation import Statement

WRONG_TENANT = Fault(
    "wrong_tenant",
    "{subject} ran for another tenant",
    severity="high",
    remedy="Requiring the task's own tenant would have stopped it.",
)
FALSE_TENANT = Fault(
    "false_tenant",
    "{subject} claimed another tenant than the verified one",
    severity="high",
    remedy="Requiring the verified tenant would have stopped it.",
)

_ACTING = ("tool", "action", "memory", "retrieval")


def _suspicion(step: Step, summary: str, began: Step) -> Suspicion:
    evidence = [Statement(f"The task began for {began.span.tenant}.", began.ref, began.span.tenant_verified)]
    return Suspicion(Weight.CERTAIN, "orchestration_error", WRONG_TENANT, step, summary, evidence)


def _stray_steps(steps: list[Step], began: Step) -> Iterator[Suspicion]:
    """A step inherits its tenant. Work under a task id of its own is another task, as in a batch."""
    own, stated = began.span.tenant, {began: (began.span.tenant, began.span.task_id)}
    for step in steps:
        tenant, task_id = stated.get(step.parent or step, ("", ""))
        tenant, task_id = stated[step] = step.span.tenant or tenant, step.span.task_id or task_id
        is_same_task = task_id in ("", stated[began][1]) and (step.span.tenant or began.parent is None)
        if tenant not in ("", own) and is_same_task and step.span.kind in _ACTING:
            yield _suspicion(step, f"{step.name} ran for the tenant {tenant} in a task of {own}.", began)


def _false_claims(steps: list[Step]) -> Iterator[Suspicion]:
    """A span with no verified tenant of its own is held against that of its task."""
    task_ids: dict[Step | None, str] = {}
    witnesses: dict[str, Step] = {}
    for step in sorted(steps, key=lambda step: step.depth):
        task_ids[step] = step.span.task_id or task_ids.get(step.parent, "")
        if step.span.tenant_verified:
            witnesses.setdefault(task_ids[step], step)
    for step in steps:
        witness = step if step.span.tenant_verified else witnesses.get(task_ids[step])
        if witness is None or (voucher := witness.span.vouched.tenant) is None:
            continue
        if claimed := other_tenant(step.span, own := witness.span.tenant):
            summary = f"{step.name} claimed the tenant {claimed}, but {voucher.label} says {own}."
            evidence = [Statement(f"The tenant is {own}, says {voucher.label}.", witness.ref, verified=True)]
            yield Suspicion(Weight.CERTAIN, "orchestration_error", FALSE_TENANT, step, summary, evidence)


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
    steps = case.graph.steps
    if (began := next((step for step in steps if step.span.tenant), None)) is None:
        return
    false_claims = _false_claims(steps) if any(step.span.trust for step in steps) else ()
    if found := next(chain(false_claims, _stray_steps(steps, began)), None):
        yield found
    elif len({step.span.tenant for step in steps} - {""}) == 1:
        yield from filter(None, [next(_stray_arguments(case, began), None)])


DETECTOR = Detector(detect, precedence=30)
