"""How many steps a run may take, and what it may spend. Checked before each call of a tool or a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from butfor.evaluators.fields import SpecError, spec_field
from butfor.evaluators.values import counted, is_named, listed, shown
from butfor.guardrails.base import Check
from butfor.guardrails.subjects import NO_RUN, TOO_LONG, UNSAMPLED, ModelCall, RunSoFar, Subject, Verdict

_PRICE_KEYS = {"input", "output"}


@dataclass(frozen=True, kw_only=True)
class _Budget(Check):
    default_targets = possible_targets = ("tool_arguments", "input")
    reads_value, reads_run = False, True

    def takes(self, subject: Subject) -> bool:
        return subject.is_call or subject.kind == "llm"


@dataclass(frozen=True, kw_only=True)
class StepBudget(_Budget):
    type = "step_budget"
    title = "Step budget"
    summary = "A run calls tools, or models, at most this often."
    example: ClassVar[dict[str, Any]] = {"max_tool_calls": 20}

    max_tool_calls: int | None = spec_field("integer", "Of tools and actions. Refused calls count.", None)
    max_model_calls: int | None = spec_field("integer", "Of models.", None)

    def validate(self) -> None:
        if self.max_tool_calls is None and self.max_model_calls is None:
            raise SpecError("Give “max_tool_calls”, “max_model_calls” or both.", "max_tool_calls")

    def takes(self, subject: Subject) -> bool:
        return subject.is_call or (subject.kind == "llm" and self.max_model_calls is not None)

    def describe(self) -> str:
        limits = {"tool call": self.max_tool_calls, "model call": self.max_model_calls}
        stated = [counted(limit, noun) for noun, limit in limits.items() if limit is not None]
        return f"A run may make at most {listed(stated)}."

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        for noun, limit, made in (
            ("tool call", self.max_tool_calls, len(run.tool_calls) + subject.is_call),
            ("model call", self.max_model_calls, len(run.model_calls) + (subject.kind == "llm")),
        ):
            if limit is not None and made > limit:
                return Verdict("fail", f"The run has come to {counted(made, noun)}, and may make {limit:,}.")
        lacks_models = run.incomplete == UNSAMPLED and self.max_model_calls is not None
        if lacks_models or run.incomplete in (NO_RUN, TOO_LONG):
            return Verdict("error", run.incomplete)
        return Verdict("pass")


@dataclass(frozen=True, kw_only=True)
class CostBudget(_Budget):
    type = "cost_budget"
    title = "Cost budget"
    summary = "A run stops once its model calls have cost this much, in dollars or in tokens."
    example: ClassVar[dict[str, Any]] = {"max_usd": 0.5}

    max_usd: float | None = spec_field("number", "In US dollars.", None)
    max_tokens: int | None = spec_field("integer", "Input and output together. It needs no prices.", None)
    prices: Mapping[str, Mapping[str, float]] | None = spec_field(
        "json",
        'Dollars per million tokens, if a call states no cost: {"gpt-4o*": {"input": 2.5, "output": 10}}.',
        None,
    )

    def validate(self) -> None:
        if self.max_usd is None and self.max_tokens is None:
            raise SpecError("Give “max_usd”, “max_tokens” or both.", "max_usd")
        if not 0 <= (self.max_usd or 0) < 1e15:
            raise SpecError("“max_usd” must be 0 or more, and below 1e15.", "max_usd")
        if not isinstance(self.prices, dict | None):
            raise SpecError("“prices” must be an object of models and their prices.", "prices")
        for model, price in (self.prices or {}).items():
            has_both = isinstance(price, dict) and price.keys() == _PRICE_KEYS
            if not has_both or not all(
                type(one) in (int, float) and 0 <= one < 1e15 for one in price.values()
            ):
                wanted = "“input” and “output”, each in dollars for a million tokens"
                raise SpecError(f"The price of {shown(model)} needs {wanted}.", "prices")

    def describe(self) -> str:
        limits = [f"${self.max_usd:,g}"] if self.max_usd is not None else []
        limits += [counted(self.max_tokens, "token")] if self.max_tokens is not None else []
        return f"A run must stop once it has spent more than {listed(limits, 'or')}."

    def _cost(self, call: ModelCall) -> float | None:
        if call.cost is not None or call.input_tokens is None:
            return call.cost
        prices = self.prices or {}
        fitting = [name for name in prices if is_named(call.model, name)]
        if not fitting:
            return None
        price = prices[call.model if call.model in prices else max(fitting, key=len)]
        return (call.input_tokens * price["input"] + (call.output_tokens or 0) * price["output"]) / 1e6

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        calls = [call for call in run.model_calls if not call.failed or call.input_tokens is not None]
        doubt = run.incomplete if run.incomplete in (NO_RUN, TOO_LONG, UNSAMPLED) else ""
        if self.max_tokens is not None:
            tokens = sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)
            if tokens > self.max_tokens:
                return Verdict(
                    "fail", f"The run has taken {tokens:,} tokens, and may take {self.max_tokens:,}."
                )
            if silent := next((call for call in calls if call.input_tokens is None), None):
                doubt = f"A call of {silent.model or 'a model'} has no count of tokens."
        if self.max_usd is not None:
            costs = [self._cost(call) for call in calls]
            if (spent := round(sum(filter(None, costs)), 12)) > self.max_usd:
                return Verdict("fail", f"The run has cost ${spent:,g}, and may cost ${self.max_usd:,g}.")
            if None in costs:
                unpriced = calls[costs.index(None)]
                lacks = (
                    "count of tokens" if unpriced.input_tokens is None else "price. Give it one in “prices”"
                )
                doubt = f"A call of {unpriced.model or 'a model'} has no {lacks}."
        if doubt:
            return Verdict("error", doubt)
        return Verdict("pass", "" if calls else "No model call has been seen.")
