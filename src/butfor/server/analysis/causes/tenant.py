"""A step that acted for another tenant than the one the task began with."""

from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.model.explanation import Statement


def detect(case: Case) -> Signs:
    stated = [step for step in case.graph.steps if step.span.tenant]
    for step in stated:
        own, other = stated[0].span.tenant, step.span.tenant
        if other != own and step.span.kind in ("tool", "action", "memory", "retrieval"):
            summary = f"{step.name} ran for the tenant {other} in a task of {own}."
            evidence = [
                Statement(f"The task began for {own}.", stated[0].ref, stated[0].span.tenant_verified)
            ]
            yield Suspicion(Weight.CERTAIN, "orchestration_error", "wrong_tenant", step, summary, evidence)
            return
