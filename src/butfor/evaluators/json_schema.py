"""JSON Schema for schemas that anyone may have written: nothing is fetched, and the work is bounded."""

import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import UnknownType, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from butfor.contract.digests import digest_of
from butfor.evaluators.fields import SpecError, check_pattern
from butfor.evaluators.values import matches, shown

MAX_KEYWORD_CHECKS = 500_000
_WEIGHED_VIOLATIONS = 20
_LONGEST_MESSAGE = 200
_SCHEMAS_BY_NAME = (
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
    "dependencies",
)
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

Keyword = Callable[[Any, Any, Any, Any], Any]

_checks_left: ContextVar[Iterator[int]] = ContextVar("butfor.schema_checks")


class UnusableSchemaError(Exception):
    pass


def check_schema(schema: Any) -> None:
    """Raises SpecError."""
    _validator(json.dumps(schema))


def first_violation(schema: Any, value: Any) -> str | None:
    """As the end of a sentence: ` at total: 'x' is not of type 'number'`."""
    _checks_left.set(iter(range(MAX_KEYWORD_CHECKS, 0, -1)))
    try:
        errors = _validator(json.dumps(schema)).iter_errors(value)
        error = best_match(islice(errors, _WEIGHED_VIOLATIONS))
    except SpecError as fault:
        raise UnusableSchemaError(str(fault)) from None
    except Unresolvable as fault:
        raise UnusableSchemaError(f"The schema refers to {shown(fault.ref)}, which is not in it.") from None
    except RecursionError:
        raise UnusableSchemaError("The schema refers to itself without end.") from None
    except (TypeError, ValueError, AttributeError, ArithmeticError, UnknownType) as fault:
        raise UnusableSchemaError(f"The schema cannot be applied: {shown(str(fault))}.") from None
    if error is None:
        return None
    place, message = error.json_path.removeprefix("$").removeprefix("."), error.message
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]}…{message[-_LONGEST_MESSAGE // 2 :]}"
    return f"{f' at {place}' if place else ''}: {message}"


@lru_cache(128)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    if not isinstance(schema, dict | bool):
        raise SpecError(f"“schema” must be a JSON Schema, which is an object, not {shown(schema)}.", "schema")
    is_stated = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    draft: Any = validators.validator_for(schema, Draft202012Validator) if is_stated else Draft202012Validator
    try:
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        place = error.json_path.removeprefix("$").removeprefix(".") or "its top"
        raise SpecError(f"The schema is not valid at {place}: {error.message[:200]}.", "schema") from None
    except RecursionError:
        raise SpecError("The schema nests too deeply.", "schema") from None
    _vet(schema)
    if '"patternProperties"' in text and '"unevaluatedProperties"' in text:  # the library would backtrack
        raise SpecError("A schema cannot have both patternProperties and unevaluatedProperties.", "schema")
    return _bounded(draft)(schema, registry=Registry())


def _vet(schema: Any) -> None:
    """A `$schema` would hand its part back to the library's own keywords, so each is taken out."""
    for item in schema if isinstance(schema, list) else ():
        _vet(item)
    if not isinstance(schema, dict):
        return
    for keyword in ("$schema", "default", "examples"):
        schema.pop(keyword, None)
    for keyword, value in schema.items():
        if keyword in _REFERENCES and isinstance(value, str) and not value.startswith("#"):
            advice = "Nothing is fetched: put that schema under $defs, and refer to it as #/$defs/NAME."
            raise SpecError(f"The schema refers to {shown(value)}. {advice}", "schema")
        if keyword == "pattern" and isinstance(value, str):
            check_pattern(value, "schema")
        elif keyword in _SCHEMAS_BY_NAME and isinstance(value, dict):
            for pattern in value if keyword == "patternProperties" else ():
                check_pattern(pattern, "schema")
            if isinstance(value.get("$schema"), str):
                del value["$schema"]
            _vet(list(value.values()))
        elif keyword not in ("const", "enum"):
            _vet(value)
        elif '"$schema"' in json.dumps(value):
            raise SpecError(f"A schema's {keyword} cannot hold “$schema”.", "schema")


@cache
def _bounded(draft: Any) -> Any:
    """The library's patterns backtrack, and it compares every pair of items for `uniqueItems`."""
    own: dict[str, Keyword] = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
    }
    keywords = {name: _counted(keyword) for name, keyword in (draft.VALIDATORS | own).items()}
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _counted(keyword: Keyword) -> Keyword:
    def counted(validator: Any, stated: Any, value: Any, schema: Any) -> Any:
        if not next(_checks_left.get(), 0):
            raise UnusableSchemaError(
                f"The schema takes more than {MAX_KEYWORD_CHECKS:,} checks on this value."
            )
        return keyword(validator, stated, value, schema)

    return counted


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    for name, member in value.items() if isinstance(value, dict) else ():
        for pattern, inner in patterns.items():
            if matches(pattern, name):
                yield from validator.descend(member, inner, path=name, schema_path=pattern)


def _additional_properties(validator: Any, inner: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    for name, member in value.items() if isinstance(value, dict) else ():
        if name in schema.get("properties", ()) or any(
            matches(p, name) for p in schema.get("patternProperties", ())
        ):
            continue
        if inner is False:
            yield ValidationError(f"{name!r} is not allowed")
        else:
            yield from validator.descend(member, inner, path=name)


def _unique_items(validator: Any, is_wanted: bool, value: Any, schema: Any) -> Iterator[ValidationError]:
    if is_wanted and isinstance(value, list) and len(set(map(digest_of, value))) < len(value):
        yield ValidationError("the items are not all different")
