"""The registry's answers, as the API serves them. Each `filter` lists the runs that were counted."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.server.model.price import ListedPrice
from butfor.server.model.span import SpanRef
from butfor.templates.differences import DiffLine

NO_RELEASE = "(none)"  # stands for the release "" where an empty text cannot be given

# Of a part that only one release has: `added` and `removed` where chance cannot account for that.
PartChangeKind = Literal["changed", "added", "removed", "newly_seen", "not_seen"]
OutcomeKind = Literal["errors", "incidents", "final_state", "score", "feedback", "cost", "latency"]
OutcomeUnit = Literal["share", "value", "usd", "ms"]
OutcomeVerdict = Literal["higher", "lower", "no_clear_difference", "too_few"]


@dataclass(frozen=True, slots=True)
class Owner:
    name: str
    source: Literal["person", "manifest", "spans", "toolkit"]


@dataclass(frozen=True, slots=True)
class Release:
    release: str  # "" for the runs that state none
    runs: int
    first_seen_at: datetime
    last_seen_at: datetime
    filter: str


@dataclass(slots=True)
class AgentSummary:
    name: str
    role: str | None
    parents: list[str]
    owner: Owner | None
    runs: int
    first_seen_at: datetime
    last_seen_at: datetime
    filter: str
    releases: list[Release]  # the newest first


@dataclass(slots=True)
class AgentList:
    items: list[AgentSummary]  # the most recently seen first
    lag_seconds: float  # above 0 while there are runs that the registry has not taken in


@dataclass(frozen=True, slots=True)
class PartVersion:
    version: str
    runs: int
    first_seen_at: datetime
    last_seen_at: datetime
    filter: str
    trace_id: str  # of the latest run


@dataclass(slots=True)
class Part:
    type: str
    name: str
    owner: Owner | None
    runs: int
    first_seen_at: datetime
    last_seen_at: datetime
    filter: str
    versions: list[PartVersion]  # those that spans state, or else `digests`; the most used first
    more_versions: int  # that are not listed
    digests: list[PartVersion]  # of its text; none if that varies
    has_text: bool
    varies: bool  # its text holds values that differ from run to run
    offered_runs: int
    called_runs: int
    facts: dict[str, list[str]]  # such as provider, base, effect, toolkit and mode
    price: ListedPrice | None = None  # of a model, today
    base_price: ListedPrice | None = None

    @property
    def key(self) -> str:
        return f"{self.type}.{self.name}"


@dataclass(slots=True)
class AgentDetail:
    name: str
    release: str
    role: str | None
    parents: list[str]
    sub_agents: list[str]
    owner: Owner | None
    runs: int
    first_seen_at: datetime
    last_seen_at: datetime
    filter: str
    releases: list[Release]
    parts: list[Part]
    lag_seconds: float


@dataclass(slots=True)
class PartText:
    text: str  # a tool's definition is in JSON
    span: SpanRef  # where it was read
    samples: int  # above 1, the text is what that many runs had in common


@dataclass(slots=True)
class PartChange:
    type: str  # of a part, or "agent"
    name: str
    change: PartChangeKind
    summary: str
    details: list[str] = field(default_factory=list)  # such as "`amount` became required"
    diffs: list[list[DiffLine]] = field(default_factory=list)  # one for each text that changed
    before: list[str] = field(default_factory=list)  # versions
    after: list[str] = field(default_factory=list)
    before_filter: str | None = None
    after_filter: str | None = None


@dataclass(frozen=True, slots=True)
class Estimate:
    """`low` and `high` bound it with 95% confidence, where there are enough runs for that."""

    value: float
    low: float | None
    high: float | None
    runs: int  # that it rests on
    count: int | None  # of a share: how many of them
    filter: str


@dataclass(slots=True)
class ReleaseOutcome:
    kind: OutcomeKind
    name: str
    unit: OutcomeUnit
    better: Literal["higher", "lower"] | None
    before: Estimate | None
    after: Estimate | None
    verdict: OutcomeVerdict


@dataclass(slots=True)
class ReleaseComparison:
    agent: str
    before: Release
    after: Release
    summary: str
    changes: list[PartChange]
    unchanged: int  # parts
    outcomes: list[ReleaseOutcome]
    notes: list[str]
