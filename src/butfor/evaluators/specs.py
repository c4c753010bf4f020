"""Specs: the JSON that describes a deterministic evaluator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from butfor.contract.digests import digest_of
from butfor.evaluators.checks import check_types
from butfor.evaluators.checks.base import Check
from butfor.evaluators.fields import SpecError, SpecField
from butfor.evaluators.result import Target
from butfor.evaluators.spec_reading import checked_values, copied, fields_of, known_type
from butfor.evaluators.values import shown

MAX_SPECS = 200
JUDGE = "judge"
_LONGEST_NAME = 100  # of a score
# Raised whenever the same spec would judge the same trajectory differently.
_CHECKS_VERSION = 1

Spec = dict[str, Any]

_LABELS = ("name", "description")


@dataclass(frozen=True, slots=True)
class EvaluatorType:
    """A type of spec, as a form needs to know it."""

    type: str
    title: str
    summary: str
    target: Target
    fields: list[SpecField]
    example: dict[str, Any]


def catalogue() -> list[EvaluatorType]:
    """Every type of spec with its fields, for forms. Each may also have a `name` and a `description`."""
    return [
        EvaluatorType(
            check.type,
            check.title,
            check.summary,
            check.target,
            [one for one in fields_of(check).values() if one.name not in _LABELS],
            {"type": check.type, **check.example},
        )
        for check in check_types().values()
    ]


def parse(spec: Any) -> tuple[Spec, Check | None]:
    """A judge has no check: the server runs it, and knows its fields."""
    given = copied(spec, '{"type": "no_error"}')
    type_name = known_type(given.pop("type", None), [*check_types(), JUDGE], "evaluator")
    if type_name == JUDGE:
        return {"type": JUDGE, **given}, None
    check_type = check_types()[type_name]
    known = fields_of(check_type)
    values = checked_values(type_name, given, known)
    check = check_type(**values)
    check.validate()
    stated = {k: v for k, v in values.items() if v is None or v != known[k].default}
    return {"type": type_name, **stated}, check


def validate(spec: Any) -> Spec:
    """The spec as it is to be stored, without fields that have their default. Raises SpecError."""
    return parse(spec)[0]


def validate_all(specs: Any) -> list[Spec]:
    if not isinstance(specs, list | tuple):
        raise SpecError(f"Expected a list of specs, and not {shown(specs)}.")
    if len(specs) > MAX_SPECS:
        raise SpecError(f"There are {len(specs):,} specs, and the most allowed is {MAX_SPECS}.")
    valid = []
    for place, spec in enumerate(specs, 1):
        try:
            valid.append(validate(spec))
        except SpecError as error:
            raise SpecError(f"Spec {place}: {error}", error.field) from None
    return valid


def describe(spec: Any) -> str:
    """What the spec demands, in a sentence."""
    valid, check = parse(spec)
    return str(valid.get("description") or (check.describe() if check else "A model judges the run."))


def name_of_spec(spec: Mapping[str, Any]) -> str:
    about = (spec.get(name) for name in ("type", JUDGE, "tool", "step", "kind", "path"))
    spelled = ":".join(part for part in about if part and isinstance(part, str))
    plain = "".join(letter for letter in spelled if letter.isalnum() or letter in "_.:-").rstrip(":")
    return str(spec.get("name") or plain[:_LONGEST_NAME])


def version_of_spec(valid: Spec) -> str:
    demands = {name: value for name, value in valid.items() if name not in _LABELS}
    return digest_of([_CHECKS_VERSION, demands]).removeprefix("sha256:")[:12]
