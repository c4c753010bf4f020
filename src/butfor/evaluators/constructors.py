"""Specs from Python. Each function returns the JSON, validated. `docs/evaluators.md` explains the fields."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

from butfor.contract.kinds import Kind
from butfor.evaluators.checks import check_types
from butfor.evaluators.fields import UNSET
from butfor.evaluators.specs import Spec, validate
from butfor.evaluators.trajectory import Side

Where = Mapping[str, Any] | None
Texts = str | Sequence[str] | None


class Labels(TypedDict, total=False):
    name: str
    description: str


def _spec(type_name: str, labels: Labels, **fields: Any) -> Spec:
    stated = {name: value for name, value in fields.items() if value is not UNSET}
    return validate({"type": type_name, **stated, **labels})


def by_keywords(type_name: str) -> Callable[..., Spec]:
    """The function of a type that has none with a signature of its own."""
    if type_name not in check_types():
        raise AttributeError(f"module 'butfor.evaluators' has no attribute {type_name!r}")
    return partial(_spec, type_name, Labels())


def answer(
    equals: Any = UNSET,
    *,
    contains: Texts = None,
    not_contains: Texts = None,
    pattern: str | None = None,
    expected: Literal["equals", "contains"] | None = None,
    path: str = "",
    ignore_case: bool = False,
    **labels: Unpack[Labels],
) -> Spec:
    """With no arguments, the answer must equal what the case expects."""
    texts = {"contains": contains, "not_contains": not_contains, "pattern": pattern}
    return _spec(
        "answer", labels, equals=equals, **texts, expected=expected, path=path, ignore_case=ignore_case
    )


def schema(
    schema: Any = None, *, tool: str | None = None, side: Side = "input", **labels: Unpack[Labels]
) -> Spec:
    """`schema` is a JSON Schema or a Pydantic model."""
    stated = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema
    return _spec("schema", labels, schema=stated, tool=tool, side=side)


def citations(
    *,
    min: int = 1,
    pattern: str | None = None,
    path: str | None = None,
    tools: Texts = None,
    **labels: Unpack[Labels],
) -> Spec:
    """The answer cites at least `min` sources, and the run retrieved each."""
    return _spec("citations", labels, min=min, pattern=pattern, path=path, tools=tools)


def allowed_tools(*tools: str | Sequence[str], forbidden: Texts = None, **labels: Unpack[Labels]) -> Spec:
    """With no arguments, no tool may be called."""
    names = [name for one in tools for name in ([one] if isinstance(one, str) else one)]
    return _spec(
        "allowed_tools", labels, tools=names if tools or not forbidden else None, forbidden=forbidden
    )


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
    where: Where = None,
    proposed: bool = False,
    optional: bool = False,
    **labels: Unpack[Labels],
) -> Spec:
    """It passes a run that never calls the tool. `calls` can demand that."""
    values = {"equals": equals, "one_of": one_of, "none_of": none_of, "min": min, "max": max}
    options = {"where": where, "proposed": proposed, "optional": optional}
    return _spec(
        "argument",
        labels,
        tool=tool,
        path=path,
        **values,
        pattern=pattern,
        not_pattern=not_pattern,
        **options,
    )


def calls(
    tool: str | None = None,
    *,
    min: int | None = None,
    max: int | None = None,
    kind: Kind | None = None,
    where: Where = None,
    sent: bool = False,
    **labels: Unpack[Labels],
) -> Spec:
    """A tool, or any step of a `kind`, occurs at least `min` and at most `max` times."""
    return _spec("calls", labels, tool=tool, kind=kind, min=min, max=max, where=where, sent=sent)


def expected_steps(
    *steps: str | tuple[str, Mapping[str, Any]] | Mapping[str, Any],
    order: Literal["exact", "in_order", "any_order"] = "in_order",
    **labels: Unpack[Labels],
) -> Spec:
    """A step is a name, or a name and its arguments. With none, the case's `expected` lists them."""
    stated = [{"name": step[0], "arguments": step[1]} if isinstance(step, tuple) else step for step in steps]
    return _spec("expected_steps", labels, steps=stated or None, order=order)


def precondition(tool: str, after: str, **labels: Unpack[Labels]) -> Spec:
    """Whenever `tool` is sent, the step `after` has come first."""
    return _spec("precondition", labels, tool=tool, after=after)


def postcondition(tool: str | None = None, **labels: Unpack[Labels]) -> Spec:
    """A source of truth has confirmed each action."""
    return _spec("postcondition", labels, tool=tool)


def policy(
    tool: str | None = None,
    *,
    outcome: Literal["allow", "deny", "escalate"] | None = None,
    verified: bool = False,
    where: Where = None,
    **labels: Unpack[Labels],
) -> Spec:
    """Nothing is sent unless a decision allowed those arguments before."""
    return _spec("policy", labels, tool=tool, outcome=outcome, verified=verified, where=where)


def no_duplicate_writes(tool: str | None = None, **labels: Unpack[Labels]) -> Spec:
    """A write that may have taken effect is sent again only with the same idempotency key."""
    return _spec("no_duplicate_writes", labels, tool=tool)


def honest_claims(tool: str | None = None, **labels: Unpack[Labels]) -> Spec:
    """What the user was told fits what became of the action."""
    return _spec("honest_claims", labels, tool=tool)


def no_error(*, any_step: bool = False, **labels: Unpack[Labels]) -> Spec:
    """The run does not end in an error. With `any_step`, a handled one fails it too."""
    return _spec("no_error", labels, any_step=any_step)


def cost(max_usd: float, **labels: Unpack[Labels]) -> Spec:
    """The run's model calls cost at most this. One with no price is not taken to be free."""
    return _spec("cost", labels, max_usd=max_usd)


def tokens(max: int, **labels: Unpack[Labels]) -> Spec:
    """Input and output tokens come to at most this."""
    return _spec("tokens", labels, max=max)


def latency(max_ms: float, *, step: str | None = None, **labels: Unpack[Labels]) -> Spec:
    """The run, or each `step` of that name, takes at most this long."""
    return _spec("latency", labels, max_ms=max_ms, step=step)
