"""The spans of an action, as one step."""

from typing import Any

from butfor.contract import attributes as names
from butfor.contract.shapes.values import as_list
from butfor.evaluators.building.seen import SeenSpan, has_holes
from butfor.evaluators.trajectory import CallOutcome, TrajectoryStep


def _stage(seen: SeenSpan) -> str | None:
    return seen.fact(names.ACTION_STAGE)


def _arguments(spans: list[SeenSpan], *stages: str | None) -> Any:
    """From the latest span of the first of the stages that has them."""
    of_stages = (seen for stage in stages for seen in reversed(spans) if _stage(seen) == stage)
    found = (seen.content.evidence.get(names.ACTION_ARGUMENTS) for seen in of_stages)
    return next((arguments for arguments in found if arguments is not None), None)


def _decision(seen: SeenSpan) -> dict[str, Any]:
    return {
        "id": seen.fact(names.DECISION_ID),
        "outcome": seen.fact(names.DECISION_OUTCOME),
        "approver": seen.fact(names.DECISION_APPROVER),
        "reason": seen.content.evidence.get(names.DECISION_REASON),
        "prerequisites": seen.content.evidence.get(names.DECISION_PREREQUISITES),
        "digest": seen.fact(names.ACTION_DIGEST),
        "verified": seen.is_verified,
        "span_id": seen.step.span_id,
    } | ({"guardrail": name} if (name := seen.fact(names.GUARDRAIL_NAME)) else {})


def _attempts(spans: list[SeenSpan]) -> list[SeenSpan]:
    """An intent that nothing followed is one, and so is an action recorded as one span with no stages."""
    if not any(map(_stage, spans)):
        return [seen for seen in spans if seen.step.kind == "action"][:1]
    sent = [seen for seen in spans if _stage(seen) in ("intent", "execute")]
    answered = {seen.fact(names.EXECUTION_ATTEMPT_ID) for seen in sent if _stage(seen) == "execute"}

    def was_followed(intent: SeenSpan, following: SeenSpan | None) -> bool:
        if attempt_id := intent.fact(names.EXECUTION_ATTEMPT_ID):
            return attempt_id in answered
        return following is not None and _stage(following) == "execute"

    pairs = zip(sent, [*sent[1:], None], strict=False)
    return [
        seen for seen, following in pairs if _stage(seen) == "execute" or not was_followed(seen, following)
    ]


def _attempt(seen: SeenSpan) -> dict[str, Any]:
    transport = seen.fact(names.EXECUTION_TRANSPORT)
    plainly_ok = _stage(seen) != "intent" and not seen.step.error and transport in (None, "ok")
    return {
        "span_id": seen.step.span_id,
        "transport": transport,
        "outcome": seen.fact(names.EXECUTION_OUTCOME) or ("committed" if plainly_ok else "unknown"),
        "idempotency_key": seen.fact(names.EXECUTION_IDEMPOTENCY_KEY),
        "digest": seen.fact(names.ACTION_DIGEST),
        "receipt": seen.fact(names.EXECUTION_RECEIPT),
        "error": seen.step.error,
    }


def _outcome(attempts: list[dict[str, Any]]) -> CallOutcome:
    outcomes = {attempt["outcome"] for attempt in attempts}
    if not outcomes:
        return "held"
    return "done" if "committed" in outcomes else "unknown" if "unknown" in outcomes else "failed"


def _withholds_arguments(spans: list[SeenSpan]) -> bool:
    withheld = {str(name) for seen in spans for name in as_list(seen.facts.get(names.ACTION_WITHHELD))}
    is_taken = any("input" in seen.lost for seen in spans if names.ACTION_ARGUMENTS in seen.content.evidence)
    return is_taken or not withheld.issubset(names.LOOKUP_VALUES.values())


def _last(spans: list[SeenSpan], name: str) -> str | None:
    return next(filter(None, (seen.fact(name) for seen in reversed(spans))), None)


def action_step(spans: list[SeenSpan]) -> TrajectoryStep:
    """`spans` are in order, and the first stands for the step."""
    head, attempts = spans[0], _attempts(spans)
    decisions = [_decision(seen) for seen in spans if _stage(seen) == "authorize"]
    sent = _arguments(spans, "execute", "intent", "normalize", None, "propose")
    step = TrajectoryStep(
        "action",
        _last(spans, names.ACTION_NAME) or head.step.name,
        head.step.trace_id,
        head.step.span_id,
        head.step.parent_id,
        input=head.content.input if sent is None else sent,
        output=attempts[-1].content.output if attempts else None,
        error=(attempts[-1] if attempts else head).step.error,
        writes=_last(spans, names.ACTION_EFFECT) != "read",
        versions={key: value for seen in spans for key, value in seen.step.versions.items()},
        decision=decisions[-1] if decisions else None,
        final_state=head.step.final_state,
        duration_ms=working_ms(spans),
        exact=attempts[-1].step.exact if attempts else None,
        proposed=_arguments(spans, "propose"),
        earlier_decisions=decisions[:-1],
        attempts=list(map(_attempt, attempts)),
        claim=_last(spans, names.CLAIM),
        other_spans=[span_id for seen in spans for span_id in seen.step.span_ids][1:],
    )
    step.version, step.outcome = step.versions.get(f"adapter.{step.name}"), _outcome(step.attempts)
    if step.input is None or has_holes(step.input) or _withholds_arguments(spans):
        step.unrecorded.append("input")
    if attempts and not step.error and _lacks_result(attempts[-1]):
        step.unrecorded.append("output")
    return step


def _lacks_result(attempt: SeenSpan) -> bool:
    result = attempt.content.output
    # The SDK states a purpose only beside content, and the purpose outlasts it.
    may_be_none = attempt.is_sdk and _stage(attempt) == "execute" and not attempt.fact(names.CONTENT_PURPOSE)
    return "output" in attempt.lost or has_holes(result) or (result is None and not may_be_none)


def working_ms(spans: list[SeenSpan]) -> float:
    """The time during which any of the spans ran."""
    total = reached = 0
    for start_ns, end_ns in sorted((seen.start_ns, seen.end_ns) for seen in spans):
        total += max(end_ns - max(start_ns, reached), 0)
        reached = max(reached, end_ns)
    return total / 1e6
