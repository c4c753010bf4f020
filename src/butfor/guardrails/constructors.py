"""The built-in guardrails, from Python. `docs/guardrail-detectors.md` says what each catches and misses."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from butfor.evaluators.fields import UNSET
from butfor.guardrails.guardrail import Guardrail, Settings
from butfor.guardrails.specs import from_spec

Texts = str | Sequence[str] | None


def _built(type_name: str, settings: Settings, **fields: Any) -> Guardrail:
    stated = {name: value for name, value in (fields | settings).items() if value is not UNSET}
    ask: Any = stated.pop("ask", None)
    return from_spec({"type": type_name, **stated}, ask=ask)


def secrets(**settings: Unpack[Settings]) -> Guardrail:
    """No API key, token, password, private key or card number. A filter masks them."""
    return _built("secrets", settings)


def personal_data(
    kinds: Texts = None, *, region: str | None = None, allow: Texts = None, **settings: Unpack[Settings]
) -> Guardrail:
    """No email, phone, iban, us_ssn or ip. A filter masks them."""
    return _built("personal_data", settings, kinds=kinds, region=region, allow=allow)


def injection(**settings: Unpack[Settings]) -> Guardrail:
    """No stock phrase of prompt injection. A filter drops the document, or replaces the whole text."""
    return _built("injection", settings)


def schema(schema: Any, **settings: Unpack[Settings]) -> Guardrail:
    """`schema` is a JSON Schema or a Pydantic model."""
    stated = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema
    return _built("schema", settings, schema=stated)


def allowed_tools(tools: Texts = None, *, forbidden: Texts = None, **settings: Unpack[Settings]) -> Guardrail:
    """In a name, * stands for any characters."""
    return _built("allowed_tools", settings, tools=tools, forbidden=forbidden)


def argument(
    tool: str,
    path: str,
    *,
    equals: Any = UNSET,
    one_of: Sequence[Any] | None = None,
    none_of: Sequence[Any] | None = None,
    min: float | None = None,
    max: float | None = None,
    pattern: str | None = None,
    not_pattern: str | None = None,
    where: Mapping[str, Any] | None = None,
    optional: bool = False,
    **settings: Unpack[Settings],
) -> Guardrail:
    """A constraint on the argument at `path`, such as `amount` or `items[*].sku`."""
    values = {"equals": equals, "one_of": one_of, "none_of": none_of, "min": min, "max": max}
    texts = {"pattern": pattern, "not_pattern": not_pattern}
    return _built(
        "argument", settings, tool=tool, path=path, **values, **texts, where=where, optional=optional
    )


def step_budget(
    *, max_tool_calls: int | None = None, max_model_calls: int | None = None, **settings: Unpack[Settings]
) -> Guardrail:
    """No call of a tool or a model that would pass the limit. Refused calls count."""
    return _built("step_budget", settings, max_tool_calls=max_tool_calls, max_model_calls=max_model_calls)


def cost_budget(
    *,
    max_usd: float | None = None,
    max_tokens: int | None = None,
    prices: Mapping[str, Mapping[str, float]] | None = None,
    **settings: Unpack[Settings],
) -> Guardrail:
    """A call that states no cost and has no price in `prices` is an error, which `on_error` decides."""
    return _built("cost_budget", settings, max_usd=max_usd, max_tokens=max_tokens, prices=prices)


def untrusted_target(
    *,
    trusted: Texts = None,
    untrusted: Texts = None,
    trust_fields: bool = False,
    allow: Texts = None,
    arguments: Texts = None,
    reads: bool = False,
    require_source: bool = False,
    **settings: Unpack[Settings],
) -> Guardrail:
    """No write aimed at a target that only untrusted content gave. See `docs/guardrail-detectors.md`."""
    trust = {"trusted": trusted, "untrusted": untrusted, "trust_fields": trust_fields, "allow": allow}
    reach = {"arguments": arguments, "reads": reads, "require_source": require_source}
    return _built("untrusted_target", settings, **trust, **reach)
