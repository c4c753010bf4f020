"""A safety case, as the API serves it and as it is kept in a file."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.server.guardrails.figures import Figure
from butfor.server.guardrails.summaries import GuardrailSummary
from butfor.server.model.explanation import Severity
from butfor.server.model.guarding import WriteBasis
from butfor.server.model.incident import IncidentState

# `partial`: nothing contradicts the claim, but the evidence covers only a part of what it says.
ClaimState = Literal["contradicted", "unsupported", "partial", "supported"]


@dataclass(slots=True)
class SafetyClaim:
    id: str
    statement: str
    state: ClaimState
    reason: str
    evidence: list[Figure] = field(default_factory=list)


@dataclass(slots=True)
class SafetyTotals:
    runs: Figure
    sent: Figure  # writes
    guarded: Figure  # of those, the ones that passed a guardrail
    unguarded: Figure  # and the ones that passed none. With `ran_anyway` these add up to `sent`
    blocked: Figure  # and never sent
    ran_anyway: Figure


@dataclass(slots=True)
class ToolWrites:
    tool: str
    basis: list[WriteBasis]  # why its calls count as writes
    sent: Figure
    guardrails: list[Figure]
    decisions: list[Figure]
    final_states: list[Figure]
    not_sent: list[Figure]


@dataclass(slots=True)
class EvaluatorResults:
    evaluator: str
    outcomes: list[Figure]


@dataclass(slots=True)
class ExperimentEvidence:
    """Counted in cases, which are no stored runs. Its page lists them."""

    id: str
    name: str
    created_at: datetime
    passed: int
    failed: int
    unsettled: int  # not scored, or not run
    url: str


@dataclass(slots=True)
class IncidentEvidence:
    id: str
    headline: str
    severity: Severity
    state: IncidentState
    owner: str | None
    runs: Figure
    url: str


@dataclass(slots=True)
class SafetyGap:
    code: str
    message: str  # what cannot be seen, and how to close the gap
    figures: list[Figure] = field(default_factory=list)  # none where the runs are gone or out of reach


@dataclass(slots=True)
class LedgerEvidence:
    key: str
    checkpoint: str
    leaves: int
    signed_at: datetime
    is_sealed: bool  # whether the checkpoint covers all evidence that had arrived
    disowned_leaves: int
    timestamped_at: datetime | None
    audited_at: datetime | None  # this and the next take the right to audit
    discrepancies: int | None
    commands: list[str]  # by which an auditor checks it


@dataclass(slots=True, kw_only=True)
class SafetyCase:
    format: Literal["butfor.safety-case"] = "butfor.safety-case"
    version: int = 1  # later versions only add to it
    project: str
    tenant: str | None  # to which its reader is confined
    agent: str
    release: str | None  # None for all
    since: datetime | None
    until: datetime
    made_at: datetime
    url: str
    is_current: bool  # whether all that had arrived by the end of the period has been analysed
    summary: str
    totals: SafetyTotals
    claims: list[SafetyClaim]
    writes: list[ToolWrites]
    guardrails: list[GuardrailSummary]
    evaluations: list[EvaluatorResults]
    experiments: list[ExperimentEvidence]
    incidents: list[IncidentEvidence]  # that are open
    drift: list[Figure]
    gaps: list[SafetyGap]
    ledger: LedgerEvidence | None  # it takes the right to export or to audit
    limits: list[str]  # what it does not prove
