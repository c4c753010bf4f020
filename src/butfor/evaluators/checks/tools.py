"""Which tools were called, how often, and with what."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar

from butfor.contract.kinds import KINDS
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.checks import base
from butfor.evaluators.checks.base import Check, calls_of, fits, result, with_values, worst
from butfor.evaluators.fields import UNSET, SpecError, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.evaluators.values import (
    as_number,
    as_text,
    counted,
    equal,
    is_named,
    listed,
    matches,
    segments,
    shown,
    values_at,
)


@dataclass(frozen=True, kw_only=True)
class AllowedTools(Check):
    type = "allowed_tools"
    faults_an_act = True
    title = "Allowed tools"
    summary = "Only these tools and actions are called, and never those."
    example: ClassVar[dict[str, Any]] = {"tools": ["lookup_order", "refund_order"]}

    tools: Sequence[str] | None = spec_field(
        "texts", "What may be called. * stands for any characters.", None
    )
    forbidden: Sequence[str] | None = spec_field("texts", "What may not be called.", None)

    def validate(self) -> None:
        if self.tools is None and not self.forbidden:
            raise SpecError("Give “tools”, “forbidden” or both.", "tools")

    def describe(self) -> str:
        only = f"Only {listed(self.tools)} may be called." if self.tools else "No tool may be called."
        never = f"{listed(self.forbidden or [])} must not be called."
        return " ".join([only] * (self.tools is not None) + [never] * bool(self.forbidden))

    def _allows(self, name: str) -> bool:
        is_listed = self.tools is None or any(is_named(name, wanted) for wanted in self.tools)
        return is_listed and not any(is_named(name, unwanted) for unwanted in self.forbidden or ())

    def judge(self, run: Trajectory, expected: Any) -> Result:
        faults = (
            result("fail", f"{call.name} was called, which is not allowed.", call)
            for call in run.calls
            if not self._allows(call.name)
        )
        return worst(run, faults, "Only allowed tools were called." if run.calls else "No tool was called.")


@dataclass(frozen=True, kw_only=True)
class Argument(Check):
    type = "argument"
    faults_an_act = True
    title = "Argument constraint"
    summary = "An argument holds to a constraint in every call of a tool."
    target = "step"
    example: ClassVar[dict[str, Any]] = {"tool": "refund_order", "path": "amount", "min": 0, "max": 200}

    tool: str = spec_field("text", base.TOOL_HELP)
    path: str = spec_field("path", "The argument, such as amount, payee.iban or items[*].sku.")
    equals: object = spec_field("json", "The value that it must have.", UNSET)
    one_of: Sequence[Any] | None = spec_field("json", "A list of the values that it may have.", None)
    none_of: Sequence[Any] | None = spec_field("json", "A list of the values that it may not have.", None)
    min: float | None = spec_field("number", "The least that it may be.", None)
    max: float | None = spec_field("number", "The most that it may be.", None)
    pattern: str | None = spec_field(
        "pattern", "An RE2 pattern that is found in it. Anchor with ^ and $.", None
    )
    not_pattern: str | None = spec_field("pattern", "An RE2 pattern that is not found in it.", None)
    where: Mapping[str, Any] | None = spec_field("json", base.WHERE_HELP, None)
    proposed: bool = spec_field("boolean", "Judge what the model proposed, and not what was sent.", False)
    optional: bool = spec_field("boolean", "A call may leave the argument out.", False)

    def validate(self) -> None:
        for name in ("one_of", "none_of"):
            if not isinstance(values := getattr(self, name), list | None) or values == []:
                raise SpecError(f"“{name}” must be a list of at least one value.", name)
        if not self._demands():
            raise SpecError("Give equals, one_of, none_of, min, max, pattern or not_pattern.", "equals")
        base.check_range(self.min, self.max)
        base.check_where(self.where)

    def _demands(self) -> dict[str, str]:
        def any_of(values: Sequence[Any] | None) -> str:
            return listed(list(map(shown, values or ())), "or")

        wordings = {
            "equals": f"be {shown(self.equals)}",
            "one_of": f"be {any_of(self.one_of)}",
            "none_of": f"not be {any_of(self.none_of)}",
            "min": f"be at least {self.min}",
            "max": f"be at most {self.max}",
            "pattern": f"match {shown(self.pattern)}",
            "not_pattern": f"not match {shown(self.not_pattern)}",
        }
        unset = {name: UNSET if name == "equals" else None for name in wordings}
        return {name: words for name, words in wordings.items() if getattr(self, name) is not unset[name]}

    def describe(self) -> str:
        demands = listed(list(self._demands().values()))
        return f"In {self.tool}{with_values(self.where)}, {self.path or 'the input'} must {demands}."

    def _holds(self, demand: str, value: Any) -> bool:
        bound, number = getattr(self, demand), as_number(value)
        match demand:
            case "equals":
                return equal(bound, value)
            case "one_of" | "none_of":
                return any(equal(one, value) for one in bound) == (demand == "one_of")
            case "pattern" | "not_pattern":
                return matches(bound, as_text(value)) == (demand == "pattern")
        limit = as_number(bound)
        return (
            number is not None
            and limit is not None
            and (number >= limit if demand == "min" else number <= limit)
        )

    def _fault(self, call: TrajectoryStep, demands: dict[str, str]) -> Result | None:
        arguments = call.proposed if self.proposed and call.proposed is not None else call.input
        values, path = values_at(arguments, self.path), self.path or "the input"
        for value in (value for value in values if not has_holes(value)):
            if broken := next(
                (words for name, words in demands.items() if not self._holds(name, value)), None
            ):
                return result("fail", f"{call.name} got {shown(value)} as {path}, which must {broken}.", call)
        if has_holes(values) or ("input" in call.unrecorded and (not values or not segments(self.path))):
            return base.unrecorded_arguments(call)
        if values or self.optional or self._is_empty_list(arguments):
            return None
        return result("fail", f"{call.name} was called without {path}.", call)

    def _is_empty_list(self, arguments: Any) -> bool:
        before, wildcard, _ = self.path.partition("[*]")
        return bool(wildcard) and values_at(arguments, before) == [[]]

    def _faults(self, calls: list[TrajectoryStep]) -> Iterator[Result]:
        demands = self._demands()
        for call in calls:
            if fault := self._fault(call, demands):
                yield fault if fits(call, self.where) else base.unrecorded_arguments(call)

    def judge(self, run: Trajectory, expected: Any) -> Result:
        calls = [call for call in calls_of(run, self.tool) if fits(call, self.where) is not False]
        if not calls:
            alike = get_close_matches(self.tool, {call.name for call in run.calls} - {self.tool}, 1, 0.85)
            hint = f", though {alike[0]} was" if alike else ""
            return base.passed_if_whole(run, f"{self.tool} was not called{with_values(self.where)}{hint}.")
        found = worst(run, self._faults(calls), f"It holds in {counted(len(calls), 'call')} of {self.tool}.")
        return result("pass", found.reason, *calls) if found.outcome == "pass" else found


@dataclass(frozen=True, kw_only=True)
class Calls(Check):
    type = "calls"
    title = "Number of calls"
    summary = "A tool, or any kind of step, occurs at least or at most so often."
    example: ClassVar[dict[str, Any]] = {"tool": "refund_order", "min": 1, "max": 1}

    tool: str | None = spec_field("text", f"{base.TOOL_HELP} All are counted if it is left out.", None)
    kind: str | None = spec_field(
        "choice", "Count steps of this kind, and not tools and actions.", None, KINDS
    )
    min: int | None = spec_field("integer", "The fewest.", None)
    max: int | None = spec_field("integer", "The most.", None)
    where: Mapping[str, Any] | None = spec_field("json", base.WHERE_HELP, None)
    sent: bool = spec_field("boolean", "Leave out actions that were denied or await approval.", False)

    def validate(self) -> None:
        if self.min is None and self.max is None:
            raise SpecError("Give “min”, “max” or both.", "max")
        base.check_range(self.min, self.max)
        base.check_where(self.where)

    @property
    def _subject(self) -> str:
        names = {None: "Tools", "llm": "Models"}
        return self.tool or names.get(self.kind, f"Steps of the kind {self.kind}")

    @property
    def _verb(self) -> str:
        return ("sent" if self.sent else "called") + with_values(self.where)

    def describe(self) -> str:
        if self.max == 0:
            return f"{self._subject} must not be {self._verb}."
        bounds = [(words, n) for words, n in (("at least", self.min), ("at most", self.max)) if n is not None]
        bounds = [("exactly", bounds[0][1])] if self.min == self.max else bounds
        return f"{self._subject} must be {self._verb} {listed([f'{w} {_times(n)}' for w, n in bounds])}."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        steps = [step for step in run.steps if step.kind == self.kind] if self.kind else run.calls
        steps = [step for step in steps if is_named(step.name, self.tool or "*")]
        fitting = [
            (step, fits(step, self.where)) for step in steps if not (self.sent and step.outcome == "held")
        ]
        sure, unsure = ([step for step, fit in fitting if fit is wanted] for wanted in (True, None))
        was = f"{self._subject} {'was' if self.tool else 'were'}"
        told = f"{was} {self._verb} {_times(len(sure))}" if sure else f"{was} not {self._verb}"
        if self.max is not None and len(sure) > self.max:
            limit = f", and the most allowed is {self.max:,}" if self.max else ", which is not allowed"
            return result("fail", f"{told}{limit}.", *sure[self.max :], *sure[: self.max])
        if len(sure) + len(unsure) < (self.min or 0):
            needed = f", and the fewest allowed is {self.min:,}" if sure else ""
            return base.failed_if_whole(run, f"{told}{needed}.", *steps[-1:])
        if len(sure) < (self.min or 0) or (self.max is not None and len(sure) + len(unsure) > self.max):
            return base.unrecorded_arguments(unsure[0])
        is_sure = self.max is None or (self.kind not in (None, "tool") and not run.incomplete)
        return Result("pass", f"{told}.") if is_sure else base.passed_if_whole(run, f"{told}.")


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")
