"""What sampling tells of itself. The API serves these as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.server.model.sampling import REASONS, Ground, Reason, SamplingRule
from butfor.server.model.span import SpanRef
from butfor.server.model.time import moment
from butfor.server.store.runs import RunRow


@dataclass(frozen=True, slots=True)
class KeptFor:
    reason: Reason
    text: str
    span: SpanRef | None  # that shows it


def kept_for(grounds: list[Ground]) -> list[KeptFor]:
    return [KeptFor(ground.reason, ground.text, ground.span) for ground in grounds]


@dataclass(frozen=True, slots=True)
class ReasonCount:
    reason: Reason
    text: str
    runs: int  # that have this reason, among others
    foremost: int  # that have no weightier one; these add up to all that are kept


def reason_counts(runs: Mapping[Reason, int], foremost: Mapping[Reason, int]) -> list[ReasonCount]:
    return [
        ReasonCount(reason, text, runs[reason], foremost.get(reason, 0))
        for reason, text in REASONS.items()
        if runs.get(reason)
    ]


@dataclass(frozen=True, slots=True)
class DecidedRun:
    trace_id: str
    name: str
    workflow: str
    started_at: datetime
    reasons: list[KeptFor]  # none if it would be dropped


def decided_run(run: RunRow, grounds: list[Ground]) -> DecidedRun:
    return DecidedRun(run.trace_id, run.name, run.workflow, moment(run.start_ns), kept_for(grounds))


@dataclass(frozen=True, slots=True)
class SamplingBacklog:
    in_grace: int  # runs whose grace period has yet to end
    due: int  # runs whose has, and that are not yet decided
    lag_seconds: float  # how long the oldest of those has been due
    waiting_for: str | None  # what held up the last sweep
    obstacle: str | None  # why the last sweep failed; the job tries again
    last_sweep_at: datetime | None
    next_sweep_at: datetime | None  # at the earliest


@dataclass(frozen=True, slots=True)
class SamplingState:
    enabled: bool
    rate: float
    grace_seconds: float
    good_runs: int
    rules: list[SamplingRule]
    version: int  # 0 until a policy is set
    applies_from: datetime | None  # to tasks that began to arrive after this; null for all, or while off
    backlog: SamplingBacklog
    kept_runs: int
    dropped_runs: int
    dropped_bytes: int  # before compression, and without files
    reasons: list[ReasonCount]


@dataclass(frozen=True, slots=True)
class SamplingPreview:
    runs: int  # that were examined
    kept_runs: int
    dropped_runs: int
    bytes: int  # this and the next: before compression, and without files
    dropped_bytes: int
    reasons: list[ReasonCount]
    kept_examples: list[DecidedRun]
    dropped_examples: list[DecidedRun]
    already_sampled_out: int  # runs of the same time that are gone, and in no other figure here
    is_partial: bool  # only the latest runs were examined
    notes: list[str]


@dataclass(frozen=True, slots=True)
class RunSampling:
    state: Literal["kept", "undecided", "not_sampled"]
    summary: str
    reasons: list[KeptFor]
    decided_at: datetime | None = None
    due_at: datetime | None = None  # when the grace period of an undecided run ends
