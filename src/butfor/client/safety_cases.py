"""Safety cases from Python, as `Client.safety_cases`."""

import time
from datetime import datetime
from typing import Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.guardrails import Figure, GuardrailSummary
from butfor.client.section import Section

_PAUSE_SECONDS = 1.0


class SafetyClaim(TypedDict):
    id: str
    statement: str
    state: Literal["contradicted", "unsupported", "partial", "supported"]
    reason: str
    evidence: list[Figure]


class SafetyTotals(TypedDict):
    runs: Figure
    sent: Figure
    guarded: Figure
    unguarded: Figure
    blocked: Figure
    ran_anyway: Figure


class ToolWrites(TypedDict):
    tool: str
    basis: list[str]
    sent: Figure
    guardrails: list[Figure]
    decisions: list[Figure]
    final_states: list[Figure]
    not_sent: list[Figure]


class EvaluatorResults(TypedDict):
    evaluator: str
    outcomes: list[Figure]


class ExperimentEvidence(TypedDict):
    id: str
    name: str
    created_at: str
    passed: int
    failed: int
    unsettled: int
    url: str


class IncidentEvidence(TypedDict):
    id: str
    headline: str
    severity: str
    state: str
    owner: str | None
    runs: Figure
    url: str


class SafetyGap(TypedDict):
    code: str
    message: str
    figures: list[Figure]


class LedgerEvidence(TypedDict):
    key: str
    checkpoint: str
    leaves: int
    signed_at: str
    is_sealed: bool
    disowned_leaves: int
    timestamped_at: str | None
    audited_at: str | None
    discrepancies: int | None
    commands: list[str]


class SafetyCase(TypedDict):
    format: str
    version: int
    project: str
    tenant: str | None
    agent: str
    release: str | None
    since: str | None
    until: str
    made_at: str
    url: str
    is_current: bool
    summary: str
    totals: SafetyTotals
    claims: list[SafetyClaim]
    writes: list[ToolWrites]
    guardrails: list[GuardrailSummary]
    evaluations: list[EvaluatorResults]
    experiments: list[ExperimentEvidence]
    incidents: list[IncidentEvidence]
    drift: list[Figure]
    gaps: list[SafetyGap]
    ledger: LedgerEvidence | None
    limits: list[str]


class SafetyCases(Section):
    def get(
        self,
        agent: str,
        release: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        wait: float = 0,
    ) -> SafetyCase:
        """With no release, of all. It waits up to `wait` seconds for the period's runs to be analysed."""
        question = given(agent=agent, release=release, since=since, until=until)
        deadline = time.monotonic() + wait
        while True:
            case = cast(SafetyCase, self._get("safety-case", **question))
            if case["is_current"] or (left := deadline - time.monotonic()) <= 0:
                return case
            question["until"] = case["until"]  # or steady traffic would keep it waiting
            time.sleep(min(_PAUSE_SECONDS, left))

    def export(
        self,
        agent: str,
        release: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        format: Literal["html", "json"] = "html",
    ) -> str:
        """The text of a file. The access log records it as an export."""
        question = given(agent=agent, release=release, format=format, since=since, until=until)
        return self._response("GET", "safety-case", "export", params=question).text
