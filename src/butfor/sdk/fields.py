"""How the fields that a developer states become attributes."""

from collections.abc import Callable, Mapping
from typing import Any

from butfor.contract import attributes as names
from butfor.redaction import redact_text
from butfor.sdk.content import Attributes, ContentPolicy, Reference
from butfor.sdk.scope import prefixed
from butfor.sdk.values import as_text, plain

Writer = Callable[[Attributes, Any, ContentPolicy], None]
Writers = Mapping[str, Writer]


def attribute_value(value: Any) -> Any:
    if type(value) in (str, bool, int, float):
        return value
    simple = plain(value)
    is_words = isinstance(simple, list) and all(isinstance(item, str) for item in simple)
    return simple if is_words or not isinstance(simple, list | dict) else as_text(simple)


def fact(name: str) -> Writer:
    def write(attributes: Attributes, value: Any, _: ContentPolicy) -> None:
        attributes[name] = attribute_value(value)

    return write


def label(name: str) -> Writer:
    def write(attributes: Attributes, value: Any, _: ContentPolicy) -> None:
        attributes[name] = str(value)

    return write


def structure(name: str) -> Writer:
    """Sent whether content is on or off."""

    def write(attributes: Attributes, value: Any, _: ContentPolicy) -> None:
        attributes[name] = redact_text(as_text(value))

    return write


def content(name: str, shaped: Callable[[Any], Any] | None = None) -> Writer:
    def write(attributes: Attributes, value: Any, policy: ContentPolicy) -> None:
        is_shown = policy.purpose and not isinstance(value, Reference)
        policy.record(attributes, name, shaped(value) if shaped and is_shown else value)

    return write


def outline(name: str, bare: str, kept: tuple[str, ...]) -> Writer:
    """A list of objects, of which only the `kept` members are not content. A string stands for `bare`."""

    def write(attributes: Attributes, value: Any, policy: ContentPolicy) -> None:
        if isinstance(value, Reference):
            return policy.record(attributes, name, value)
        items = [item if isinstance(item, dict) else {bare: item} for item in plain(value)]
        if not policy.purpose:
            items = [_outlined(item, kept, policy) for item in items]
        elif any(item.keys() - kept for item in items):
            attributes[names.CONTENT_PURPOSE] = policy.purpose
        attributes[name] = redact_text(as_text(items))
        return None

    return write


def _outlined(item: dict[str, Any], kept: tuple[str, ...], policy: ContentPolicy) -> dict[str, Any]:
    shown = {member: item[member] for member in kept if member in item}
    hidden = {member: value for member, value in item.items() if member not in kept}
    return shown | {"digest": policy.digest(hidden.get("content", hidden))} if hidden else shown


def members(prefix: str) -> Writer:
    def write(attributes: Attributes, values: Mapping[str, Any], _: ContentPolicy) -> None:
        attributes |= {f"{prefix}{k}": attribute_value(v) for k, v in values.items() if v is not None}

    return write


def versions(prefix: str) -> Writer:
    def write(attributes: Attributes, values: Mapping[str, Any], _: ContentPolicy) -> None:
        attributes |= prefixed(prefix, values)

    return write


COMMON: Writers = {
    "input": content(names.INPUT),
    "output": content(names.OUTPUT),
    "artifacts": versions(names.ARTIFACT_PREFIX),
    "attributes": members(""),
}
