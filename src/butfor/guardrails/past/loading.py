"""Guardrails from what a user typed. Never pass this a text from a server: a module runs when imported."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from butfor.evaluators.fields import SpecError, SpecField
from butfor.evaluators.loading import imported, specs_in_file, specs_in_text
from butfor.evaluators.specs import MAX_SPECS
from butfor.evaluators.values import shown
from butfor.guardrails.guardrail import SETTINGS, Guardrail
from butfor.guardrails.specs import catalogue, from_spec


def load(reference: str, assignments: Sequence[str]) -> list[Guardrail]:
    """A type, specs in JSON or in a file, or `module:name`. Each assignment is FIELD=VALUE."""

    def read(found: list[Any]) -> list[Guardrail]:
        if not 0 < len(found) <= MAX_SPECS:
            raise SpecError(f"A trial takes from 1 to {MAX_SPECS} guardrails.")
        return [_guardrail(one, assignments) for one in found]

    module, _, name = reference.rpartition(":")
    if reference.lstrip().startswith(("{", "[")):
        return read(specs_in_text(reference))
    if reference.replace("-", "_").isidentifier() and not Path(reference).is_file():
        return read([{"type": reference.replace("-", "_").lower()}])
    if Path(reference).exists() or not module or not name.replace(".", "_").isidentifier():
        return specs_in_file(reference, read)
    named = imported(reference)
    return read(list(named) if isinstance(named, list | tuple) else [named])


def _guardrail(given: Any, assignments: Sequence[str]) -> Guardrail:
    """What it does when it cannot tell makes no difference to a trial, so it need not be said."""
    if isinstance(given, Guardrail) and given.spec is None:
        if assignments:
            raise SpecError(f"{given.name} is made in Python, so its settings are changed there.")
        return given
    if callable(given):
        settings: Any = {"on_error": "closed"} | _assigned(assignments, [])
        return Guardrail(given, **settings)
    spec: Any = given.spec if isinstance(given, Guardrail) else given
    if not isinstance(spec, Mapping):
        return from_spec(spec)
    fields = next((one.fields for one in catalogue() if one.type == spec.get("type")), [])
    return from_spec({"on_error": "closed", **spec, **_assigned(assignments, fields)})


def _assigned(assignments: Sequence[str], fields: Sequence[SpecField]) -> dict[str, Any]:
    kinds = {one.name: one.kind for one in (*SETTINGS, *fields)}
    values: dict[str, Any] = {}
    for assignment in assignments:
        name, has_value, written = (part.strip() for part in assignment.partition("="))
        name = name.replace("-", "_")
        if not has_value:
            raise SpecError(f"{shown(assignment)} is not of the form FIELD=VALUE.")
        if kinds.get(name) == "texts":
            values[name] = [*values.get(name, ()), *filter(None, map(str.strip, written.split(",")))]
        elif kinds.get(name) in ("number", "integer", "boolean", "json"):
            values[name] = _json_or_text(written.lower() if kinds[name] == "boolean" else written)
        else:
            values[name] = written
    return values


def _json_or_text(written: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        return written
