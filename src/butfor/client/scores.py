"""Scores from Python, as `Client.scores`."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO, Literal, Required, TypedDict, Unpack, cast

from butfor.client.arguments import given, listed, searched_by
from butfor.client.section import Section

Outcome = Literal["pass", "fail", "scored", "unscored"]
Target = Literal["answer", "step", "trajectory"]
Source = Literal["check", "judge", "function", "person"]

_SENT_AT_ONCE = 1000


class Score(TypedDict):
    id: str
    trace_id: str
    span_id: str
    task_trace_id: str
    target: Target
    evaluator: str
    evaluator_version: str
    source: Source
    outcome: Outcome
    value: float | None
    label: str | None
    reason: str | None
    cited: list[str]
    release: str
    rubric: str | None
    judge_model: str | None
    cost: float | None
    retryable: bool
    standing: Literal["stands", "other_version", "replaced"]
    rule_id: str | None
    actor: str
    created_at: str


class ScoreSummary(TypedDict):
    evaluator: str
    source: Source
    evaluator_version: str | None
    release: str | None
    passed: int
    failed: int
    scored: int
    unscored: int
    retryable: int
    pass_rate: float | None
    mean: float | None
    cost: float | None
    last_at: str


class ClaimedScore(TypedDict):
    trace_id: str
    span_id: str
    name: str
    value: float | None
    label: str | None
    explanation: str | None
    evaluator_version: str | None
    rubric: str | None
    judge_model: str | None
    error: str | None


class RunScores(TypedDict):
    scores: list[Score]
    claimed: list[ClaimedScore]
    outdated: list[str]


class TrialResult(TypedDict):
    outcome: Outcome
    reason: str
    value: float | None
    label: str | None
    target: Target
    trace_id: str
    span_id: str
    cited: list[str]
    evaluator: str
    evaluator_version: str


class Trial(TypedDict):
    evaluator: str | None
    version: int | None
    result: TrialResult
    judge_model: str | None
    cost: float | None
    retryable: bool


class Repetition(TypedDict):
    trial: Trial
    agrees: bool
    run_has_changed: bool


class ScoreDetails(TypedDict, total=False):
    span_id: str | None
    target: Target | None
    value: float | None
    label: str | None
    reason: str | None
    cited: Sequence[str] | None
    source: Literal["function", "person"] | None
    evaluator_version: str | None
    rubric: str | None
    judge_model: str | None


class NewScore(ScoreDetails, total=False):
    trace_id: Required[str]
    evaluator: Required[str]
    outcome: Outcome | None


class ScoreQuestion(TypedDict, total=False):
    evaluator: str | None
    evaluator_version: str | int | None
    source: Source | None
    outcome: Outcome | None
    release: str | None
    rule_id: str | None
    trace_id: str | None
    since: datetime | None
    until: datetime | None
    among: Literal["standing", "versions", "all"] | None


def _parameters(question: ScoreQuestion) -> dict[str, Any]:
    return searched_by(question, ScoreQuestion, "Scores")


class Scores(Section):
    def add(
        self,
        trace_id: str,
        evaluator: str,
        outcome: Outcome | bool | None = None,
        **details: Unpack[ScoreDetails],
    ) -> Score:
        """True is a pass and False a fail. With no outcome, give a `value` or a `label`."""
        if isinstance(outcome, bool):
            outcome = "pass" if outcome else "fail"
        [score] = self.add_many(
            [{"trace_id": trace_id, "evaluator": evaluator, "outcome": outcome, **details}]
        )
        return score

    def add_many(self, scores: Iterable[NewScore]) -> list[Score]:
        """Sent a thousand at a time. Of each thousand, all are stored or none."""
        stored: list[Score] = []
        waiting = iter(scores)
        while batch := [given(**score) for score in islice(waiting, _SENT_AT_ONCE)]:
            stored += self._reply("POST", "scores", json={"scores": batch})["items"]
        return stored

    def evaluate(self, trace_id: str, evaluators: Sequence[str]) -> list[Score]:
        """Runs saved evaluators now and stores their scores. Each is `NAME` or `NAME@VERSION`."""
        body = {"evaluators": listed(evaluators)}
        return cast(list[Score], self._reply("POST", "traces", trace_id, "scores", json=body)["items"])

    def of_run(self, trace_id: str) -> RunScores:
        """Every score of the run's task, and what the run's own telemetry claims."""
        return cast(RunScores, self._get("traces", trace_id, "scores"))

    def repeat(self, score_id: str) -> Repetition:
        """Runs the same version on the same run. Nothing is stored."""
        return cast(Repetition, self._reply("POST", "scores", score_id, "repeat"))

    def retry(self, **question: Unpack[ScoreQuestion]) -> int:
        """Asks the judges again where the cause of "could not score" may have passed. Gives how many wait."""
        return int(self._reply("POST", "scores", "retry", params=_parameters(question))["queued"])

    def all(self, *, limit: int | None = None, **question: Unpack[ScoreQuestion]) -> Iterator[Score]:
        """Newest first. Only those that stand, unless `among` is "versions" or "all"."""
        return self._items("scores", limit=limit, **_parameters(question))

    def summary(
        self, *, by: Sequence[Literal["version", "release"]] = (), **question: Unpack[ScoreQuestion]
    ) -> list[ScoreSummary]:
        return self._list("scores", "summary", by=listed(by), **_parameters(question))

    def export(
        self, file: BinaryIO, *, format: Literal["csv", "jsonl"] = "csv", **question: Unpack[ScoreQuestion]
    ) -> None:
        self._download(file, "scores", "export", format=format, **_parameters(question))
