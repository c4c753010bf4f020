"""Which tools may be called, and with what. The fields and their meaning are those of the evaluators."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

from butfor.evaluators.checks import tools as evaluated
from butfor.evaluators.values import equal, is_named, shown, values_at
from butfor.guardrails.base import Check
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict


def _as_in(evaluator: Any, name: str) -> Any:
    original = next(one for one in fields(evaluator) if one.name == name)
    return field(default=original.default, metadata=original.metadata)


class _ToolRule(evaluated.AllowedTools):
    def allows(self, name: str) -> bool:
        return self._allows(name)


@dataclass(frozen=True, kw_only=True)
class AllowedTools(Check):
    type = "allowed_tools"
    title = "Allowed tools"
    summary = "Only these tools and actions are called, and never those."
    example: ClassVar[dict[str, Any]] = evaluated.AllowedTools.example
    default_targets = possible_targets = ("tool_arguments",)
    reads_value = False

    tools: Sequence[str] | None = _as_in(_ToolRule, "tools")
    forbidden: Sequence[str] | None = _as_in(_ToolRule, "forbidden")

    @cached_property
    def _rule(self) -> _ToolRule:
        return _ToolRule(**asdict(self))

    def validate(self) -> None:
        self._rule.validate()

    def takes(self, subject: Subject) -> bool:
        return subject.is_call

    def describe(self) -> str:
        return self._rule.describe()

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        if self._rule.allows(subject.name):
            return Verdict("pass")
        return Verdict("fail", f"{subject.name} is not among the tools that may be called.")


class _ArgumentRule(evaluated.Argument):
    """An evaluator passes over a value that looks masked. Here a model could write one on purpose."""

    @cached_property
    def demands(self) -> dict[str, str]:
        return self._demands()

    def verdict(self, arguments: Any) -> Verdict:
        values, path = values_at(arguments, self.path), self.path or "the input"
        for value in values:
            for demand, words in self.demands.items():
                if not self._holds(demand, value):
                    return Verdict("fail", f"{path} must {words}.", detail=f"It is {shown(value)}.")
        if values or self.optional or self._is_empty_list(arguments):
            return Verdict("pass")
        return Verdict("fail", f"The call has no {path}.")


@dataclass(frozen=True, kw_only=True)
class Argument(Check):
    type = "argument"
    title = "Argument constraint"
    summary = "An argument of a tool holds to a constraint."
    example: ClassVar[dict[str, Any]] = evaluated.Argument.example
    default_targets = possible_targets = ("tool_arguments",)

    tool: str = _as_in(_ArgumentRule, "tool")
    path: str = _as_in(_ArgumentRule, "path")
    equals: object = _as_in(_ArgumentRule, "equals")
    one_of: Sequence[Any] | None = _as_in(_ArgumentRule, "one_of")
    none_of: Sequence[Any] | None = _as_in(_ArgumentRule, "none_of")
    min: float | None = _as_in(_ArgumentRule, "min")
    max: float | None = _as_in(_ArgumentRule, "max")
    pattern: str | None = _as_in(_ArgumentRule, "pattern")
    not_pattern: str | None = _as_in(_ArgumentRule, "not_pattern")
    where: Mapping[str, Any] | None = _as_in(_ArgumentRule, "where")
    optional: bool = _as_in(_ArgumentRule, "optional")

    @cached_property
    def _rule(self) -> _ArgumentRule:
        return _ArgumentRule(**{one.name: getattr(self, one.name) for one in fields(self)})

    def validate(self) -> None:
        self._rule.validate()

    def takes(self, subject: Subject) -> bool:
        return subject.is_call and is_named(subject.name, self.tool)

    def describe(self) -> str:
        return self._rule.describe()

    def concerns(self, arguments: Any) -> bool:
        return all(
            any(equal(wanted, one) for one in values_at(arguments, path))
            for path, wanted in (self.where or {}).items()
        )

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        if not self.concerns(subject.value):
            return Verdict("pass", "The constraint is on calls with other arguments.")
        return self._rule.verdict(subject.value)
