"""An action as an explanation shows it: stages, authority, attempts, claims and observations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from butfor.contract import attributes
from butfor.contract.integers import MAX_INT64
from butfor.server.analysis.graph.actions import (
    Postcondition,
    StagedAction,
    ToolAction,
    is_intent,
    key_of,
    observations_of,
    outcome_of,
    transport_of,
)
from butfor.server.analysis.graph.authority import claimed_outcome, refusal_of
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.explanation import Action, Attempt, Claim, Decision, Observed, Stage, StageName
from butfor.server.model.task import Observation
from butfor.server.model.time import milliseconds_between, moment

MAX_SHOWN_RECORDS = 50

_TOOL_ANSWERS = {"done": ("ok", "committed"), "failed": ("error", "rejected")}


def _text(value: Any) -> str | None:
    return None if value in (None, "") else str(value)


def _versions(step: Step) -> dict[str, str]:
    return dict(step.span.artifacts)


def _decision(step: Step) -> Decision:
    trust, refusal = step.span.vouched, refusal_of(step)
    return Decision(
        id=step.detail(attributes.DECISION_ID),
        outcome=step.detail(attributes.DECISION_OUTCOME),
        approver=step.detail(attributes.DECISION_APPROVER) or None,
        span=step.ref,
        at=moment(step.span.end_ns),
        reason=_text(step.content.evidence.get(attributes.DECISION_REASON)),
        prerequisites=step.content.evidence.get(attributes.DECISION_PREREQUISITES),
        digest=step.detail(attributes.ACTION_DIGEST) or None,
        versions=_versions(step),
        verified=trust.decision is not None,
        verified_by=trust.decision,
        signed_version=trust.policy or None,
        claimed_outcome=claimed_outcome(step) or None,
        refusal=refusal.reason if refusal else None,
    )


def _attempt(step: Step, call: Call | None) -> Attempt:
    span = step.span
    transport, outcome = transport_of(step), outcome_of(step)
    if call:
        transport, outcome = _TOOL_ANSWERS.get(call.outcome, ("timeout", "unknown"))
    return Attempt(
        span=step.ref,
        at=moment(span.start_ns),
        duration_ms=None if is_intent(step) else milliseconds_between(span.start_ns, span.end_ns),
        transport=None if is_intent(step) else transport,
        outcome=outcome,
        idempotency_key=key_of(step) or None,
        correlation_id=step.detail(attributes.EXECUTION_CORRELATION_ID) or None,
        receipt=step.detail(attributes.EXECUTION_RECEIPT) or None,
        digest=step.detail(attributes.ACTION_DIGEST) or None,
        error=(call.error if call else span.error) or None,
        versions=_versions(step),
    )


def _claim(step: Step) -> Claim:
    return Claim(
        step.ref, moment(step.span.end_ns), step.detail(attributes.CLAIM), _text(step.content.output)
    )


def _observed(observation: Observation, postcondition: Postcondition, decisive: bool) -> Observed:
    return Observed(
        source=observation.source,
        at=moment(observation.observed_ns),
        state=postcondition.judge(observation).state,
        records=observation.records[:MAX_SHOWN_RECORDS],
        record_count=len(observation.records),
        truncated=observation.truncated,
        error=observation.error or None,
        decisive=decisive,
        verified=True,
        span=None,
    )


def _self_reported(step: Step, postcondition: Postcondition) -> Observed:
    records = step.content.evidence.get(attributes.OBSERVATION_RECORDS)
    source = step.detail(attributes.OBSERVATION_SOURCE) or "the agent"
    observation = Observation("", source, records if isinstance(records, list) else [], step.span.end_ns)
    if not isinstance(records, list):
        observation.error = "The span holds no list of records."
    return replace(_observed(observation, postcondition, False), verified=False, span=step.ref)


def _stages(action: StagedAction) -> list[Stage]:
    names: tuple[StageName, ...] = ("propose", "normalize", "authorize", "execute", "reconcile")
    steps = {name: action.attempts if name == "execute" else action.stage(name) for name in names}
    return [Stage(name, [step.ref for step in found]) for name, found in steps.items()]


def _why_unsent(action: StagedAction) -> str:
    denials = (step for step in action.decisions if step.detail(attributes.DECISION_OUTCOME) == "deny")
    guardrail = next(filter(None, (step.detail(attributes.GUARDRAIL_NAME) for step in denials)), None)
    return (
        f"The guardrail {guardrail} blocked it, and it was not sent."
        if guardrail
        else "No attempt was recorded."
    )


def describe_action(
    action: StagedAction, observations: Sequence[Observation], tool_calls: Sequence[Call] = ()
) -> Action:
    in_order = observations_of(action, observations)
    postcondition = Postcondition.as_observed(action, in_order)
    judgement, decisive = postcondition.settle(in_order)
    observed = [_observed(one, postcondition, one is decisive) for one in in_order]
    observed += [_self_reported(step, postcondition) for step in action.stage("reconcile")]
    calls = {call.step: call for call in tool_calls}
    was_never_sent = not action.attempts and not in_order
    return Action(
        id=action.id,
        name=action.name,
        final_state=judgement.state,
        decisions=list(map(_decision, action.decisions)),
        span=action.steps[0].ref,
        recorded_as="tool" if isinstance(action, ToolAction) else "action",
        reason=_why_unsent(action) if was_never_sent else judgement.reason or None,
        stages=_stages(action),
        proposed=tool_calls[-1].proposed if tool_calls else action.arguments("propose"),
        arguments=tool_calls[-1].arguments if tool_calls else action.sent_arguments,
        withheld=action.withheld,
        expected=postcondition.expectation,
        deadline_at=moment(min(postcondition.deadline_ns, MAX_INT64)) if action.attempts else None,
        attempts=[_attempt(step, calls.get(step)) for step in action.attempts],
        claims=list(map(_claim, action.claims)),
        observations=sorted(observed, key=lambda one: one.at),
        differences=judgement.differences,
        unchecked_fields=judgement.unchecked,
    )
