"""What a run's final answer says, and which sources it names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from unicodedata import normalize

from butfor.contract.jsontext import decoded, whole_characters
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.checks import base
from butfor.evaluators.checks.base import Check, result
from butfor.evaluators.fields import UNSET, SpecError, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory
from butfor.evaluators.values import as_text, compiled, counted, equal, listed, matches, shown, values_at

NO_ANSWER = "The answer was not recorded in full."
# A Markdown link's address, or else what stands in square brackets.
_CITATION = r"\[[^\[\]\n]*\]\(([^()\s]+)\)|\[\^?([^\[\]\n]{1,200})\]|【([^【】\n]{1,200})】"
_IDENTIFIERS = (
    "id",
    "doc_id",
    "document_id",
    "source",
    "url",
    "uri",
    "link",
    "title",
    "name",
    "path",
    "filename",
)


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
        return normalize("NFC", value.casefold() if self.ignore_case else value)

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
        if is_partial and (faults or self.not_contains or not answers):
            return Result("unscored", NO_ANSWER)
        if not answers:
            return Result("fail", f"The answer has nothing at {self.path}.")
        return Result("fail", faults[0]) if faults else Result("pass", "The answer is as expected.")


@dataclass(frozen=True, kw_only=True)
class Citations(Check):
    type = "citations"
    title = "Citations"
    summary = "The answer cites sources, and each was really retrieved in this run."
    target = "answer"

    min: int = spec_field("integer", "The fewest different sources.", 1)
    pattern: str | None = spec_field(
        "pattern", "Finds citations, in its group. By default [id] and links.", None
    )
    path: str | None = spec_field("path", "Where a JSON answer lists them, such as sources[*].id.", None)
    tools: Sequence[str] | None = spec_field("texts", "Tools whose results count as retrieved.", None)

    def validate(self) -> None:
        if self.pattern is not None and self.path is not None:
            raise SpecError("Give “pattern” or “path”, and not both.", "path")

    def describe(self) -> str:
        least = f"cite at least {counted(self.min, 'source')}, and " if self.min else "cite "
        return f"The answer must {least}only what was retrieved."

    def _cited(self, answer: Any) -> list[str]:
        if self.path is not None:
            found = values_at(answer, self.path)
            return [
                as_text(one) for value in found for one in (value if isinstance(value, list) else [value])
            ]
        texts = (whole_characters(text) for text in _texts(answer))
        hits = (hit for text in texts for hit in compiled(self.pattern or _CITATION).finditer(text))
        cited = (next(filter(None, hit.groups()), hit.group()).strip() for hit in hits)
        return [one for one in cited if one and not has_holes(f"[{one}]")]

    def judge(self, run: Trajectory, expected: Any) -> Result:
        if missing := unanswered(run):
            return missing
        searches = [step for step in run.steps if step.kind == "retrieval"]
        searches += [call for tool in self.tools or () for call in base.calls_of(run, tool)]
        known = {name for step in searches for name in _names_of_sources(step.output)}
        texts = [step.output for step in searches if isinstance(step.output, str)]
        places = sum(len(step.output) for step in searches if isinstance(step.output, list))

        def is_known(one: str) -> bool:
            is_rank = one.isdecimal() and len(one) < 10 and 1 <= int(one) <= places
            is_in_text = not one.isdecimal() and any(one in text for text in texts)
            return one in known or is_in_text or (is_rank and not any(name.isdecimal() for name in known))

        cited = dict.fromkeys(
            part.strip()
            for one in self._cited(run.output)
            for part in ([one] if is_known(one) or "://" in one else one.replace(";", ",").split(","))
        )
        if unknown := [one for one in cited if not is_known(one)]:
            if blind := [step for step in searches if "output" in step.unrecorded]:
                return result(
                    "unscored", f"What {blind[0].name} returned was not recorded in full.", blind[0]
                )
            told = f"The answer cites {listed(list(map(shown, unknown)))}, which this run did not retrieve."
            return base.failed_if_whole(run, told)
        if "output" in run.unrecorded:
            return Result("unscored", NO_ANSWER)
        told = f"The answer cites {counted(len(cited), 'source') if cited else 'no source'}"
        if len(cited) < self.min:
            return Result("fail", f"{told}, and the fewest allowed is {self.min:,}." if cited else f"{told}.")
        return Result("pass", f"{told}, all retrieved." if cited else f"{told}.")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _names_of_sources(value: Any) -> Iterator[str]:
    """What a document merely mentions in its text was not retrieved."""
    if isinstance(value, list):
        for item in value:
            yield from [item] if isinstance(item, str) else _names_of_sources(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, dict | list):
                yield from _names_of_sources(item)
            elif item is not None and str(key).lower() in _IDENTIFIERS:
                yield as_text(item)
