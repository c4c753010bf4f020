"""The same cause across runs, as one entry."""

from dataclasses import dataclass
from datetime import datetime
from typing import Final, Literal, get_args

from butfor.server.model.explanation import Category, Party, Severity

IncidentState = Literal["open", "resolved", "regressed"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # the worst first
FAILED_EVALUATION: Final = "failed_evaluation"


@dataclass(slots=True)
class Incident:
    id: str
    workflow: str
    category: Category | Literal["failed_evaluation"]  # the last where no detector found a cause
    code: str
    subject: str | None
    headline: str
    severity: Severity  # the worst among its runs
    party: Party
    count: int  # tasks, or the runs that failed an evaluation
    first_at: datetime
    last_at: datetime
    first_release: str | None
    last_release: str | None
    latest_trace_id: str
    trend: list[int]  # tasks in each of the last days, oldest first, ending with the past 24 hours
    state: IncidentState = "open"
    owner: str | None = None
    resolved_at: datetime | None = None


@dataclass(slots=True)
class Inbox:
    items: list[Incident]
    next_cursor: str | None
    counts: dict[IncidentState, int]
    lag_seconds: float  # above 0 while some runs have not been explained yet
