"""The server's replies about why a run went as it did. A newer server may add keys."""

from typing import Any, TypedDict

from butfor.client.replies import SpanRef, Status
from butfor.contract.kinds import Effect, Kind


class Statement(TypedDict):
    text: str
    evidence: SpanRef | None
    verified: bool


class Account(TypedDict):
    asked: Statement
    true_now: Statement
    allowed_by: Statement
    told: Statement
    went_wrong: Statement


class Finding(SpanRef):
    category: str
    code: str
    summary: str
    source: SpanRef | None
    missing_step: str | None
    evidence: list[Statement]
    severity: str
    party: str
    subject: str
    headline: str


class ArgumentOrigin(TypedDict):
    path: str
    value: Any
    origin: str
    description: str
    source: SpanRef | None
    excerpt: str | None


class Write(SpanRef):
    name: str
    status: Status
    basis: str
    arguments: list[ArgumentOrigin]


class Decision(TypedDict):
    id: str
    outcome: str
    approver: str | None


class Action(TypedDict):
    id: str
    name: str
    final_state: str
    decisions: list[Decision]


class EvidenceGap(TypedDict):
    message: str


class Baselines(TypedDict):
    baselines: list[str]
    baseline_kind: str
    baseline_reason: str


class Explanation(Baselines):
    account: Account
    root_cause: Finding | None
    findings: list[Finding]
    contributing_factors: list[Statement]
    remarks: list[Statement]
    writes: list[Write]
    actions: list[Action]
    evidence_gaps: list[EvidenceGap]


class Difference(TypedDict):
    field: str
    value: Any
    baseline_value: Any
    expected: bool


class StepSide(TypedDict):
    span: SpanRef
    status: Status
    duration_ms: float


class AlignedStep(TypedDict):
    name: str
    kind: Kind
    effect: Effect | None
    depth: int
    change: str
    expected: bool
    run: StepSide | None
    baseline: StepSide | None
    differences: list[Difference]
    first_divergence: bool


class Comparison(Baselines):
    nearest: str | None
    differences: list[Difference]
    steps: list[AlignedStep]
