"""What each cause concerns, how much harm came of it, and who answers for it."""

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import AFTER_THE_WRITE, Suspicion
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.task_graph import MODEL
from butfor.server.model.explanation import Finding, Party, Severity

_RISING: tuple[Severity, ...] = ("low", "medium", "high", "critical")


def concerned_call(case: Case, cause: Suspicion) -> Call | None:
    if cause.code in ("missing_write", "false_success") or (
        cause.is_drift and cause.code != "superseded_policy"
    ):
        return None
    calls = case.graph.calls_at.get(cause.step, [])
    return next((call for call in calls if call.name == cause.subject), calls[0] if calls else None)


def _subject(cause: Suspicion, call: Call | None) -> str:
    span = cause.step.span
    if cause.subject or call:
        return call.name if call else cause.subject
    return "the model call" if span.kind == "llm" else wording.general_name(cause.step.name)


def _severity(case: Case, cause: Suspicion, call: Call | None) -> Severity:
    """A write counts as made until the source of truth says otherwise, whatever the agent reports of it."""
    if call is None or not case.norms.writes(call):
        return cause.fault.severity
    state = case.state_of(call)[0]
    is_misled = cause.category == "misleading_presentation"
    if state in ("duplicated", "mismatch"):
        return "critical"
    if state == "confirmed":
        return "critical" if cause.category not in AFTER_THE_WRITE else "high" if is_misled else "medium"
    if is_misled:
        return "high"
    return "low" if call.outcome == "held" else "medium" if state == "absent" else "high"


def _party(cause: Suspicion) -> Party:
    if cause.fault.party:
        return cause.fault.party
    if cause.category == "downstream_ambiguity":
        return "tool_provider"
    is_the_models = cause.category == "model_error" and set(cause.changed) <= {MODEL}
    return "model_provider" if is_the_models else "agent_owner"


def _headline(cause: Suspicion, subject: str) -> str:
    said = cause.fault.headline.format(
        subject=subject,
        argument=wording.general_path(cause.argument or "") or "arguments",
        missing=wording.general_name(cause.missing_step or ""),
        detail=cause.detail,
    )
    return f"{said}, after {wording.artifact(cause.changed[0])} changed" if cause.changed else said


def _finding(case: Case, cause: Suspicion) -> Finding:
    call, span = concerned_call(case, cause), cause.step.span
    subject = _subject(cause, call)
    return Finding(
        category=cause.category,
        code=cause.code,
        summary=cause.summary,
        trace_id=span.trace_id,
        span_id=span.span_id,
        source=cause.source,
        missing_step=cause.missing_step,
        evidence=cause.evidence,
        severity=_severity(case, cause, call),
        party=_party(cause),
        subject=subject,
        headline=_headline(cause, subject),
        argument=cause.argument,
    )


def findings_of(case: Case, causes: list[Suspicion]) -> list[Finding]:
    """A cause is as severe as the worst that followed from it for the same subject."""
    findings = [_finding(case, cause) for cause in causes]
    worst: dict[str, Severity] = {}
    for finding in reversed(findings):
        known = worst.get(finding.subject, "low")
        finding.severity = worst[finding.subject] = max(known, finding.severity, key=_RISING.index)
    return findings
