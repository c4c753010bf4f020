"""From a spec's JSON to the fields of its check, for evaluators and guardrails alike."""

import json
from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields
from typing import Any

from butfor.contract.jsontext import MAX_DEPTH, nests_too_deep, whole_characters
from butfor.evaluators.fields import UNSET, SpecError, SpecField, checked, nearest
from butfor.evaluators.values import shown

MAX_SPEC_BYTES = 256 * 1024


def fields_of(check: type) -> dict[str, SpecField]:
    return {
        one.name: SpecField(
            one.name,
            required=one.default is MISSING,
            default=None if one.default is MISSING or one.default is UNSET else one.default,
            **one.metadata,
        )
        for one in fields(check)
    }


def copied(spec: object, example: str) -> dict[str, Any]:
    if not isinstance(spec, Mapping):
        raise SpecError(f"A spec is an object such as {example}, and not {shown(spec)}.")
    try:
        text = json.dumps(dict(spec), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise SpecError(f"A spec may hold only what JSON can: {error}.") from None
    if len(text.encode(errors="replace")) > MAX_SPEC_BYTES:
        raise SpecError(f"A spec may take at most {MAX_SPEC_BYTES // 1024} KiB.")
    copy: dict[str, Any] = json.loads(whole_characters(text))
    if nests_too_deep(copy):
        raise SpecError(f"A spec may nest at most {MAX_DEPTH} levels deep.")
    return copy


def known_type(given: object, types: Collection[str], noun: str) -> str:
    if isinstance(given, str) and given in types:
        return given
    fault = "A spec needs a “type”." if given is None else f"No {noun} has the type {shown(given)}."
    raise SpecError(f"{fault} {nearest(given or '', types, 'types')}", "type")


def checked_values(
    type_name: str, given: Mapping[str, Any], known: Mapping[str, SpecField], also_known: Collection[str] = ()
) -> dict[str, Any]:
    values = {}
    for name, value in given.items():
        if name not in known:
            advice = nearest(name, [*known, *also_known], "fields")
            raise SpecError(f"{type_name} has no field {shown(name)}. {advice}", name)
        if value is not None or name == "equals":
            values[name] = checked(known[name], value)
    if absent := next((one for one in known.values() if one.required and one.name not in values), None):
        raise SpecError(f"{type_name} needs “{absent.name}”. {absent.help}", absent.name)
    return values
