"""What the API says of the runs that used a prompt. Each `filter` finds the runs that were counted."""

from dataclasses import dataclass, field
from datetime import datetime

from butfor.server.model.explanation import Severity


@dataclass(slots=True)
class UsedPrompt:
    """A prompt that runs name, whether or not Butfor holds it. `last_version` is that of the latest run."""

    name: str
    runs: int
    versions: int
    last_version: str
    last_at: datetime
    filter: str


@dataclass(slots=True)
class CountedRuns:
    runs: int
    filter: str


@dataclass(slots=True)
class PromptCalls:
    """Only the model calls that carry the version. Times are of those that did not fail."""

    count: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    priced: int = 0  # the calls that make up the cost
    unpriced: int = 0  # those with tokens and no price
    median_ms: float | None = None
    p95_ms: float | None = None


@dataclass(slots=True)
class VersionScores:
    evaluator: str
    scored: CountedRuns
    passed: CountedRuns
    failed: CountedRuns
    mean: float | None


@dataclass(slots=True)
class VersionIncident:
    id: str
    headline: str
    severity: Severity
    runs: int
    filter: str


@dataclass(slots=True)
class VersionUsage:
    """All but `calls` is about whole runs, and a run that used two versions counts for both."""

    version: str
    runs: int
    filter: str
    first_at: datetime
    last_at: datetime
    failed: CountedRuns  # ended in an error, or have a root cause
    rated_good: CountedRuns
    rated_bad: CountedRuns
    calls: PromptCalls = field(default_factory=PromptCalls)
    scores: list[VersionScores] = field(default_factory=list)
    incidents: list[VersionIncident] = field(default_factory=list)  # those with the most runs


@dataclass(slots=True)
class UsageOfPrompt:
    name: str
    versions: list[VersionUsage]  # the last to come into use first
    versions_left_out: int
    lag_seconds: float  # above 0 while some runs are not counted or explained yet
