"""Why a task went as it did. The API serves these as they are."""

from dataclasses import dataclass, field
from typing import Any, Literal

from butfor.contract.kinds import Effect, Kind
from butfor.server.model.span import SpanRef, Status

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
EffectBasis = Literal["declared", "annotation", "name"]
Severity = Literal["critical", "high", "medium", "low"]
Party = Literal["agent_owner", "model_provider", "tool_provider", "policy_owner"]


@dataclass(slots=True)
class Statement:
    """One plain sentence, and the span that shows it."""

    text: str
    evidence: SpanRef | None = None
    verified: bool = False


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


@dataclass(slots=True)
class ArgumentOrigin:
    """`usual` is a value that good runs also pass, and `unknown` means that content was not recorded."""

    path: str  # "amount", "flights[0].date"
    value: Any
    origin: OriginKind
    description: str  # "the result of lookup_order, field total"
    source: SpanRef | None = None
    excerpt: str | None = None  # the passage around the value


@dataclass(slots=True)
class Write:
    """A call that changes something outside the agent, with the origin of each argument."""

    name: str
    trace_id: str
    span_id: str
    status: Status
    basis: EffectBasis  # why the tool counts as writing
    arguments: list[ArgumentOrigin]


@dataclass(slots=True)
class Decision:
    id: str
    outcome: str
    approver: str | None


@dataclass(slots=True)
class Action:
    id: str
    name: str
    final_state: FinalState
    decisions: list[Decision]


@dataclass(slots=True)
class EvidenceGap:
    message: str  # what could not be seen, and how to record it


@dataclass(slots=True)
class Account:
    """The five answers at the head of the incident page. Each says so when the record has no answer."""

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


@dataclass(slots=True)
class Difference:
    field: str  # "arguments.amount", "prompt.main", "model", "status"
    value: Any
    baseline_value: Any
    expected: bool  # good runs differ in it too, so the page hides it at first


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
