"""How the fields that a developer states become attributes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from butfor.contract import attributes as names
from butfor.redaction import redact_text
from butfor.sdk.content import Aside, Attributes, ContentPolicy, Render
from butfor.sdk.scope import ContextFields, prefixed
from butfor.sdk.values import as_text, plain

Writer = Callable[[Attributes, Any, Aside], None]
Writers = Mapping[str, Writer]


class StepFields(ContextFields, total=False):
    input: object
    output: object
    attributes: Mapping[str, object] | None
    detached: bool
    capture: bool
    ignore: Sequence[str]
    replay: Literal["run", "live"] | None


def attribute_value(value: Any) -> Any:
    if type(value) in (str, bool, int, float):
        return value
    simple = plain(value)
    is_words = isinstance(simple, list) and all(isinstance(item, str) for item in simple)
    return simple if is_words or not isinstance(simple, list | dict) else as_text(simple)


def fact(name: str) -> Writer:
    def write(attributes: Attributes, value: Any, _: Aside) -> None:
        attributes[name] = attribute_value(value)

    return write


def label(name: str) -> Writer:
    def write(attributes: Attributes, value: Any, _: Aside) -> None:
        attributes[name] = str(value)

    return write


def structure(name: str) -> Writer:
    """Sent whether content is on or off."""

    def write(attributes: Attributes, value: Any, _: Aside) -> None:
        attributes[name] = redact_text(as_text(value))

    return write


def _held(name: str, render: Render) -> Writer:
    def write(_: Attributes, value: Any, aside: Aside) -> None:
        aside.hold(name, value, render)

    return write


def content(name: str, shaped: Callable[[Any], Any] | None = None) -> Writer:
    def render(policy: ContentPolicy, name: str, value: Any) -> Attributes:
        return policy.attributes(name, shaped(value) if shaped and policy.purpose else value)

    return _held(name, render)


def outline(name: str, bare: str, kept: tuple[str, ...]) -> Writer:
    """A list of objects, of which only the `kept` members are not content. A string stands for `bare`."""

    def render(policy: ContentPolicy, name: str, value: Any) -> Attributes:
        listed = simple if isinstance(simple := plain(value), list) else [simple]
        items = [item if isinstance(item, dict) else {bare: item} for item in listed]
        if policy.purpose:
            return policy.attributes(name, items)
        return {name: as_text([_outlined(item, kept, policy) for item in items])}

    return _held(name, render)


def _outlined(item: dict[str, Any], kept: tuple[str, ...], policy: ContentPolicy) -> dict[str, Any]:
    shown = {member: item[member] for member in kept if member in item}
    hidden = {member: value for member, value in item.items() if member not in kept}
    return shown | {"digest": policy.digest(hidden.get("content", hidden))} if hidden else shown


def members(prefix: str) -> Writer:
    def write(attributes: Attributes, values: Mapping[str, Any], _: Aside) -> None:
        attributes |= {f"{prefix}{k}": attribute_value(v) for k, v in values.items() if v is not None}

    return write


def versions(prefix: str) -> Writer:
    def write(attributes: Attributes, values: Mapping[str, Any], _: Aside) -> None:
        attributes |= prefixed(prefix, values)

    return write


COMMON: Writers = {
    "input": content(names.INPUT),
    "output": content(names.OUTPUT),
    "artifacts": versions(names.ARTIFACT_PREFIX),
    "attributes": members(""),
}
