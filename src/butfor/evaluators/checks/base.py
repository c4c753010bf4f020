"""What every check is, and how it words its result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from butfor.evaluators.fields import SpecError, check_paths_and_values, spec_field
from butfor.evaluators.result import Outcome, Result, Target
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.evaluators.values import has_values, is_named, listed, shown

MAX_CITED = 50
STEPS_MISSING = "Some of the run's steps are not in the record."
_PLAIN_ENDINGS = ("stop", "end_turn", "stop_sequence", "length", "max_tokens", "content_filter")
TOOL_HELP = "The tool or action. * stands for any characters."
WHERE_HELP = 'Only calls with these arguments, such as {"order_id": "A-1"}.'


@dataclass(frozen=True, kw_only=True)
class Check(ABC):
    type: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    target: ClassVar[Target] = "trajectory"
    example: ClassVar[dict[str, Any]] = {}
    faults_an_act: ClassVar[bool] = False  # an agent that was told nothing, and does nothing, passes it
    holds_in_a_replay: ClassVar[bool] = True  # whose recorded answers cost nothing and come at once

    name: str | None = spec_field("text", "What its scores are called.", None)
    description: str | None = spec_field("text", "What it holds, in your own words.", None)

    def validate(self) -> None:  # noqa: B027
        """Raise SpecError for fields that do not suit each other."""

    @property
    def needs_case(self) -> bool:
        return False

    def named_steps(self) -> list[str]:
        """The names on whose absence from a run a pass may rest."""
        named = (getattr(self, field, None) for field in ("tool", "step"))
        return [*filter(None, named), *(getattr(self, "forbidden", None) or ())]

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def judge(self, run: Trajectory, expected: Any) -> Result: ...


def result(outcome: Outcome, reason: str, *steps: TrajectoryStep, span_id: str | None = None) -> Result:
    """It points at the first step, or at `span_id` within it, and cites the others."""
    if not steps:
        return Result(outcome, reason)
    span_id = span_id or steps[0].span_id
    others = dict.fromkeys(step.span_id for step in steps if step.span_id not in ("", span_id))
    return Result(outcome, reason, trace_id=steps[0].trace_id, span_id=span_id, cited=[*others][:MAX_CITED])


def _doubt(run: Trajectory) -> str:
    """Why a call that is not in the record may have been made all the same."""
    if run.incomplete:
        return STEPS_MISSING
    if any(step.kind in ("tool", "action") and not step.from_messages for step in run.steps):
        return ""
    unread = (s for s in run.steps if s.kind == "llm" and s.output is None and "output" in s.unrecorded)
    may_have_asked = any((step.finish_reason or "").lower() not in _PLAIN_ENDINGS for step in unread)
    return "No tool has a span, and what the model asked for was not recorded." if may_have_asked else ""


def passed_if_whole(run: Trajectory, reason: str) -> Result:
    """For a pass that rests on some call not having been made."""
    return Result("unscored", doubt) if (doubt := _doubt(run)) else Result("pass", reason)


def failed_if_whole(run: Trajectory, reason: str, *steps: TrajectoryStep) -> Result:
    """For a failure that rests on something not having happened. By default it points at the run's end."""
    if doubt := _doubt(run):
        return Result("unscored", doubt)
    last = [step for step in run.steps if step.span_id == run.answer_span_id][:1]
    return result("fail", reason, *(steps or last))


def worst(run: Trajectory, faults: Iterable[Result], otherwise: str) -> Result:
    """The first failure, which cites the others; else the first that could not be scored; else a pass."""
    found = list(faults)
    if failures := [one for one in found if one.outcome == "fail"]:
        first, *others = failures
        if others:
            first.reason += f" {len(others):,} more {'is' if len(others) == 1 else 'are'} at fault."
            cited = dict.fromkeys([*first.cited, *(one.span_id for one in others)])
            first.cited = [span_id for span_id in cited if span_id not in ("", first.span_id)][:MAX_CITED]
        return first
    return found[0] if found else passed_if_whole(run, otherwise)


def calls_of(run: Trajectory, tool: str | None) -> list[TrajectoryStep]:
    return [call for call in run.calls if tool is None or is_named(call.name, tool)]


def fits(call: TrajectoryStep, where: Mapping[str, Any] | None) -> bool | None:
    """None where the arguments that would tell were not recorded. An action fits as sent or as proposed."""
    is_whole = "input" not in call.unrecorded
    as_sent = has_values(call.input, where or {}, is_whole)
    if call.proposed is None or as_sent:
        return as_sent
    as_proposed = has_values(call.proposed, where or {}, is_whole)
    return None if as_sent is None and not as_proposed else as_proposed


def check_where(where: Any) -> None:
    if where is not None:
        check_paths_and_values(where, "where")


def check_range(low: float | None, high: float | None) -> None:
    if low is not None and high is not None and low > high:
        raise SpecError(f"“min” is {low}, which is above “max”, {high}.", "min")


def with_values(where: Mapping[str, Any] | None) -> str:
    return f" with {listed([f'{path} {shown(value)}' for path, value in where.items()])}" if where else ""


def unrecorded_arguments(call: TrajectoryStep) -> Result:
    return result("unscored", f"The arguments of {call.name} were not recorded in full.", call)
