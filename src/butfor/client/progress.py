"""The server's replies about a task's runs, plans and workflows. A newer server may add keys."""

from typing import Literal, TypedDict

from butfor.client.replies import SpanRef, Status
from butfor.contract.kinds import Kind

StepState = Literal["ran", "failed", "waiting", "denied", "unknown", "not_run"]


class TaskRun(TypedDict):
    trace_id: str
    span_id: str
    name: str
    service: str | None
    status: Status
    started_at: str
    duration_ms: float
    shared: bool


class TaskRuns(TypedDict):
    task_id: str | None
    runs: list[TaskRun]
    truncated: bool
    serves: list[str]


class StepCall(TypedDict):
    span: SpanRef
    kind: Kind
    state: StepState
    at: str
    duration_ms: float


class ProgressStep(TypedDict):
    name: str
    planned: bool
    description: str | None
    depends_on: list[int]
    began_before: list[int]
    state: StepState
    stated_status: str | None
    calls: list[StepCall]


class Progress(TypedDict):
    steps: list[ProgressStep]
    replaces: SpanRef | None
    replaced_by: SpanRef | None
