"""Guardrails: checks that block, validate, filter or escalate while an agent runs."""

from butfor.evaluators.fields import SpecError
from butfor.guardrails.constructors import (
    allowed_tools,
    argument,
    cost_budget,
    injection,
    personal_data,
    schema,
    secrets,
    step_budget,
)
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.specs import from_spec
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict

__all__ = [
    "Guardrail",
    "RunSoFar",
    "SpecError",
    "Subject",
    "Verdict",
    "allowed_tools",
    "argument",
    "cost_budget",
    "from_spec",
    "injection",
    "personal_data",
    "schema",
    "secrets",
    "step_budget",
]
