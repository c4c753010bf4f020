"""Specs: the JSON that describes a built-in guardrail."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from butfor.contract.kinds import GuardrailTarget
from butfor.evaluators.fields import SpecField
from butfor.evaluators.spec_reading import checked_values, copied, fields_of, known_type
from butfor.guardrails.base import Check
from butfor.guardrails.checks import budgets, calls, content
from butfor.guardrails.guardrail import SETTINGS, Ask, Guardrail
from butfor.guardrails.untrusted import UntrustedTarget

_CHECKS: dict[str, type[Check]] = {
    check.type: check
    for check in (
        *(content.Secrets, content.PersonalData, content.Injection, content.Schema),
        *(calls.AllowedTools, calls.Argument, budgets.StepBudget, budgets.CostBudget),
        UntrustedTarget,
    )
}


@dataclass(frozen=True, slots=True)
class GuardrailType:
    type: str
    title: str
    summary: str
    default_targets: list[GuardrailTarget]
    possible_targets: list[GuardrailTarget]
    can_filter: bool
    fields: list[SpecField]
    example: dict[str, Any]


def catalogue() -> list[GuardrailType]:
    """Every built-in guardrail with its own fields, for forms. Each also takes the `SETTINGS`."""
    return [
        GuardrailType(
            check.type,
            check.title,
            check.summary,
            list(check.default_targets),
            list(check.possible_targets),
            check.can_filter,
            list(fields_of(check).values()),
            {"type": check.type, **check.example},
        )
        for check in _CHECKS.values()
    ]


def from_spec(spec: Mapping[str, Any], *, ask: Ask | None = None) -> Guardrail:
    """A built-in guardrail from its JSON: its type, its fields and its settings. Raises SpecError."""
    given = copied(spec, '{"type": "secrets", "on_error": "closed"}')
    type_name = known_type(given.pop("type", None), _CHECKS, "guardrail")
    settings: Any = {one.name: given.pop(one.name, None) for one in SETTINGS}
    check = _CHECKS[type_name](**checked_values(type_name, given, fields_of(_CHECKS[type_name]), settings))
    check.validate()
    return Guardrail(check, **settings | {"ask": ask})
