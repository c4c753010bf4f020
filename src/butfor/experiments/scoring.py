"""Holds a run to a case's criteria and to the experiment's own."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

from butfor import evaluators
from butfor.client import ButforError, Client
from butfor.datasets.case import Case
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory
from butfor.experiments.results import CriterionResult, Verdict

_NO_CRITERIA = "The case has no criteria and no expected answer. Add either, or give --criteria."
_NO_VERDICT = "No criterion gives a pass or a fail."


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def context_of(case: Case) -> dict[str, Any] | None:
    context = case.metadata.get("context")
    return context if isinstance(context, dict) else None


class Scoring(ABC):
    """`criteria` are specs and functions. `saved` are the server's evaluators, each with its version."""

    def __init__(self, criteria: Sequence[Any], saved: Sequence[tuple[str, int]]) -> None:
        self._criteria = [evaluators.validate(one) if isinstance(one, dict) else one for one in criteria]
        self._saved = saved

    @property
    def versions(self) -> list[tuple[str, str]]:
        """Of what every case is held to."""
        own = [(evaluators.name_of(one), evaluators.version_of(one)) for one in self._criteria]
        return sorted([*own, *((name, str(version)) for name, version in self._saved)])

    def digest_of(self, case: Case) -> str:
        """Results can be compared only where this is the same."""
        steps = case.recording.steps if case.recording else ()
        answers = [(step.kind, step.name, step.input, step.output, step.error) for step in steps]
        return digest([case.input, case.expected, case.criteria, context_of(case), answers, self.versions])

    def score(self, case: Case, run: Trajectory) -> list[CriterionResult]:
        criteria = [*case.criteria, *self._criteria]
        if not (criteria or self._saved or case.expected is None):
            criteria = [{"type": "answer"}]
        results = [self._evaluated(one, case, run) for one in criteria]
        results += [self._by_server(name, name, version, case, run) for name, version in self._saved]
        seen: Counter[str] = Counter()
        for result in results:
            seen[result.name] += 1
            result.name += f" ({seen[result.name]})" if seen[result.name] > 1 else ""
        return results

    def _evaluated(self, criterion: Any, case: Case, run: Trajectory) -> CriterionResult:
        try:
            name = evaluators.name_of(criterion)
        except evaluators.SpecError as error:  # such as a type that a later release has added
            return CriterionResult(str(criterion.get("type")), "unscored", str(error))
        if isinstance(criterion, dict) and criterion.get("type") == "judge":
            return self._by_server(name, criterion, None, case, run)
        result = evaluators.evaluate(criterion, run, expected=case.expected, metadata=case.metadata)
        return as_criterion(name, result, result.evaluator_version)

    @abstractmethod
    def _by_server(
        self, name: str, evaluator: str | dict[str, Any], version: int | None, case: Case, run: Trajectory
    ) -> CriterionResult: ...


class Scorer(Scoring):
    """In the user's process. `saved` are the server's evaluators, as `name` or `name@version`."""

    def __init__(self, criteria: Sequence[Any], saved: Sequence[str], client: Client | None) -> None:
        if saved and client is None:
            raise ButforError("Saved evaluators run on the server, so they need a client.")
        super().__init__(criteria, [_pinned(client, reference) for reference in saved if client])
        self._client = client

    def _by_server(
        self, name: str, evaluator: str | dict[str, Any], version: int | None, case: Case, run: Trajectory
    ) -> CriterionResult:
        if self._client is None:
            return CriterionResult(
                name, "unscored", "A judge runs on the server, and none was named (--url)."
            )
        try:
            reply = self._client.evaluators.run(evaluator, run, expected=case.expected, version=version)
        except ButforError as error:
            return CriterionResult(name, "unscored", str(error))
        result = Result.from_json(dict(reply["result"]))
        stated = str(version) if isinstance(evaluator, str) else evaluators.version_of(evaluator)
        return as_criterion(name, result, stated, reply["judge_model"])


def verdict_of(results: Sequence[CriterionResult]) -> tuple[Verdict, str]:
    """With the reason, unless it is a pass."""
    gravest: tuple[Verdict, ...] = ("fail", "unscored")
    for outcome in gravest:
        if first := next((result for result in results if result.outcome == outcome), None):
            return outcome, f"{first.name}: {first.reason}"
    if any(result.outcome == "pass" for result in results):
        return "pass", ""
    return "unscored", _NO_VERDICT if results else _NO_CRITERIA


def _pinned(client: Client, reference: str) -> tuple[str, int]:
    name, _, version = reference.partition("@")
    if version and not version.isdecimal():
        raise ButforError(f"{reference!r} is neither an evaluator's name nor NAME@VERSION.")
    found = client.evaluators.get(name, int(version) if version else None)
    return found["name"], found["version"]


def as_criterion(name: str, result: Result, version: str, judge_model: str | None = None) -> CriterionResult:
    return CriterionResult(
        name, result.outcome, result.reason, result.value, result.label, result.span_id, version, judge_model
    )
