"""Why a task went as it did. The API serves these as they are."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from butfor.contract.kinds import Effect, Kind
from butfor.server.model.causal_graph import CausalGraph
from butfor.server.model.replay import Replay, ReplayVerdict
from butfor.server.model.signals import FailedEvaluation
from butfor.server.model.span import SpanRef, Status
from butfor.server.model.task import Expectation
from butfor.server.model.trust import Voucher

Category = Literal[
    "model_error",
    "bad_input",
    "orchestration_error",
    "authorization_failure",
    "downstream_ambiguity",
    "misleading_presentation",
]
FinalState = Literal["confirmed", "absent", "duplicated", "mismatch", "pending", "unverified"]
BaselineKind = Literal["named", "known_good", "presumed_good", "none"]
OriginKind = Literal[
    "user", "instructions", "tool_result", "document", "memory", "usual", "nowhere", "unknown"
]
StageName = Literal["propose", "normalize", "authorize", "execute", "reconcile"]
EffectBasis = Literal["declared", "annotation", "name"]
Aspect = Literal["versions", "steps", "arguments", "retrieval", "decisions", "retries", "postconditions"]
Severity = Literal["critical", "high", "medium", "low"]
Party = Literal["agent_owner", "model_provider", "tool_provider", "policy_owner"]


@dataclass(slots=True)
class Statement:
    """One plain sentence, and the span that shows it."""

    text: str
    evidence: SpanRef | None = None
    verified: bool = False
    partly_verified: bool = False  # it speaks of several writes, and is verified for only some


@dataclass(slots=True)
class Finding:
    category: Category
    code: str  # the detector's name for what it saw, such as "missing_write"
    summary: str
    trace_id: str
    span_id: str
    source: SpanRef | None = None
    missing_step: str | None = None
    evidence: list[Statement] = field(default_factory=list)
    severity: Severity = "medium"
    party: Party = "agent_owner"
    subject: str = ""  # the tool or action concerned
    headline: str = ""  # holds no value of the run, so the same cause has the same one in every run
    replay_verdict: ReplayVerdict | None = None  # of the replays that changed its source
    argument: str | None = None  # the path of the argument at fault


@dataclass(slots=True)
class ArgumentOrigin:
    """`usual` is a value that good runs also pass, and `unknown` means that content was not recorded."""

    path: str  # "amount", "flights[0].date"
    value: Any
    origin: OriginKind
    description: str  # "the result of lookup_order, field total"
    source: SpanRef | None = None
    excerpt: str | None = None  # the passage around the value
    written_by: SpanRef | None = None  # the write of the memory revision that was read


@dataclass(slots=True)
class Write:
    """A call that changes something outside the agent, with the origin of each argument."""

    name: str
    trace_id: str
    span_id: str
    status: Status
    basis: EffectBasis  # why the tool counts as writing
    arguments: list[ArgumentOrigin]
    blocked_by: str | None = None  # the guardrail that kept it from being sent


@dataclass(slots=True)
class Decision:
    id: str
    outcome: str
    approver: str | None
    span: SpanRef
    at: datetime
    reason: str | None
    prerequisites: Any  # the state that it relied on
    digest: str | None  # of the arguments that it decided on
    versions: dict[str, str]  # {"policy.refunds": "7"}
    verified: bool = False  # its id, outcome, approver and digest; never its reason or prerequisites
    verified_by: Voucher | None = None
    signed_version: str | None = None  # the one of `versions` that is verified too
    claimed_outcome: str | None = None  # what the span said instead
    refusal: str | None = None  # why the token that it carried verifies nothing


@dataclass(slots=True)
class Stage:
    name: StageName
    spans: list[SpanRef]  # none where it was not recorded; a reconciler's observations are no spans


@dataclass(slots=True)
class Attempt:
    """Duration and transport are None where only the intent was recorded."""

    span: SpanRef
    at: datetime
    duration_ms: float | None
    transport: str | None  # ok, timeout, error or queued
    outcome: str  # committed, rejected or unknown, as the agent saw it
    idempotency_key: str | None
    correlation_id: str | None
    receipt: str | None
    digest: str | None
    error: str | None
    versions: dict[str, str]


@dataclass(slots=True)
class Claim:
    """What the user was told."""

    span: SpanRef
    at: datetime
    outcome: str  # succeeded, failed or pending
    text: str | None


@dataclass(slots=True)
class Observed:
    source: str
    at: datetime
    state: FinalState  # what this observation alone shows
    records: list[Any]  # the first 50; `GET /observations` has them all
    record_count: int
    truncated: bool  # the source held more than `record_count`
    error: str | None  # why the source could not be read
    decisive: bool  # it gives the final state
    verified: bool  # false for the agent's own `reconcile` span
    span: SpanRef | None


@dataclass(slots=True)
class FieldDifference:
    record: int  # an index into the decisive observation's records
    path: str
    expected: Any
    found: Any


@dataclass(slots=True)
class Action:
    id: str
    name: str
    final_state: FinalState
    decisions: list[Decision]  # the authority path, oldest first
    span: SpanRef
    recorded_as: Literal["action", "tool"]  # `tool`: calls of a stock tool that a reconciler verifies
    reason: str | None  # a sentence on why the final state is not `confirmed`
    stages: list[Stage]  # always the five, in order
    proposed: Any
    arguments: Any  # as they were sent
    withheld: list[str]
    expected: Expectation
    deadline_at: datetime | None
    attempts: list[Attempt]
    claims: list[Claim]
    observations: list[Observed]  # oldest first
    differences: list[FieldDifference]
    unchecked_fields: list[str]  # expected, but masked on one side


@dataclass(slots=True)
class EvidenceGap:
    message: str  # what could not be seen, which doubt that leaves, and how to record it
    code: str = ""  # the same for the same kind of gap, such as "no_observation"


@dataclass(slots=True)
class Account:
    """The five answers at the head of an explanation. Each says so when the record has no answer."""

    asked: Statement
    true_now: Statement
    allowed_by: Statement
    told: Statement
    went_wrong: Statement


@dataclass(slots=True)
class Explanation:
    account: Account
    root_cause: Finding | None
    findings: list[Finding]  # in causal order; empty when there is no root cause
    remarks: list[Statement]  # handled trouble and harmless differences
    writes: list[Write]
    actions: list[Action]
    baselines: list[str]
    baseline_kind: BaselineKind
    baseline_reason: str
    evidence_gaps: list[EvidenceGap]
    contributing_factors: list[Statement] = field(default_factory=list)  # controls that let the harm through
    graph: CausalGraph = field(default_factory=CausalGraph)
    failed_evaluations: list[FailedEvaluation] = field(default_factory=list)  # never a cause
    replays: list[Replay] = field(default_factory=list)  # the latest, newest first


@dataclass(slots=True)
class Difference:
    field: str  # "arguments.amount", "prompt.main", "model", "status"
    value: Any
    baseline_value: Any
    expected: bool  # good runs differ in it too, so the page hides it at first
    aspect: Aspect = "versions"


@dataclass(slots=True)
class AspectSummary:
    aspect: Aspect
    differs: bool  # in a way that good runs do not
    text: str


@dataclass(slots=True)
class StepSide:
    span: SpanRef
    status: Status
    duration_ms: float


@dataclass(slots=True)
class AlignedStep:
    name: str
    kind: Kind
    effect: Effect | None
    depth: int
    change: Literal["same", "changed", "extra", "missing"]
    expected: bool  # an extra or missing step that also comes and goes between good runs
    run: StepSide | None
    baseline: StepSide | None
    differences: list[Difference]
    first_divergence: bool = False


@dataclass(slots=True)
class Comparison:
    """The task's steps merged with those of the nearest good run. The others say what varies anyway."""

    nearest: str | None
    baselines: list[str]
    baseline_kind: BaselineKind
    baseline_reason: str
    differences: list[Difference]  # of the run as a whole, such as its release
    steps: list[AlignedStep]
    aspects: list[AspectSummary] = field(default_factory=list)  # each once, if there is a good run
