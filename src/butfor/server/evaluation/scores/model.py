"""Scores as they are given, stored and shown."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.evaluators.result import Outcome, Result, Target

Source = Literal["check", "judge", "function", "person"]
# `other_version`: the latest of its version, where another version has scored since.
Standing = Literal["stands", "other_version", "replaced"]
Among = Literal["standing", "versions", "all"]

BY_THE_SERVER: tuple[Source, ...] = ("check", "judge")


@dataclass(slots=True)
class NewScore:
    """The result names its trace. If it names no span, the score is on the trace's root."""

    evaluator: str
    source: Source
    result: Result
    evaluator_version: str = ""
    rubric: str | None = None
    judge_model: str | None = None
    cost: float | None = None
    retryable: bool = False
    rule_id: str | None = None


@dataclass(slots=True)
class Score:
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
    label: str | None  # this, the reason and the rubric take the right to content
    reason: str | None
    cited: list[str]
    release: str
    rubric: str | None
    judge_model: str | None
    cost: float | None
    retryable: bool  # it could not be scored for a cause that may pass
    standing: Standing
    rule_id: str | None
    actor: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class ScoreQuestion:
    """What is None does not narrow the answer. The times are those of scoring."""

    evaluator: str | None = None
    evaluator_version: str | None = None
    source: Source | None = None
    outcome: Outcome | None = None
    release: str | None = None
    rule_id: str | None = None
    trace_ids: tuple[str, ...] | None = None
    retryable: bool | None = None
    since: datetime | None = None
    until: datetime | None = None
    among: Among = "standing"


@dataclass(slots=True)
class ScoreSummary:
    """What could not be scored is in neither the pass rate nor the mean."""

    evaluator: str
    source: Source
    evaluator_version: str | None  # this and the next are None unless the summary is by them
    release: str | None
    passed: int
    failed: int
    scored: int  # with a value or a label, and no verdict
    unscored: int
    retryable: int
    pass_rate: float | None
    mean: float | None
    cost: float | None
    last_at: datetime
