"""The runs of a task, and how far a plan or a workflow came in them. The API serves these as they are."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.contract.kinds import Kind
from butfor.server.model.span import SpanRef, Status

StepState = Literal["ran", "failed", "waiting", "denied", "unknown", "not_run"]


@dataclass(slots=True)
class TaskRun:
    trace_id: str
    span_id: str  # the first that belongs to the task
    name: str
    service: str | None
    status: Status
    started_at: datetime
    duration_ms: float
    shared: bool  # it also serves other tasks, and is described here by this task's spans alone


@dataclass(slots=True)
class TaskRuns:
    task_id: str | None
    runs: list[TaskRun]  # oldest first
    truncated: bool
    serves: list[str]  # for a batch worker's trace, the traces whose work it took up


@dataclass(slots=True)
class StepCall:
    span: SpanRef
    kind: Kind
    state: StepState
    at: datetime
    duration_ms: float


@dataclass(slots=True)
class ProgressStep:
    name: str
    planned: bool
    description: str | None = None
    depends_on: list[int] = field(default_factory=list)  # places in `Progress.steps`
    began_before: list[int] = field(default_factory=list)  # those of them that had not run by then
    state: StepState = "not_run"  # of its last call
    stated_status: str | None = None  # a task's own word
    calls: list[StepCall] = field(default_factory=list)


@dataclass(slots=True)
class Progress:
    steps: list[ProgressStep]  # as stated, and then the others as they ran
    replaces: SpanRef | None = None
    replaced_by: SpanRef | None = None  # what ran after that plan counts for it
