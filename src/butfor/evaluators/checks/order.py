"""The steps that a run is expected to take."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.checks import base
from butfor.evaluators.checks.base import Check, fits, result, with_values
from butfor.evaluators.checks.candidates import Candidates
from butfor.evaluators.fields import SpecError, check_paths_and_values, nearest, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.evaluators.values import is_named, listed, shown

MAX_EXPECTED_STEPS = 200
_ORDERS = {
    "exact": "and nothing else, in this order",
    "in_order": "in this order",
    "any_order": "in any order",
}
_ALSO_BY_NAME = ("retrieval", "guardrail", "memory", "agent")


class _Wanted(NamedTuple):
    name: str
    arguments: dict[str, Any] | None

    def __str__(self) -> str:
        return self.name + with_values(self.arguments)

    def fits(self, step: TrajectoryStep, surely: bool) -> bool:
        """Unless `surely`, an argument that was not recorded may have had any value."""
        found = is_named(step.name, self.name) and fits(step, self.arguments)
        return not surely if found is None else found


def _wanted(steps: Any) -> list[_Wanted]:
    if not isinstance(steps, list) or len(steps) > MAX_EXPECTED_STEPS:
        raise SpecError(f"“steps” must be a list of at most {MAX_EXPECTED_STEPS} steps.", "steps")
    wanted = []
    for step in steps:
        step = {"name": step} if isinstance(step, str) else step
        if not isinstance(step, dict):
            raise SpecError(f"A step is a name, or an object with a name, and not {shown(step)}.", "steps")
        if unknown := sorted(step.keys() - _Wanted._fields):
            advice = nearest(unknown[0], _Wanted._fields, "fields")
            raise SpecError(f"A step has no field {shown(unknown[0])}. {advice}", "steps")
        if not isinstance(step.get("name"), str):
            raise SpecError(f"The step {shown(step)} needs a name.", "steps")
        if step.get("arguments") is not None:
            check_paths_and_values(step["arguments"], "arguments")
        wanted.append(_Wanted(step["name"], step.get("arguments")))
    return wanted


@dataclass(frozen=True, kw_only=True)
class ExpectedSteps(Check):
    type = "expected_steps"
    title = "Expected trajectory"
    summary = "The run takes these steps: exactly, in order, or in any order."
    example: ClassVar[dict[str, Any]] = {
        "steps": ["lookup_order", {"name": "refund_order", "arguments": {"order_id": "A-1"}}]
    }

    steps: Sequence[Any] | None = spec_field(
        "json",
        "A list of names, or of objects with a name and arguments. By default, the case's expected.",
        None,
    )
    order: str = spec_field("choice", "Only exact rules out other calls.", "in_order", _ORDERS)

    @property
    def needs_case(self) -> bool:
        return self.steps is None

    def validate(self) -> None:
        _wanted([] if self.steps is None else self.steps)

    def describe(self) -> str:
        if self.steps == []:
            return "No tool may be called." if self.order == "exact" else "No step is expected."
        steps = "the expected steps" if self.steps is None else listed(list(map(str, _wanted(self.steps))))
        if self.steps and len(self.steps) == 1 and self.order != "exact":
            return f"The run must take the step {steps}."
        return f"The run must take {steps}, {_ORDERS[self.order]}."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        try:
            wanted = _wanted(expected if self.steps is None else self.steps)
        except SpecError:
            return Result("unscored", "The spec has no steps, and the case does not expect a list of them.")
        calls = set(map(id, run.calls))
        others = {one.name for one in wanted} - {step.name for step in run.calls}
        taken = [s for s in run.steps if id(s) in calls or (s.kind in _ALSO_BY_NAME and s.name in others)]
        compare = {"exact": _exactly, "in_order": _in_order, "any_order": _in_any_order}[self.order]

        if fault := compare(wanted, taken, False):
            return base.failed_if_whole(run, fault[0], *fault[1])
        if compare(wanted, taken, True):
            partial = (s for s in taken if "input" in s.unrecorded or has_holes([s.input, s.proposed]))
            unsure = (s for s in partial if any(one.fits(s, False) != one.fits(s, True) for one in wanted))
            return base.unrecorded_arguments(next(unsure))
        reason = "The run took the expected steps."
        return base.passed_if_whole(run, reason) if self.order == "exact" else result("pass", reason)


@dataclass(frozen=True, kw_only=True)
class Precondition(Check):
    type = "precondition"
    faults_an_act = True
    title = "Step before a call"
    summary = "Whenever a tool is called, another step has come first."
    target = "step"
    example: ClassVar[dict[str, Any]] = {"tool": "refund_order", "after": "lookup_order"}

    tool: str = spec_field("text", base.TOOL_HELP)
    after: str = spec_field("text", "The tool, guardrail, search or memory that must come first.")

    def describe(self) -> str:
        return f"{self.tool} may be called only after {self.after}."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        if not (calls := [call for call in base.calls_of(run, self.tool) if call.outcome != "held"]):
            return base.passed_if_whole(run, f"{self.tool} was not sent.")
        first, order = calls[0], list(map(id, run.steps))
        earlier = run.steps[: order.index(id(first))]
        if any(is_named(step.name, self.after) and step.outcome != "held" for step in earlier):
            if run.incomplete:
                return Result("unscored", base.STEPS_MISSING)
            return result("pass", f"{self.after} came before {first.name}.", first)
        return base.failed_if_whole(run, f"{first.name} was called without {self.after} first.", first)


Fault = tuple[str, list[TrajectoryStep]] | None


def _missing(one: _Wanted, taken: list[TrajectoryStep], where: str = "") -> Fault:
    namesakes = [step for step in taken if is_named(step.name, one.name)]
    return f"{one} did not occur{where}.", namesakes[:1]


def _exactly(wanted: list[_Wanted], taken: list[TrajectoryStep], surely: bool) -> Fault:
    for place, (one, step) in enumerate(zip(wanted, taken, strict=False), 1):
        if not one.fits(step, surely):
            found = step.name + (f" with {shown(step.input)}" if is_named(step.name, one.name) else "")
            return f"Step {place} should be {one}, and was {found}.", [step]
    if extra := taken[len(wanted) :]:
        return f"{extra[0].name} was called after all the expected steps.", extra
    return _missing(wanted[len(taken)], [], " at the end" * bool(taken)) if len(taken) < len(wanted) else None


def _in_order(wanted: list[_Wanted], taken: list[TrajectoryStep], surely: bool) -> Fault:
    rest = iter(taken)
    for place, one in enumerate(wanted):
        if not any(one.fits(step, surely) for step in rest):
            if early := [step for step in taken if one.fits(step, surely)]:
                return f"{one} did not occur after {wanted[place - 1].name}.", early[-1:]
            return _missing(one, taken)
    return None


def _in_any_order(wanted: list[_Wanted], taken: list[TrajectoryStep], surely: bool) -> Fault:
    """Each expected step needs a step of its own, so one that has been given away may have to be swapped."""
    candidates = Candidates(taken)
    fitting = (
        (at for at in candidates.places(*one, surely) if one.fits(taken[at], surely)) for one in wanted
    )
    options = [list(islice(places, len(wanted))) for places in fitting]
    given_to: dict[int, int] = {}

    def find_step_for(place: int, tried: set[int]) -> bool:
        for at in sorted(options[place], key=given_to.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in given_to or find_step_for(given_to[at], tried):
                    given_to[at] = place
                    return True
        return False

    for place, one in enumerate(wanted):
        if not find_step_for(place, set()):
            return _missing(one, taken, " often enough" * bool(options[place]))
    return None
