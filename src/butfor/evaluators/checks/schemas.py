"""Whether an answer, or a tool's arguments or result, fit a JSON Schema."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from butfor.contract.jsontext import decoded, parse_json
from butfor.evaluators.checks import base
from butfor.evaluators.checks.answers import NO_ANSWER, unanswered
from butfor.evaluators.checks.base import Check, calls_of, result, worst
from butfor.evaluators.fields import SpecError, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.evaluators.values import counted


@dataclass(frozen=True, kw_only=True)
class Schema(Check):
    type = "schema"
    title = "Schema validity"
    summary = "The answer, or a tool's arguments or result, fits a JSON Schema."
    target = "answer"
    example: ClassVar[dict[str, Any]] = {"schema": {"type": "object", "required": ["status"]}}

    schema: object = spec_field(
        "json", "For a tool's arguments, by default the one that the model was given.", None
    )
    tool: str | None = spec_field("text", f"{base.TOOL_HELP} By default, the answer is judged.", None)
    side: str = spec_field("choice", "A tool's arguments, or its result.", "input", ("input", "output"))

    def validate(self) -> None:
        from butfor.evaluators.json_schema import check_schema  # jsonschema is slow to import

        if self.tool is None and self.side != "input":
            raise SpecError("“side” is of a tool. Give “tool” too.", "tool")
        if self.schema is None and (self.tool is None or self.side == "output"):
            raise SpecError("Give “schema”. Only a tool's arguments can do without.", "schema")
        if self.schema is not None:
            check_schema(self.schema)

    def describe(self) -> str:
        subject = f"The {_SIDES[self.side]} of {self.tool}" if self.tool else "The answer"
        return f"{subject} must fit the schema{' that the model was given' * (self.schema is None)}."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        if self.tool is None:
            return self._judge_answer(run)
        calls = calls_of(run, self.tool)
        if self.side == "output":
            calls = [call for call in calls if not call.error and call.outcome != "held"]
        fine = f"The schema fits {counted(len(calls), 'call')}." if calls else f"{self.tool} was not called."
        return replace(worst(run, self._faults(run, calls), fine), target="step")

    def _judge_answer(self, run: Trajectory) -> Result:
        if missing := unanswered(run):
            return missing
        if "output" in run.unrecorded:
            return Result("unscored", NO_ANSWER)
        return _misfit(self.schema, run.output, "The answer") or Result("pass", "The answer fits the schema.")

    def _faults(self, run: Trajectory, calls: list[TrajectoryStep]) -> Iterator[Result]:
        offered: dict[Any, Any] = {}
        wanted = set(map(id, calls))
        for step in run.steps:
            offered |= {one.get("name"): one.get("parameters") for one in step.tools if isinstance(one, dict)}
            if id(step) not in wanted:
                continue
            subject = f"The {_SIDES[self.side]} of {step.name}"
            schema = offered.get(step.name) if self.schema is None else self.schema
            value = step.proposed if self.schema is None and step.proposed else getattr(step, self.side)
            if schema is None:
                yield result("unscored", f"No definition of {step.name} is in the record.", step)
            elif self.side in step.unrecorded:
                yield result("unscored", f"{subject} was not recorded in full.", step)
            elif misfit := _misfit(schema, value, subject):
                yield result(misfit.outcome, misfit.reason, step)


_SIDES = {"input": "input", "output": "result"}


def _misfit(schema: Any, value: Any, subject: str) -> Result | None:
    from butfor.evaluators.json_schema import UnusableSchemaError, first_violation

    try:
        violation = first_violation(schema, decoded(value))
        if violation and isinstance(value, str) and (scalar := _scalar_in(value)) != value:
            violation = first_violation(schema, scalar)
    except UnusableSchemaError as error:
        return Result("unscored", str(error))
    return Result("fail", f"{subject} does not fit the schema{violation}.") if violation else None


def _scalar_in(text: str) -> Any:
    """A span holds the number 7 and the text `7` alike."""
    try:
        return parse_json(text)
    except ValueError:
        return text
