"""Runs as lists show them. A run is one trace."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from butfor.contract.feedback import Sentiment
from butfor.server.model.explanation import Category, FinalState, Severity
from butfor.server.model.feedback import Ratings
from butfor.server.model.span import Status
from butfor.server.model.task import Review
from butfor.server.model.trace import Usage

Item = TypeVar("Item")
RunOrder = Literal["newest", "oldest", "slowest", "costliest"]


@dataclass(slots=True)
class Page(Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


@dataclass(slots=True)
class Cause:
    incident_id: str
    category: Category
    headline: str
    severity: Severity


@dataclass(slots=True)
class Run:
    trace_id: str
    name: str
    workflow: str
    status: Status
    started_at: datetime
    duration_ms: float
    spans: int
    errors: int  # spans that failed, whether or not the run recovered
    usage: Usage
    models: list[str]
    tools: list[str]
    service: str | None
    release: str | None
    environment: str | None
    task_id: str | None
    session_id: str | None
    user_id: str | None
    tenant: str | None
    keys: dict[str, str]
    input_preview: str | None
    output_preview: str | None
    review: Review | None
    cause: Cause | None  # this and the next are known once the run's task has settled
    final_states: list[FinalState]
    tenant_verified: bool = False
    failed_evaluators: list[str] = field(default_factory=list)
    feedback: Sentiment | None = None  # all of it, taken together
    sampled_out_spans: int = 0  # counted in its figures, and dropped before the rest arrived


@dataclass(slots=True)
class SampledOutRun:
    """What is left of a run whose spans sampling has dropped."""

    trace_id: str
    workflow: str
    status: Status
    started_at: datetime
    sampled_out_at: datetime
    duration_ms: float
    spans: int
    usage: Usage
    models: list[str]
    tools: list[str]
    release: str | None
    task_id: str | None
    session_id: str | None
    user_id: str | None
    tenant: str | None
    keys: dict[str, str]


@dataclass(slots=True)
class FoundRuns:
    items: list[Run]
    next_cursor: str | None
    sampled_out: list[SampledOutRun]  # the newest that have the text as an id or key; only on the first page
    sampled_out_total: int


@dataclass(slots=True)
class Bucket:
    start: datetime
    runs: int
    failed: int


@dataclass(slots=True)
class Overview:
    """Totals and a histogram of the runs that match a filter."""

    runs: int
    failed: int
    usage: Usage
    median_ms: float | None
    p95_ms: float | None
    bucket_seconds: int
    buckets: list[Bucket]
    lag_seconds: float  # above 0 while lists trail behind what is stored
    sampled_out: int = 0  # this and the next: counted in all these figures, but in no list
    expired: int = 0


@dataclass(slots=True)
class RunGroup:
    """The runs of one session or of one user."""

    id: str
    runs: int
    failed: int
    first_at: datetime
    last_at: datetime
    usage: Usage
    sessions: int
    user_id: str | None
    first_input: str | None
    ratings: Ratings | None = None  # of a session and its runs
    sampled_out: int = 0  # of its runs: counted here, but in no list
