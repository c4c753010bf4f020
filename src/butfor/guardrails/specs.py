"""Specs: the JSON that describes a built-in guardrail."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any

from butfor.contract.jsontext import parse_json
from butfor.contract.kinds import GuardrailTarget
from butfor.evaluators.fields import UNSET, SpecError, SpecField, checked, nearest
from butfor.evaluators.specs import MAX_SPEC_BYTES
from butfor.evaluators.values import shown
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


def _fields_of(check: type[Check]) -> dict[str, SpecField]:
    return {
        one.name: SpecField(
            one.name,
            required=one.default is MISSING,
            default=None if one.default is MISSING or one.default is UNSET else one.default,
            **one.metadata,
        )
        for one in fields(check)
    }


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
            list(_fields_of(check).values()),
            {"type": check.type, **check.example},
        )
        for check in _CHECKS.values()
    ]


def _copied(spec: object) -> dict[str, Any]:
    if not isinstance(spec, Mapping):
        example = '{"type": "secrets", "on_error": "closed"}'
        raise SpecError(f"A guardrail's spec is an object such as {example}, and not {shown(spec)}.")
    try:
        text = json.dumps(dict(spec), allow_nan=False)
        copy: dict[str, Any] = parse_json(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise SpecError(f"A spec may hold only what JSON can: {error}.") from None
    if len(text) > MAX_SPEC_BYTES:
        raise SpecError(f"A spec may take at most {MAX_SPEC_BYTES // 1024} KiB.")
    return copy


def from_spec(spec: Mapping[str, Any], *, ask: Ask | None = None) -> Guardrail:
    """A built-in guardrail from its JSON: its type, its fields and its settings. Raises SpecError."""
    given = _copied(spec)
    type_name = given.pop("type", None)
    if not isinstance(type_name, str) or type_name not in _CHECKS:
        fault = (
            "A spec needs a “type”."
            if type_name is None
            else f"No guardrail has the type {shown(type_name)}."
        )
        raise SpecError(f"{fault} {nearest(type_name or '', _CHECKS, 'types')}", "type")
    settings: Any = {one.name: given.pop(one.name, None) for one in SETTINGS}
    known, values = _fields_of(_CHECKS[type_name]), {}
    for name, value in given.items():
        if name not in known:
            advice = nearest(name, [*known, *settings], "fields")
            raise SpecError(f"{type_name} has no field {shown(name)}. {advice}", name)
        if value is not None or name == "equals":
            values[name] = checked(known[name], value)
    if absent := next((one for one in known.values() if one.required and one.name not in values), None):
        raise SpecError(f"{type_name} needs “{absent.name}”. {absent.help}", absent.name)
    check = _CHECKS[type_name](**values)
    check.validate()
    return Guardrail(check, **settings | {"ask": ask})
