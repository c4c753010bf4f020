"""The result of a but-for replay. The API serves these as they are."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.replay.change import ChangeKind
from butfor.server.model.span import SpanRef

ReplayVerdict = Literal["tested", "refuted", "inconclusive"]
ArmName = Literal["recorded", "changed"]
TrialOutcome = Literal["pass", "fail", "unscored"]


@dataclass(slots=True)
class ReplayTrial:
    arm: ArmName
    outcome: TrialOutcome
    reason: str = ""
    answer: str = ""
    writes: list[str] = field(default_factory=list)  # each with its arguments; none was performed
    notes: list[str] = field(default_factory=list)
    live_calls: int = 0
    recorded_calls: int = 0


@dataclass(slots=True)
class ReplayArm:
    """`low` and `high` are the 95% interval for the share of scored trials that fail."""

    label: str  # "with revision 7"
    failed: int
    scored: int
    unscored: int
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True)
class ReplayedFinding(SpanRef):
    code: str


@dataclass(slots=True)
class Replay:
    """The verdict is on the suspect. It is on a finding too only where `finding` names one."""

    id: str
    trace_id: str
    verdict: ReplayVerdict
    summary: str  # "fails 10 of 10 with revision 7, 0 of 10 without"
    reason: str
    kind: ChangeKind
    suspect: str  # "revision 7 of memory u-17/notes"
    finding: ReplayedFinding | None
    aside: str | None  # why it is no test of the root cause, if there is one
    recorded: ReplayArm
    changed: ReplayArm
    criteria: list[str]
    notes: list[str]  # the sorts of departure from the record, such as "assumed_decision"
    entry: str
    release: str
    models: list[str]  # those that answered live
    ran_by: str
    at: datetime
    trials: list[ReplayTrial] | None = None  # only when one replay is asked for
