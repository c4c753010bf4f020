"""What a run may cost, how long it may take, and that it ends without an error."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from butfor.evaluators.checks import base
from butfor.evaluators.checks.base import Check, result
from butfor.evaluators.fields import SpecError, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.evaluators.values import is_named, shown


def _against(run: Trajectory, amount: float, limit: float, told: str, *steps: TrajectoryStep) -> Result:
    if amount > limit:
        return replace(result("fail", told.format("over"), *steps), value=amount)
    return (
        Result("unscored", base.STEPS_MISSING)
        if run.incomplete
        else Result("pass", told.format("within"), amount)
    )


def _crossing(steps: list[TrajectoryStep], amounts: list[float], limit: float) -> list[TrajectoryStep]:
    """The step with which the sum went over the limit."""
    total = 0.0
    for step, amount in zip(steps, amounts, strict=True):
        if (total := total + amount) > limit:
            return [step]
    return []


def _not_negative(limit: float, name: str) -> None:
    if not 0 <= limit < 1e15:
        raise SpecError(f"“{name}” must be 0 or more, and below 1e15.", name)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount == round(amount, 2) else f"${amount:,.6f}".rstrip("0")


@dataclass(frozen=True, kw_only=True)
class Cost(Check):
    type = "cost"
    holds_in_a_replay = False
    title = "Cost budget"
    summary = "The run's model calls cost at most this."
    example: ClassVar[dict[str, Any]] = {"max_usd": 0.05}

    max_usd: float = spec_field("number", "In US dollars.")

    def validate(self) -> None:
        _not_negative(self.max_usd, "max_usd")

    def describe(self) -> str:
        return f"The run may cost at most {_dollars(self.max_usd)}."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        costs = [step.cost or 0 for step in run.steps]
        spent = round(sum(costs) if run.cost is None else run.cost, 12)
        if run.cost is None and spent <= self.max_usd:
            unpriced = [
                step for step in run.steps if step.kind == "llm" and step.cost is None and not step.error
            ]
            why = (
                f"The call of {unpriced[0].name} has no price." if unpriced else "The run has no priced call."
            )
            return result("unscored", why, *unpriced[:1])
        amount = "at least " * (run.cost is None) + _dollars(spent)
        told = f"The run cost {amount}, {{}} the budget of {_dollars(self.max_usd)}."
        return _against(run, spent, self.max_usd, told, *_crossing(run.steps, costs, self.max_usd))


@dataclass(frozen=True, kw_only=True)
class Tokens(Check):
    type = "tokens"
    title = "Token budget"
    summary = "The run's model calls take at most this many tokens, input and output together."
    example: ClassVar[dict[str, Any]] = {"max": 20_000}

    max: int = spec_field("integer", "The most tokens.")

    def describe(self) -> str:
        return f"The run may take at most {self.max:,} tokens."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        counts = [float((step.input_tokens or 0) + (step.output_tokens or 0)) for step in run.steps]
        counted = [step for step in run.steps if step.input_tokens is not None]
        has_totals = any(step.kind not in ("llm", "embedding") for step in counted)
        silent = [s for s in run.steps if s.kind == "llm" and s.input_tokens is None and not s.error]
        if sum(counts) <= self.max and (not counted or (silent and not has_totals)):
            why = f"The call of {silent[0].name} has" if silent else "The run has"
            return result("unscored", f"{why} no count of tokens.", *silent[:1])
        told = f"The run took {sum(counts):,.0f} tokens, {{}} the budget of {self.max:,}."
        return _against(run, sum(counts), self.max, told, *_crossing(run.steps, counts, self.max))


@dataclass(frozen=True, kw_only=True)
class Latency(Check):
    type = "latency"
    holds_in_a_replay = False
    title = "Latency budget"
    summary = "The run, or each step of a name, takes at most this long."
    example: ClassVar[dict[str, Any]] = {"max_ms": 5_000}

    max_ms: float = spec_field("number", "In milliseconds. Waits between a task's traces do not count.")
    step: str | None = spec_field("text", "A tool, action, agent or model. By default, the whole run.", None)

    def validate(self) -> None:
        _not_negative(self.max_ms, "max_ms")

    def describe(self) -> str:
        return f"{self.step or 'The run'} may take at most {self.max_ms:,g} ms."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        subject, took = "The run", run.duration_ms
        steps = [step for step in run.steps if step.kind in ("llm", "tool", "action", "retrieval")]
        if self.step is not None:
            if not (steps := [step for step in run.steps if is_named(step.name, self.step)]):
                return base.passed_if_whole(run, f"{self.step} did not run.")
            subject, took = "The step", max(step.duration_ms or 0 for step in steps)
            if took <= self.max_ms and any(step.duration_ms is None for step in steps):
                took = None
        if took is None:
            return Result("unscored", f"{subject} has no recorded duration.")
        slowest = sorted(steps, key=lambda step: -(step.duration_ms or 0))[:1]
        told = f"{subject} took {took:,.1f} ms, {{}} the budget of {self.max_ms:,g} ms."
        found = _against(run, took, self.max_ms, told, *slowest)
        return replace(found, target="step") if self.step else found


@dataclass(frozen=True, kw_only=True)
class NoError(Check):
    type = "no_error"
    faults_an_act = True
    title = "No error"
    summary = "The run does not end in an error."

    any_step: bool = spec_field("boolean", "An error that the agent handled fails it too.", False)

    def describe(self) -> str:
        return "No step may fail." if self.any_step else "The run must not end in an error."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        failed = [step for step in run.steps if step.error or step.outcome == "failed"]
        passing_on = {step.parent_id for step in failed} - {""}
        origins = [step for step in failed if step.span_id not in passing_on]
        if run.error:
            same = [step for step in origins if step.error == run.error] or failed
            return result("fail", f"The run ended in an error: {shown(run.error)}.", *same[-1:])
        if self.any_step and origins:
            return result(
                "fail", f"{origins[0].name} failed: {shown(origins[0].error or origins[0].output)}.", *origins
            )
        if run.incomplete:
            return Result("unscored", base.STEPS_MISSING)
        return Result("pass", "No step failed." if self.any_step else "The run ended without an error.")
