"""Stored spans as a reader sees them who lacks the right to content or to evidence."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from butfor.contract import attributes as names
from butfor.contract.attestations import claimed_name
from butfor.server.model.capture import TAKEN
from butfor.server.model.labels import error_type, is_label, labels_among
from butfor.server.model.raw import Event, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store.rows import decode_span

EVIDENCE_PREFIXES = (
    *("butfor.action.", "butfor.decision.", "butfor.execution.", "butfor.observation.", "butfor.claim"),
    *("butfor.memory.", "butfor.guardrail.", "butfor.evaluation.", "gen_ai.evaluation."),
    "butfor.attestation.",
)
_SHOWN_OF_AN_EVENT = ("exception.type",)
# Ids and names, which are shown in any spelling. A sender may put anything under another `butfor.` name.
_NAMING_DETAILS = frozenset(
    (
        *(names.WORKFLOW, names.AGENT_ROLE, names.DELEGATION_BY, names.HANDOFF_TARGET, names.TOOL_PROVIDER),
        *(names.ACTION_ID, names.ACTION_NAME, names.DECISION_ID, names.DECISION_APPROVER),
        *(names.EXECUTION_CORRELATION_ID, names.EXECUTION_IDEMPOTENCY_KEY, names.EXECUTION_RECEIPT),
        *(names.GUARDRAIL_NAME, names.GUARDRAIL_SUBJECT, names.GUARDRAIL_ACTION_ID, names.GUARDRAIL_CALL_ID),
        *(names.MEMORY_KEY, names.MEMORY_REVISION, names.MEMORY_PREVIOUS_REVISION),
        *(names.CONTENT_PURPOSE, TAKEN, *map(claimed_name, (names.PRINCIPAL, names.DECISION_APPROVER))),
        *("gen_ai.data_source.id", "gen_ai.evaluation.name", "gen_ai.response.finish_reasons"),
    )
)


def _no_evidence(named: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in named.items() if not name.startswith(EVIDENCE_PREFIXES)}


def span_for(scope: Scope, mapped: str) -> Span:
    """Readers decode the column `mapped` through this alone."""
    span = decode_span(mapped)
    if not scope.may("content"):
        span.error = span.error and error_type(span.error)
        span.details = {k: v for k, v in span.details.items() if k in _NAMING_DETAILS or is_label(v)}
    if span.details and not scope.may("evidence"):
        span.details = _no_evidence(span.details)
    return span


def _bare(event: Event) -> Event:
    shown = {name: event.attributes[name] for name in _SHOWN_OF_AN_EVENT if name in event.attributes}
    return Event(event.name if is_label(event.name) else "", event.time_ns, labels_among(shown))


def _without_content(raw: RawSpan, content_names: Collection[str]) -> RawSpan:
    return replace(
        raw,
        attributes=labels_among({k: v for k, v in raw.attributes.items() if k not in content_names}),
        origin=replace(raw.origin, resource=labels_among(raw.origin.resource), scope_attributes={}),
        status_message="",
        events=list(map(_bare, raw.events)),
        links=[replace(link, attributes={}) for link in raw.links],
        trace_state="",
    )


def raw_span_for(scope: Scope, raw: RawSpan, content_names: Collection[str], is_evidence: bool) -> RawSpan:
    if not scope.may("evidence"):
        events = [event for event in raw.events if not event.name.startswith(EVIDENCE_PREFIXES)]
        raw = replace(raw, attributes=_no_evidence(raw.attributes), events=events)
        if is_evidence:
            raw = replace(raw, attributes={}, events=[], status_message="")
    return raw if scope.may("content") else _without_content(raw, content_names)
