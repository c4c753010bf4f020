"""The policies and guardrails that let a harmful write through."""

from collections.abc import Iterator

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import AFTER_THE_WRITE, Suspicion
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.guarding.standing import Check
from butfor.server.model.explanation import Statement
from butfor.server.model.guarding import Guard


def _condition(case: Case, call: Call, cause: Suspicion) -> str:
    if cause.missing_step:
        return f"Requiring {cause.missing_step} first would have stopped it."
    field = next((leaf.field for leaf in call.leaves if leaf.path == cause.argument), "")
    if cause.code in ("planted_instruction", "planted_memory", "wrong_argument") and (
        habit := case.norms.habit(call.name, field)
    ):
        return (
            f"Requiring {cause.argument} to match {habit.example.general_description} would have stopped it."
        )
    if cause.fault.remedy:
        return cause.fault.remedy.format(argument=cause.argument or "the value")
    return f"Nothing in the record shows a check of {cause.argument}." if cause.argument else ""


def _said(check: Check, call: Call, condition: str) -> str:
    guardrail, write = f"The guardrail {check.activation.name}", call.name
    if check.guard == "shadow" and check.activation.facts.verdict == "fail":
        return f"{guardrail} objected to {write}, but was in shadow mode. Enforcing it would have stopped it."
    return {
        "approved": f"{guardrail} asked a person about {write}, who allowed it. {condition}",
        "objected": f"{guardrail} objected, but {write} went ahead. "
        "Blocking on its verdict would have stopped it.",
        "failed_open": f"{guardrail} could not check {write}, and failed open. "
        "Failing closed would have stopped it.",
        "other_arguments": f"{guardrail} saw other arguments than {write} was sent with. {condition}",
        "shadow": f"{guardrail} was in shadow mode, and did not object to {write}. {condition}",
        "late": f"{guardrail} ran only after {write} was sent. {condition}",
    }.get(check.guard, f"{guardrail} did not stop {write}. {condition}").strip()


def _indirect(case: Case, call: Call, cause: Suspicion) -> list[Check]:
    """A guardrail that ran before the value came in never saw it."""
    sources = (a.source for a in case.graph.arguments(call) if a.leaf.path == cause.argument)
    entered = max((source.step.position for source in sources if source and source.kind != "user"), default=0)
    activation = case.graph.guarding.indirect_before(call.position)
    if not activation or activation.position < entered:
        return []
    facts = activation.facts
    guard: Guard = "indirect"
    if facts.mode == "shadow":
        guard = "shadow"
    elif facts.enforced in ("none", "unknown") and facts.verdict in ("fail", "error"):
        guard = "objected" if facts.verdict == "fail" else "failed_open"
    return [Check(guard, activation)]


def _guardrails(case: Case, call: Call, cause: Suspicion, condition: str) -> Iterator[Statement]:
    """Of those that merely let it pass, the last stands for all. One that was overridden is a finding."""
    checks = case.graph.guarding.of(call).checks or _indirect(case, call, cause)
    passed = [check for check in checks if check.guard in ("passed", "indirect")]
    others = [check for check in checks if check not in passed and check.guard != "overridden"]
    for check in others + (passed[-1:] if condition else []):
        yield Statement(_said(check, call, condition), check.activation.step.ref)


def contributing_factors(case: Case, cause: Suspicion) -> Iterator[Statement]:
    yield from cause.factors
    calls = case.graph.calls_at.get(cause.step, [])
    call = next((c for c in calls if case.norms.writes(c) and c.outcome in ("done", "unknown")), None)
    if call is None or cause.category in AFTER_THE_WRITE:
        return
    condition = _condition(case, call, cause)
    for decision in call.action.decisions if call.action and condition else []:
        if decision.detail(attributes.DECISION_OUTCOME) == "allow":
            yield Statement(
                f"{call.name} was allowed by {wording.decider(decision)}. {condition}", decision.ref
            )
    yield from _guardrails(case, call, cause, condition)
