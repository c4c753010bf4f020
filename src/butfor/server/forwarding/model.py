"""A backend as it is stored, and as it is shown."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Protocol = Literal["http", "grpc"]
ContentPolicy = Literal["stored", "masked", "none"]
BackendState = Literal["current", "sending", "failing", "paused"]

MAX_BACKENDS = 10
DEFAULT_BACKLOG_SPANS = 5_000_000
DEFAULT_BACKLOG_HOURS = 72.0


@dataclass(slots=True)
class BackendRow:
    id: str
    name: str
    url: str
    created_ns: int
    protocol: Protocol = "http"
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    filter: str = ""
    content: ContentPolicy = "stored"
    logs: bool = True
    max_backlog_spans: int = DEFAULT_BACKLOG_SPANS
    max_backlog_hours: float = DEFAULT_BACKLOG_HOURS
    paused: bool = False
    revision: int = 0
    epoch: int = 0
    since_ns: int = 0
    position: int = 0
    verdicts_position: int = 0
    signals_position: int = 0
    sent: int = 0
    trimmed: int = 0
    refused: int = 0
    skipped: int = 0
    oldest_skipped_ns: int | None = None
    sent_ns: int | None = None
    failures: int = 0
    failure: str = ""
    stalled_ns: int | None = None
    retry_ns: int | None = None
    loss: str = ""
    lost_ns: int | None = None

    @property
    def route(self) -> tuple[str, Protocol, dict[str, str]]:
        return self.url, self.protocol, self.headers


@dataclass(slots=True)
class Tally:
    """Of spans and log records. The trimmed are among the sent."""

    sent: int = 0
    trimmed: int = 0
    refused: int = 0
    skipped: int = 0
    oldest_skipped_ns: int = 0
    loss: str = ""  # a sentence about the latest that were not sent whole


@dataclass(frozen=True, slots=True)
class Backlog:
    spans: int = 0
    oldest_ns: int = 0


@dataclass(frozen=True, slots=True)
class ForwardingBackend:
    """Every count of spans takes in log records."""

    name: str
    url: str
    protocol: Protocol
    header_names: list[str]
    filter: str | None  # takes the right to content
    content: ContentPolicy
    logs: bool
    max_backlog_spans: int
    max_backlog_hours: float
    state: BackendState
    since: datetime
    backlog_spans: int
    lag_seconds: float  # how long ago the oldest of those arrived
    undecided_spans: int  # whose runs the filter has yet to judge
    sent: int
    trimmed: int  # sent without their content, as they were too large for the backend
    refused: int
    skipped: int
    oldest_skipped_at: datetime | None  # when it arrived; a start before that sends them after all
    last_sent_at: datetime | None
    failure: str | None
    stalled_since: datetime | None
    retry_at: datetime | None
    loss: str | None
    lost_at: datetime | None
    created_at: datetime


@dataclass(frozen=True, slots=True)
class ForwardingBackends:
    items: list[ForwardingBackend]
    is_trial: bool  # the server runs on a trial restore, and sends nothing


@dataclass(frozen=True, slots=True)
class ForwardingTest:
    accepted: bool
    message: str
    trace_id: str  # of the test span
