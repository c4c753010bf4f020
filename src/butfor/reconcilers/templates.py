"""Texts with values of an action in braces, such as "/orders/{arguments.order_id}"."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import jmespath
import re2
from jmespath.exceptions import JMESPathError

_OBJECTS = ("arguments", "expected", "result", "keys")
ROOTS = (
    *_OBJECTS,
    "action_id",
    "task_id",
    "tenant",
    "user_id",
    "idempotency_key",
    "correlation_id",
    "receipt",
)

_PLACEHOLDER = re2.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_BARE_PATH = re2.compile(r"(?:arguments|expected|result|keys)\.[\w.]+")
_ROOT = re2.compile(r"\w*")

T = TypeVar("T")


def check_expression(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except JMESPathError:
        raise ValueError(f"{expression!r} is not a JMESPath expression") from None
    return expression


def check_path(path: str) -> str:
    if _ROOT.match(path).group() not in ROOTS:
        raise ValueError(f"{{{path}}} must start with one of {', '.join(ROOTS)}")
    return check_expression(path)


def _fields_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):  # a slice's children are numbers
        if node["type"] == "field":
            yield node["value"]
        is_filter = node["type"] == "filter_projection"
        for child in node["children"][: 2 if is_filter else None]:
            yield from _fields_in(child)


def field_of(path: str) -> str:
    """The field that a path leads to, without its root: `arguments.items[0].id` gives `items.id`."""
    fields = list(_fields_in(jmespath.compile(path).parsed))
    return ".".join(fields[1:] if fields and fields[0] in _OBJECTS else fields)


def _texts_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _texts_in(item)


def paths_in(template: Any) -> Iterator[str]:
    found = (match.group(1) for text in _texts_in(template) for match in _PLACEHOLDER.finditer(text))
    return (path.strip() for path in found if path is not None)


def check_template(template: T) -> T:
    for text in _texts_in(template):
        if _BARE_PATH.fullmatch(text):  # taken as it stands, it would find nothing and so report an absence
            raise ValueError(f"write {{{text}}}, in braces")
    for path in paths_in(template):
        check_path(path)
    return template


def whole_path(template: Any) -> str | None:
    """The path, if the template is nothing but that."""
    match = _PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    return str(match.group(1).strip()) if match and match.group(1) else None


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # some senders write every number as a float
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def fill_text(template: str, values: Mapping[str, Any], write: Callable[[Any], str] = as_text) -> str:
    def filled(match: Any) -> str:
        return str(match.group()[0]) if match.group(1) is None else write(values[match.group(1).strip()])

    return str(_PLACEHOLDER.sub(filled, template))


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A value that stands alone in its text keeps its type."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if path := whole_path(template):
        return values[path]
    return fill_text(template, values) if isinstance(template, str) else template
