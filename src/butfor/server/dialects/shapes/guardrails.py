"""Another library's guardrail, in the contract's words. What its span does not say stays unsaid."""

from typing import Any, Literal

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailAction, GuardrailMode, GuardrailTarget, GuardrailVerdict
from butfor.contract.shapes.values import is_true, text
from butfor.server.model.span import Span

Enforced = GuardrailAction | Literal["none"]

_AROUND_A_TOOL: dict[str, GuardrailTarget] = {"Tool input": "tool_arguments", "Tool output": "tool_result"}


def describe_guardrail(
    span: Span,
    *,
    name: str = "",
    version: str = "",
    target: GuardrailTarget | None = None,
    verdict: GuardrailVerdict | None = None,
    enforced: Enforced | None = None,
    on_fail: GuardrailAction | None = None,
    mode: GuardrailMode | None = None,
) -> None:
    span.kind = "guardrail"
    said = {
        names.GUARDRAIL_NAME: name,
        names.GUARDRAIL_TARGET: target,
        names.GUARDRAIL_VERDICT: verdict,
        names.GUARDRAIL_ENFORCED: enforced or ("none" if verdict == "pass" else None),
        names.GUARDRAIL_ON_FAIL: on_fail,
        names.GUARDRAIL_MODE: mode,
    }
    span.details.update((key, value) for key, value in said.items() if value)
    if version:
        span.artifacts[f"guardrail.{name or span.name}"] = version


def describe_tripwire(span: Span, name: str, triggered: Any, has_crashed: bool) -> None:
    """A guardrail of the OpenAI Agents SDK, whoever traced it. One that trips or raises stops its step."""
    around, _, within = name.partition(" (")
    if target := _AROUND_A_TOOL.get(around):
        name = within.removesuffix(")")
        span.details[names.GUARDRAIL_SPAN_ID] = span.parent_id
    verdict: GuardrailVerdict | None = None
    if has_crashed:
        verdict = "error"
    elif text(triggered):
        verdict = "fail" if is_true(triggered) else "pass"
    describe_guardrail(
        span,
        name=name,
        target=target,
        verdict=verdict,
        enforced="block" if verdict in ("fail", "error") else None,
        on_fail="block",
        mode="enforcing",
    )
