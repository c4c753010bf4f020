"""What the API says of datasets."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from butfor.datasets.columns import Part

DatasetAction = Literal["import", "add", "add_runs", "make_case", "edit", "remove", "restore"]
CaseEvidence = Literal["stored", "content_expired", "expired"]


@dataclass(slots=True)
class Dataset:
    """`version` and `cases` are those of the version that was asked for."""

    id: str
    name: str
    description: str
    version: int
    latest_version: int
    cases: int
    created_at: datetime
    changed_at: datetime


@dataclass(slots=True)
class DatasetVersion:
    version: int
    created_at: datetime
    actor: str
    actor_name: str
    action: DatasetAction
    note: str
    added: int
    edited: int
    removed: int
    cases: int  # when it was made. An erasure takes cases out of every version


@dataclass(slots=True)
class DatasetCase:
    id: str
    input: Any
    expected: Any
    criteria: list[dict[str, Any]]
    metadata: dict[str, Any]
    source_trace_id: str | None
    criteria_in_words: list[str]
    recording: dict[str, Any] | None  # only where it was asked for
    recorded_steps: int | None
    changed_in: int  # a version
    evidence: CaseEvidence | None = None  # what is left of the run that it came from


@dataclass(slots=True)
class CaseChange:
    """An added case has no `before`, and a removed one no `after`."""

    before: DatasetCase | None
    after: DatasetCase | None


@dataclass(slots=True)
class ImportColumn:
    name: str
    part: Part | None


@dataclass(slots=True)
class DatasetChange:
    """A change that changes nothing makes no version, and `version` is then the latest."""

    name: str
    version: int
    cases: int
    added: int = 0
    edited: int = 0
    removed: int = 0
    unchanged: int = 0
    masked: int = 0  # cases in which redaction or the capture policy replaced something
    erased: int = 0  # cases that were left out, because an erasure has removed them before
    created: bool = False
    case_id: str | None = None  # where the change is about one case
    columns: list[ImportColumn] = field(default_factory=list)  # of an imported file


@dataclass(slots=True)
class ImportPreview:
    """With a `problem`, the file would be refused, and only its columns are known."""

    columns: list[ImportColumn]
    problem: str | None = None
    format: Literal["csv", "jsonl"] | None = None
    change: DatasetChange | None = None
    first_cases: list[DatasetCase] = field(default_factory=list)


@dataclass(slots=True)
class SkippedCases:
    reason: str
    count: int
    case_ids: list[str]  # the first few


@dataclass(slots=True)
class ChatExportReport:
    exported: int
    skipped: list[SkippedCases]


@dataclass(slots=True)
class CaseDraft:
    case: DatasetCase
    warnings: list[str]


@dataclass(slots=True)
class CaseReference:
    dataset: str
    id: str


@dataclass(slots=True)
class MadeCase:
    case: DatasetCase
    change: DatasetChange | None  # None where no dataset was named
