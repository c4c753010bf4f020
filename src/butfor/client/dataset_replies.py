"""The server's replies about datasets. A newer server may add keys."""

from typing import Any, Literal, TypedDict


class Dataset(TypedDict):
    id: str
    name: str
    description: str
    version: int
    latest_version: int
    cases: int
    created_at: str
    changed_at: str


class DatasetVersion(TypedDict):
    version: int
    created_at: str
    actor: str
    actor_name: str
    action: str
    note: str
    added: int
    edited: int
    removed: int
    cases: int


class DatasetCase(TypedDict):
    id: str
    input: Any
    expected: Any
    criteria: list[dict[str, Any]]
    metadata: dict[str, Any]
    source_trace_id: str | None
    criteria_in_words: list[str]
    recording: dict[str, Any] | None
    recorded_steps: int | None
    changed_in: int
    evidence: Literal["stored", "content_expired", "expired"] | None


class CaseChange(TypedDict):
    before: DatasetCase | None
    after: DatasetCase | None


class ImportColumn(TypedDict):
    name: str
    part: str | None


class DatasetChange(TypedDict):
    name: str
    version: int
    cases: int
    added: int
    edited: int
    removed: int
    unchanged: int
    masked: int
    erased: int
    created: bool
    case_id: str | None
    columns: list[ImportColumn]


class ImportPreview(TypedDict):
    columns: list[ImportColumn]
    problem: str | None
    format: Literal["csv", "jsonl"] | None
    change: DatasetChange | None
    first_cases: list[DatasetCase]


class SkippedCases(TypedDict):
    reason: str
    count: int
    case_ids: list[str]


class ChatExportReport(TypedDict):
    exported: int
    skipped: list[SkippedCases]


class CaseDraft(TypedDict):
    case: DatasetCase
    warnings: list[str]


class CaseReference(TypedDict):
    dataset: str
    id: str


class MadeCase(TypedDict):
    case: DatasetCase
    change: DatasetChange | None
