"""The server's replies about drills. A newer server may add keys."""

from typing import Any, Literal, TypedDict

from butfor.client.explanations import EvidenceGap
from butfor.client.replies import SpanRef

DrillSource = Literal["generated", "reviewed"]


class AnswerKey(TypedDict):
    components: list[str]
    authority: list[str]
    final_state: str
    cause: str


class DrillDraft(AnswerKey):
    symptom: str


class DrillCorrections(TypedDict, total=False):
    symptom: str
    components: list[str]
    authority: list[str]
    final_state: str
    cause: str


class DrillAnswer(TypedDict):
    component: str | None
    authority: str | None
    final_state: str | None
    missing: list[str]
    note: str


class DrillMarks(TypedDict):
    component: bool
    authority: bool
    final_state: bool
    in_time: bool


class DrillResult(TypedDict):
    answered_at: str
    answer: DrillAnswer
    marks: DrillMarks
    passed: bool
    key: AnswerKey
    trace_id: str
    evidence_gaps: list[EvidenceGap]


class Drill(TypedDict):
    id: str
    source: DrillSource
    state: Literal["ready", "running", "answered"]
    created_at: str
    target_seconds: int
    participant: str | None
    symptom: str | None
    started_at: str | None
    elapsed_seconds: float | None
    result: DrillResult | None


class SourceReading(TypedDict):
    source: str
    at: str
    records: list[Any]
    error: str | None


class Expected(TypedDict):
    fields: Any
    count: int | None
    condition: str | None
    deadline_seconds: float | None


class ActionRecords(TypedDict):
    id: str
    name: str
    span: SpanRef | None
    expected: Expected
    deadline_at: str | None
    readings: list[SourceReading]


class TaskTrace(TypedDict):
    trace_id: str
    name: str
    service: str
    started_at: str


class RecordedEvidence(TypedDict):
    traces: list[TaskTrace]
    actions: list[ActionRecords]


class Tally(TypedDict):
    drills: int
    passed: int
    component: int
    authority: int
    final_state: int
    in_time: int
    median_seconds: float | None


class WeekTally(TypedDict):
    monday: str
    tally: Tally


class ParticipantTally(TypedDict):
    participant: str | None
    tally: Tally


class ReportedGap(TypedDict):
    evidence: str
    drills: int
    failed: int


class ExplainedGap(TypedDict):
    code: str
    message: str
    drills: int
    failed: int


class DrillNote(TypedDict):
    drill_id: str
    participant: str | None
    text: str


class Scoreboard(TypedDict):
    total: Tally
    weeks: list[WeekTally]
    participants: list[ParticipantTally]
    reported_gaps: list[ReportedGap]
    explained_gaps: list[ExplainedGap]
    notes: list[DrillNote]
