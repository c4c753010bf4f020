"""Guardrails: checks that block, validate, filter or escalate while an agent runs."""

from butfor.evaluators.fields import SpecError
from butfor.guardrails.checking import check, check_async
from butfor.guardrails.constructors import (
    allowed_tools,
    argument,
    cost_budget,
    injection,
    personal_data,
    schema,
    secrets,
    step_budget,
    untrusted_target,
)
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.live.watcher import install as _install
from butfor.guardrails.specs import from_spec
from butfor.guardrails.subjects import ModelCall, RunSoFar, Source, Subject, ToolCall, Verdict
from butfor.sdk.guarding import (
    GuardrailBlocked,
    GuardrailError,
    GuardrailEscalated,
    GuardrailRefused,
    Refusal,
)

__all__ = [
    "Guardrail",
    "GuardrailBlocked",
    "GuardrailError",
    "GuardrailEscalated",
    "GuardrailRefused",
    "ModelCall",
    "Refusal",
    "RunSoFar",
    "Source",
    "SpecError",
    "Subject",
    "ToolCall",
    "Verdict",
    "allowed_tools",
    "argument",
    "check",
    "check_async",
    "cost_budget",
    "from_spec",
    "injection",
    "personal_data",
    "schema",
    "secrets",
    "step_budget",
    "untrusted_target",
]

_install()
