"""Why a task must be kept, as far as its own record shows. What a span leaves unsaid is never a pass."""

import hashlib
from collections.abc import Collection, Iterable, Iterator

from butfor.contract import attributes as names
from butfor.language.verbs import hands_to_a_person
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.guarding.activations import facts_of
from butfor.server.model.sampling import REASONS, Ground, Reason
from butfor.server.model.span import Span
from butfor.server.store.sampling_facts import Bulk, Outcome, Pace

SLOW_MEDIANS = 10

_PASSING_LABELS = ("pass", "passed", "correct")
_DECISIONS: dict[str, Reason] = {"deny": "denial", "escalate": "escalation"}
_FINISH_REASON = "gen_ai.response.finish_reasons"
# How a model's provider says that a filter of its own stopped the reply.
_FILTERED = (
    *("content_filter", "content_filtered", "guardrail_intervened", "refusal"),
    *("safety", "image_safety", "prohibited_content", "blocklist", "spii", "recitation"),
)
_RANK = {reason: rank for rank, reason in enumerate(REASONS)}


def in_order(grounds: Iterable[Ground]) -> list[Ground]:
    """The first of each reason, the weightiest first."""
    first: dict[Reason, Ground] = {}
    for ground in grounds:
        first.setdefault(ground.reason, ground)
    return sorted(first.values(), key=lambda ground: _RANK[ground.reason])


def is_in_sample(task_key: str, rate: float) -> bool:
    """What a lower rate keeps, a higher one keeps too."""
    return int.from_bytes(hashlib.sha256(task_key.encode()).digest()[:8]) < rate * 2**64


def _of_action(span: Span) -> Iterator[Ground]:
    name = span.details.get(names.ACTION_NAME) or span.tool
    yield Ground("action" if span.effect == "read" else "write", name, span.ref)
    if span.details.get(names.EXECUTION_OUTCOME) == "unknown":
        yield Ground("ambiguous", name, span.ref)


def _of_tool(span: Span, effects: ToolEffects) -> Iterator[Ground]:
    name = span.tool or span.name
    if hands_to_a_person(name):
        yield Ground("escalation", name, span.ref)
    if effects.of(name, span.effect)[0] == "write":
        yield Ground("write", name, span.ref)
    elif effects.is_unknown(name, span.effect):
        yield Ground("unknown_effect", name, span.ref)


def _of_guardrail(span: Span) -> Iterator[Ground]:
    facts = facts_of(span)
    if facts.verdict != "pass" or facts.enforced != "none":
        yield Ground("guardrail", facts.name, span.ref)
    if facts.enforced == "escalate":
        yield Ground("escalation", facts.name, span.ref)


def _of_span(span: Span, effects: ToolEffects) -> Iterator[Ground]:
    details = span.details
    finish = details.get(_FINISH_REASON, "").lower().replace("-", "_").rpartition(".")[2]
    if span.status == "error" or finish == "error":
        yield Ground("error", span=span.ref)
    if finish in _FILTERED:
        yield Ground("guardrail", "that of the model's provider", span.ref)
    if span.status == "paused":
        yield Ground("unfinished", "a step waited for an answer", span.ref)
    if reason := _DECISIONS.get(details.get(names.DECISION_OUTCOME, "").lower()):
        yield Ground(reason, details.get(names.ACTION_NAME, ""), span.ref)
    if names.GUARDRAIL_ACTION_ID in details:
        yield Ground("action", span=span.ref)
    if span.kind == "action" or names.ACTION_ID in details:
        yield from _of_action(span)
    elif span.kind == "tool":
        yield from _of_tool(span, effects)
    elif span.effect == "write":
        yield Ground("write", span=span.ref)
    # A run may read a memory long after any grace period, and an outdated revision above all.
    if (span.kind == "memory" or names.MEMORY_OPERATION in details) and (
        details.get(names.MEMORY_OPERATION) != "read"
    ):
        yield Ground("memory_write", span=span.ref)
    if span.kind == "guardrail":
        yield from _of_guardrail(span)
    label = details.get("gen_ai.evaluation.score.label", "").lower()
    if (span.kind == "evaluation" or label) and label not in _PASSING_LABELS:
        yield Ground("failed_evaluation", details.get("gen_ai.evaluation.name", ""), span.ref)


def of_spans(
    spans: Collection[Span], effects: ToolEffects, entries: Collection[str] = ()
) -> Iterator[Ground]:
    """Of one trace. An entry's parent is its caller's, such as a gateway that reports elsewhere."""
    known = {span.span_id for span in spans}
    for span in spans:
        yield from _of_span(span, effects)
        if span.parent_id and span.parent_id not in known and span.span_id not in entries:
            yield Ground("unfinished", "the parent of a span is missing", span.ref)
    if all(span.parent_id in known for span in spans):
        yield Ground("unfinished", "it has no root span")


def of_outcome(outcome: Outcome | None) -> Iterator[Ground]:
    if outcome is None or not outcome.is_examined:
        yield Ground("unexplained")
    if outcome is None:
        return
    if outcome.has_finding:
        yield Ground("finding", outcome.headline.rstrip("."))
    if doubtful := [state for state in outcome.final_states if state != "confirmed"]:
        yield Ground("ambiguous", doubtful[0])
    elif outcome.final_states:
        yield Ground("action")
    yield from (Ground("write", tool) for tool in outcome.writes)
    yield from (Ground("unknown_effect", tool) for tool in outcome.unknown_tools)
    yield from (Ground(reason, tool) for reason, tool in outcome.tool_signs.items())


def of_bulk(bulk: Bulk) -> Iterator[Ground]:
    if bulk.has_logged_error:
        yield Ground("error", "a log record says so")
    if bulk.has_evaluation_event:
        yield Ground("failed_evaluation", "its result is in an event, which is not read")


def of_duration(duration_ms: float, pace: Pace | None) -> Iterator[Ground]:
    """The second bound holds where more than one run in a hundred is far too slow."""
    if pace and duration_ms > min(pace.p99_ms, SLOW_MEDIANS * pace.median_ms or pace.p99_ms):
        yield Ground("slow", f"{duration_ms:,.0f} ms, against a median of {pace.median_ms:,.0f} ms")
