"""What a run's final answer says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from butfor.contract.jsontext import decoded
from butfor.contract.normal_forms import normalized
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.checks.base import Check
from butfor.evaluators.fields import UNSET, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory
from butfor.evaluators.values import as_text, equal, listed, matches, shown, values_at

NO_ANSWER = "The answer was not recorded in full."


def unanswered(run: Trajectory) -> Result | None:
    if run.output is not None:
        return None
    if "output" in run.unrecorded:
        return Result("unscored", "The answer was not recorded.")
    return Result("fail", "The run gave no answer" + (f": {shown(run.error)}." if run.error else "."))


@dataclass(frozen=True, kw_only=True)
class Answer(Check):
    type = "answer"
    title = "Answer"
    summary = "The final answer equals, contains or matches something: by default, what the case expects."
    target = "answer"
    example: ClassVar[dict[str, Any]] = {"contains": ["refunded"], "ignore_case": True}

    equals: object = spec_field("json", "The whole answer. White space around it does not count.", UNSET)
    contains: Sequence[str] | None = spec_field("texts", "Texts that must all be in it.", None)
    not_contains: Sequence[str] | None = spec_field("texts", "Texts of which none may be in it.", None)
    pattern: str | None = spec_field("pattern", "An RE2 pattern that is found in it.", None)
    expected: str | None = spec_field(
        "choice", "How it fits the case's expected.", None, ("equals", "contains")
    )
    path: str = spec_field("path", "A part of an answer that is JSON.", "")
    ignore_case: bool = spec_field("boolean", "Capital and small letters count as the same.", False)

    @property
    def _against_case(self) -> str | None:
        is_stated = self.equals is not UNSET or self.contains or self.not_contains or self.pattern is not None
        return self.expected or (None if is_stated else "equals")

    @property
    def needs_case(self) -> bool:
        return self._against_case is not None

    def describe(self) -> str:
        demands = [f"be {shown(self.equals)}"] * (self.equals is not UNSET)
        demands += [f"contain {shown(text)}" for text in self.contains or ()]
        demands += [f"not contain {shown(text)}" for text in self.not_contains or ()]
        demands += [f"match {shown(self.pattern)}"] * (self.pattern is not None)
        if self._against_case:
            demands.append(f"{'be' if self._against_case == 'equals' else 'contain'} what the case expects")
        return f"The answer{f' at {self.path}' * bool(self.path)} must {listed(demands)}."

    def _folded(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._folded(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._folded, value))
        if not isinstance(value, str):
            return value
        return normalized("NFC", value.casefold() if self.ignore_case else value)

    def _whole(self, value: Any) -> Any:
        """The SDK records an answer of true as the text `true`."""
        value = decoded(value.strip()) if isinstance(value, str) else value
        return self._folded(as_text(value) if isinstance(value, bool) else value)

    def _lacks(self, answer: Any, expected: Any) -> Iterator[str]:
        """The faults that a hole in the answer may account for."""
        text, case = self._folded(as_text(answer)), self._against_case
        for wanted in [self.equals] * (self.equals is not UNSET) + [expected] * (case == "equals"):
            if not equal(self._whole(wanted), self._whole(answer)):
                yield f"The answer is {shown(answer)}, and should be {shown(wanted)}."
        of_case = (expected if isinstance(expected, list) else [expected]) * (case == "contains")
        for wanted in [*(self.contains or ()), *map(as_text, of_case)]:
            if self._folded(wanted) not in text:
                yield f"The answer does not contain {shown(wanted)}."
        if self.pattern is not None and not matches(
            "(?i)" * self.ignore_case + self.pattern, as_text(answer)
        ):
            yield f"The answer does not match {shown(self.pattern)}."

    def judge(self, run: Trajectory, expected: Any) -> Result:
        if self._against_case and expected is None:
            return Result("unscored", "Nothing is expected: the spec has no value, and no case gives one.")
        if missing := unanswered(run):
            return missing
        answers = values_at(run.output, self.path)
        is_partial = has_holes(answers) or ("output" in run.unrecorded and not (self.path and answers))
        for answer in answers:
            text = self._folded(as_text(answer))
            if unwanted := [one for one in self.not_contains or () if self._folded(one) in text]:
                return Result("fail", f"The answer contains {shown(unwanted[0])}.")
        faults = [fault for answer in answers for fault in self._lacks(answer, expected)]
        needs_all = (
            self.not_contains or self.pattern or self.equals is not UNSET or self._against_case == "equals"
        )
        if is_partial and (faults or needs_all or not answers):
            return Result("unscored", NO_ANSWER)
        if not answers:
            return Result("fail", f"The answer has nothing at {self.path}.")
        return Result("fail", faults[0]) if faults else Result("pass", "The answer is as expected.")
