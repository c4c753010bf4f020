"""What the ledger tells of itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.server.model.time import moment

Harm = Literal["altered", "removed", "inserted", "rolled_back"]
Place = Literal["evidence", "journal", "review", "log"]

MAX_LISTED = 1000


def spelled(time_ns: int) -> str:
    return f"{moment(time_ns):%Y-%m-%d %H:%M:%S} UTC"


@dataclass(frozen=True, slots=True)
class Discrepancy:
    kind: Harm
    place: Place
    message: str
    trace_id: str | None = None
    span_id: str | None = None
    action_id: str | None = None
    received_at: datetime | None = None
    sequence: int | None = None  # of a journal entry


@dataclass(slots=True)
class LawfulChanges:
    """Rows of evidence, since the log began."""

    removed: int = 0
    reduced: int = 0


@dataclass(slots=True)
class RemappedEvidence:
    """Rows, since the log began."""

    changed: int = 0
    sealed_late: int = 0  # these became evidence only then, and nothing vouches for them before


@dataclass(slots=True)
class Audit:
    id: str
    started_at: datetime
    status: Literal["running", "passed", "failed", "interrupted"] = "running"
    error: str | None = None  # why it was interrupted
    ended_at: datetime | None = None
    checkpoint: str = ""  # what the stores were checked against
    leaves: int = 0
    evidence: int = 0
    journal_entries: int = 0
    timestamps: int = 0
    erasure: LawfulChanges = field(default_factory=LawfulChanges)
    expiry: LawfulChanges = field(default_factory=LawfulChanges)
    sampling: LawfulChanges = field(default_factory=LawfulChanges)
    remapping: RemappedEvidence = field(default_factory=RemappedEvidence)
    counts: dict[Harm, int] = field(default_factory=dict)
    discrepancies: list[Discrepancy] = field(default_factory=list)  # the first 1,000 in each place


class Notes:
    """Adds discrepancies to an audit."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._listed: Counter[Place] = Counter()

    def add(self, found: Discrepancy) -> None:
        self._audit.counts[found.kind] = self._audit.counts.get(found.kind, 0) + 1
        self._listed[found.place] += 1
        sums_up_the_rest = found.kind == "rolled_back" and found.received_at is None
        if self._listed[found.place] <= MAX_LISTED or sums_up_the_rest:
            self._audit.discrepancies.append(found)

    def of_log(self, kind: Harm, message: str) -> None:
        self.add(Discrepancy(kind, "log", message))


def about_evidence(kind: Harm, time_ns: int, description: Sequence[str], says: str) -> Discrepancy:
    what, trace_id, span_id, action_id = (*description, "", "", "", "")[:4]
    message = f"The {what or 'evidence'} received at {spelled(time_ns)} {says}."
    ids = trace_id or None, span_id or None, action_id or None
    return Discrepancy(kind, "evidence", message, *ids, received_at=moment(time_ns))


def about_entry(kind: Harm, sequence: int, description: Sequence[str], says: str) -> Discrepancy:
    what, trace_id = (*description, "", "")[:2]
    message = f"The journal's {what or 'entry'}, number {sequence}, {says}."
    return Discrepancy(kind, "journal", message, trace_id or None, sequence=sequence)


@dataclass(frozen=True, slots=True)
class LastAudit:
    id: str
    at: datetime
    discrepancies: int


@dataclass(frozen=True, slots=True)
class Timestamping:
    authority: str  # its host
    is_verified: bool  # whether its replies are checked against a certificate
    leaves: int  # that the latest timestamp covers
    latest_at: datetime | None
    error: str | None  # of the latest attempt


@dataclass(frozen=True, slots=True)
class LedgerHealth:
    key: str
    is_key_encrypted: bool
    checkpoint: str
    signed_at: datetime
    leaves: int
    disowned_leaves: int
    unsealed: int  # rows of evidence and journal entries
    lag_seconds: float  # how long the oldest unsealed evidence has waited
    timestamping: Timestamping | None
    last_audit: LastAudit | None


@dataclass(frozen=True, slots=True)
class Consistency:
    proof: list[str]  # in base64
