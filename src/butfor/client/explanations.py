"""The server's replies about why a run went as it did. A newer server may add keys."""

from typing import Any, TypedDict

from butfor.client.replays import Replay
from butfor.client.replies import SpanRef, Status, Voucher
from butfor.contract.kinds import Effect, Kind


class Statement(TypedDict):
    text: str
    evidence: SpanRef | None
    verified: bool
    partly_verified: bool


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
    replay_verdict: str | None
    argument: str | None


class ArgumentOrigin(TypedDict):
    path: str
    value: Any
    origin: str
    description: str
    source: SpanRef | None
    excerpt: str | None
    written_by: SpanRef | None


class Write(SpanRef):
    name: str
    status: Status
    basis: str
    arguments: list[ArgumentOrigin]
    blocked_by: str | None


class Decision(TypedDict):
    id: str
    outcome: str
    approver: str | None
    span: SpanRef
    at: str
    reason: str | None
    prerequisites: Any
    digest: str | None
    versions: dict[str, str]
    verified: bool
    verified_by: Voucher | None
    signed_version: str | None
    claimed_outcome: str | None
    refusal: str | None


class Stage(TypedDict):
    name: str
    spans: list[SpanRef]


class Attempt(TypedDict):
    span: SpanRef
    at: str
    duration_ms: float | None
    transport: str | None
    outcome: str
    idempotency_key: str | None
    correlation_id: str | None
    receipt: str | None
    digest: str | None
    error: str | None
    versions: dict[str, str]


class Claim(TypedDict):
    span: SpanRef
    at: str
    outcome: str
    text: str | None


class Expectation(TypedDict):
    fields: Any
    count: int | None
    condition: str | None
    deadline_seconds: float | None


class Observed(TypedDict):
    source: str
    at: str
    state: str
    records: list[Any]
    record_count: int
    truncated: bool
    error: str | None
    decisive: bool
    verified: bool
    span: SpanRef | None


class FieldDifference(TypedDict):
    record: int
    path: str
    expected: Any
    found: Any


class Action(TypedDict):
    id: str
    name: str
    final_state: str
    decisions: list[Decision]
    span: SpanRef
    recorded_as: str
    reason: str | None
    stages: list[Stage]
    proposed: Any
    arguments: Any
    withheld: list[str]
    expected: Expectation
    deadline_at: str | None
    attempts: list[Attempt]
    claims: list[Claim]
    observations: list[Observed]
    differences: list[FieldDifference]
    unchecked_fields: list[str]


class EvidenceGap(TypedDict):
    message: str
    code: str


class Baselines(TypedDict):
    baselines: list[str]
    baseline_kind: str
    baseline_reason: str


class CausalNode(TypedDict):
    id: int
    role: str
    title: str
    detail: str
    span: SpanRef
    agent: str | None
    findings: list[int]
    is_source: bool
    is_factor: bool
    verified: bool
    is_as_expected: bool | None


class CausalEdge(TypedDict):
    source: int
    target: int
    relation: str
    label: str


class Agent(TypedDict):
    name: str
    span: SpanRef
    calls: int
    findings: list[int]


class Handoff(TypedDict):
    source: str
    target: str
    span: SpanRef
    count: int
    scope: str | None


class CausalGraph(TypedDict):
    nodes: list[CausalNode]
    edges: list[CausalEdge]
    omitted_writes: int
    agents: list[Agent]
    handoffs: list[Handoff]


class FailedEvaluation(TypedDict):
    evaluator: str
    version: str
    source: str
    is_opinion: bool
    judge_model: str | None
    span: SpanRef
    value: float | None
    reason: str | None


class Explanation(Baselines):
    failed_evaluations: list[FailedEvaluation]
    account: Account
    root_cause: Finding | None
    findings: list[Finding]
    contributing_factors: list[Statement]
    remarks: list[Statement]
    writes: list[Write]
    actions: list[Action]
    evidence_gaps: list[EvidenceGap]
    graph: CausalGraph
    replays: list[Replay]


class Difference(TypedDict):
    field: str
    value: Any
    baseline_value: Any
    expected: bool
    aspect: str


class AspectSummary(TypedDict):
    aspect: str
    differs: bool
    text: str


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
    aspects: list[AspectSummary]
