"""Guardrails under `gen_ai.`: the drafts for the conventions, and the names that libraries chose."""

from typing import Any

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailTarget, GuardrailVerdict
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import first, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.guardrails import Enforced, describe_guardrail, describe_tripwire
from butfor.server.model.content import Content
from butfor.server.model.raw import STATUS_ERROR, Attributes, RawSpan
from butfor.server.model.span import Span


def _drafted(name: str) -> tuple[str, str]:
    return f"gen_ai.guardrail.{name}", f"gen_ai.security.{name}"


_NAME, _TRIGGERED, _STATUS = "gen_ai.guardrail.name", "gen_ai.guardrail.triggered", "gen_ai.guardrail.status"
_NAMES = ("gen_ai.guardrail.component.name", "gen_ai.security.guardrail.name", "gen_ai.guardian.name")
_VERSIONS = ("gen_ai.security.guardrail.version", "gen_ai.guardian.version", "gen_ai.security.policy.version")
_VERDICT = (*_drafted("verdict.type"), "gen_ai.security.decision.type")
_REASON = (*_drafted("verdict.reason"), "gen_ai.security.decision.reason", "gen_ai.guardrail.error.message")
_INPUT, _OUTPUT = (
    (
        f"gen_ai.guardrail.{side}",
        f"gen_ai.guardrail.security.content.{side}.value",
        f"gen_ai.security.content.{side}.value",
    )
    for side in ("input", "output")
)

_VERDICTS: dict[str, GuardrailVerdict] = {
    **dict.fromkeys(("allow", "passed"), "pass"),
    **dict.fromkeys(("deny", "modify", "warn", "escalate", "failed"), "fail"),
}
_ACTIONS: dict[str, Enforced] = {
    "allow": "none",
    "audit": "none",
    "block": "block",
    "modify": "filter",
    "escalate": "escalate",
}
_TARGETS: dict[tuple[str, str], GuardrailTarget] = {
    **{("input", part): "input" for part in ("", "llm", "message")},
    **{("output", part): "output" for part in ("", "llm", "message")},
    ("input", "tool_call"): "tool_arguments",
    ("input", "action"): "tool_arguments",
    ("output", "tool_call"): "tool_result",
    ("output", "retrieval"): "retrieved",
    ("output", "memory"): "retrieved",
    ("llm_input", ""): "input",
    ("llm_output", ""): "output",
}


def _word(attributes: Attributes, *keys: str) -> str:
    return text(first(attributes, *keys)).lower()


def describe(raw: RawSpan, span: Span) -> None:
    attributes, has_failed = raw.attributes, raw.status_code == STATUS_ERROR
    if _TRIGGERED in attributes:
        # OpenLIT records a guardrail as an agent of that name, and OpenTelemetry gives it an agent's default.
        name, span.agent = text(attributes.get(_NAME)) or span.agent, ""
        describe_tripwire(span, name, attributes[_TRIGGERED], has_failed)
    elif (operation := _word(attributes, "gen_ai.operation.name")) == "guard":
        # OpenLLMetry's span around the guards also holds the guarded work, so it is not itself a check.
        verdict = "error" if has_failed else _VERDICTS.get(_word(attributes, _STATUS))
        describe_guardrail(span, name=text(attributes.get(_NAME)), verdict=verdict)
    elif operation in ("run_guardrail", "apply_guardrail"):
        _describe_draft(attributes, span, has_failed)


def _describe_draft(attributes: Attributes, span: Span, has_failed: bool) -> None:
    side, part = (_word(attributes, *_drafted(f"target.{name}")) for name in ("type", "subtype"))
    describe_guardrail(
        span,
        name=text(first(attributes, *_NAMES)),
        version=text(first(attributes, *_VERSIONS)),
        target=_TARGETS.get((side, part)),
        verdict=_VERDICTS.get(_word(attributes, *_VERDICT), "error" if has_failed else None),
        enforced=_ACTIONS.get(_word(attributes, *_drafted("action.type"))),
    )
    if part == "tool_call" and (call_id := text(first(attributes, *_drafted("target.id")))):
        span.details[names.GUARDRAIL_CALL_ID] = call_id


def read(raw: RawSpan, span: Span) -> Content:
    content = read_payloads(span.kind, first(raw.attributes, *_INPUT), first(raw.attributes, *_OUTPUT))
    reason: Any = first(raw.attributes, *_REASON)
    content.evidence = {names.GUARDRAIL_REASON: reason} if reason else {}
    return content


DIALECT = Dialect(
    "genai-guardrails",
    precedence=140,
    markers=(_NAME, _TRIGGERED, *_NAMES, *_VERDICT),
    content=(*_INPUT, *_OUTPUT, *_REASON),
    describe=describe,
    read=read,
)
