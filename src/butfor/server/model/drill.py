"""Drills and their results. The API serves these as they are."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal

from butfor.server.model.explanation import EvidenceGap, FinalState
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Expectation

DrillSource = Literal["generated", "reviewed"]
DrillState = Literal["ready", "running", "answered"]
Component = Literal[
    "model",
    "configuration",
    "memory",
    "retrieval",
    "tool_result",
    "application",
    "authorization",
    "downstream",
    "reply",
]
EvidenceKind = Literal[
    "identifier",
    "request",
    "model_calls",
    "tool_calls",
    "memory",
    "retrieval",
    "versions",
    "decision",
    "execution",
    "observation",
    "reply",
    "links",
]


@dataclass(slots=True)
class AnswerKey:
    components: list[Component]  # any of which is right; more than one where the harm took two
    authority: list[str]  # names for who or what allowed the write, any of which is right; none for nobody
    final_state: FinalState
    cause: str = ""  # one sentence, shown afterwards


@dataclass(slots=True)
class DrillDraft:
    """What a drill on a reviewed run holds unless the person who sets it corrects it."""

    symptom: str
    components: list[Component]  # none where the explanation names no cause
    authority: list[str]
    final_state: FinalState
    cause: str


@dataclass(slots=True)
class DrillAnswer:
    """None is "I could not tell"."""

    component: Component | None = None
    authority: str | None = None
    final_state: FinalState | None = None
    missing: list[EvidenceKind] = field(default_factory=list)
    note: str = ""


@dataclass(slots=True)
class DrillMarks:
    component: bool
    authority: bool
    final_state: bool
    in_time: bool


@dataclass(slots=True)
class DrillResult:
    answered_at: datetime
    answer: DrillAnswer
    marks: DrillMarks
    passed: bool  # all four marks
    key: AnswerKey
    trace_id: str
    evidence_gaps: list[EvidenceGap]  # of the run's explanation


@dataclass(slots=True)
class Drill:
    id: str
    source: DrillSource
    state: DrillState
    created_at: datetime
    target_seconds: int
    participant: str | None
    symptom: str | None  # None until the clock runs
    started_at: datetime | None
    elapsed_seconds: float | None  # by the server's clock: so far, or until the answer
    result: DrillResult | None


@dataclass(slots=True)
class SourceReading:
    source: str
    at: datetime
    records: list[Any]
    error: str | None


@dataclass(slots=True)
class ActionRecords:
    """What an action should have left and what was seen, with no judgement of the two."""

    id: str
    name: str
    span: SpanRef | None
    expected: Expectation
    deadline_at: datetime | None
    readings: list[SourceReading]  # independent of the agent, oldest first


@dataclass(slots=True)
class TaskTrace:
    trace_id: str
    name: str
    service: str
    started_at: datetime


@dataclass(slots=True)
class RecordedEvidence:
    traces: list[TaskTrace]
    actions: list[ActionRecords]


@dataclass(slots=True)
class Tally:
    """How many answered drills there were, and how many of them earned each mark."""

    drills: int
    passed: int
    component: int
    authority: int
    final_state: int
    in_time: int
    median_seconds: float | None


@dataclass(slots=True)
class WeekTally:
    monday: date  # in UTC
    tally: Tally


@dataclass(slots=True)
class ParticipantTally:
    participant: str | None
    tally: Tally


@dataclass(slots=True)
class ReportedGap:
    evidence: EvidenceKind
    drills: int
    failed: int


@dataclass(slots=True)
class ExplainedGap:
    code: str
    message: str  # as the latest of those drills had it
    drills: int
    failed: int


@dataclass(slots=True)
class DrillNote:
    drill_id: str
    participant: str | None
    text: str


@dataclass(slots=True)
class Scoreboard:
    total: Tally
    weeks: list[WeekTally]  # oldest first, without those that had no drill
    participants: list[ParticipantTally]
    reported_gaps: list[ReportedGap]  # the most frequent first, here and in the next
    explained_gaps: list[ExplainedGap]
    notes: list[DrillNote]  # the latest
