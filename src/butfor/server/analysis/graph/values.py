"""The single values inside arguments and results, however those were written down."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import yaml

from butfor.contract.jsontext import MAX_DEPTH, decoded
from butfor.language.literals import MAX_PARSED_CHARACTERS, python_literal
from butfor.language.memos import memo
from butfor.language.text import has_digit, phrase, readings, regrouped, tokens

_LONGEST_AMOUNT = 48
_NOT_IN_AMOUNTS = frozenset("#+@[]{}()/:_%<>")
_CURRENCIES = (
    "usd eur gbp jpy cny inr chf cad aud brl mxn krw sek nok dkk pln czk try rub kr zł r rs руб 円 元 원"
)


@dataclass(frozen=True, slots=True)
class Leaf:
    path: str  # "flights[0].date"
    field: str  # "flights[].date"
    value: Any


def leaves(value: Any) -> Iterator[Leaf]:
    waiting = [("", "", value)]
    while waiting:
        path, field, node = waiting.pop()
        if isinstance(node, dict):
            dot = "." if path else ""
            waiting += [(f"{path}{dot}{key}", f"{field}{dot}{key}", node[key]) for key in reversed(node)]
        elif isinstance(node, list | tuple):
            waiting += [(f"{path}[{n}]", f"{field}[]", node[n]) for n in reversed(range(len(node)))]
        elif node is not None and node != "":
            yield Leaf(path, field, node)


def _yaml_document(text: str) -> Any:
    """Built from the parser's events, so that aliases are never expanded and every scalar stays text."""
    stack: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, Loader=yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
                if len(stack) > MAX_DEPTH:
                    return text
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                pairs = zip(map(str, items[::2]), items[1::2], strict=False)
                stack[-1].append(dict(pairs) if isinstance(event, yaml.MappingEndEvent) else items)
            elif isinstance(event, yaml.NodeEvent):
                stack[-1].append(getattr(event, "value", None))
    except (yaml.YAMLError, UnicodeError):
        return text
    document = stack[0][0] if len(stack[0]) == 1 else text
    is_prose = isinstance(document, dict) and any(key.count(" ") > 3 for key in document)
    return text if is_prose else document


def structured(value: Any) -> Any:
    """The data that a text holds as JSON, as a Python literal or as YAML. Anything else stays as it is."""
    value = decoded(value)
    if not isinstance(value, str) or len(value) > MAX_PARSED_CHARACTERS:
        return value
    text = value.strip()
    if text.startswith(("{", "[")):
        return python_literal(text)
    first_line, _, rest = text.partition("\n")
    if text.startswith("- ") or (rest and first_line.partition(":")[0].isidentifier() and ":" in first_line):
        return _yaml_document(text)
    return value


@memo(16_384)
def _readings(written: str, points: str) -> frozenset[Decimal]:
    found = tokens(written) if has_digit(written) or not written.isascii() else []
    if len(found) > 1 and found[-1] in _CURRENCIES.split():
        found.pop()
    elif len(found) > 1 and found[0] in _CURRENCIES.split():
        found.pop(0)
    whole = "".join(found)
    return frozenset(readings(whole, points) if len(found) == 1 or whole in regrouped(found) else ())


def numbers_of(value: Any, points: str = ".,") -> frozenset[Decimal]:
    """What a value may mean as a number or an amount of money, without its sign. Empty if it is none."""
    written = str(value)
    if isinstance(value, bool) or len(written) > _LONGEST_AMOUNT or not _NOT_IN_AMOUNTS.isdisjoint(written):
        return frozenset()
    if written.lstrip("-").startswith((".", ",")):
        return frozenset()
    return _readings(written, "." if isinstance(value, int | float) else points)


def signed_numbers(value: Any, points: str = ".,") -> set[Decimal]:
    is_negative = "-" in str(value) or "\N{MINUS SIGN}" in str(value)
    return {-number if is_negative else number for number in numbers_of(value, points)}


def canonical(value: Any) -> str:
    """The same text for 10, 10.0 and "10.00", and for texts that differ in case or punctuation."""
    written = str(value)
    if len(written) > _LONGEST_AMOUNT:
        return phrase(written).strip()
    return _canonical(value if isinstance(value, int | float) else written)


@memo(16_384)
def _canonical(value: str | float) -> str:
    if numbers := numbers_of(value):
        whole, _, fraction = format(min(numbers), "f").partition(".")
        sign = "-" if str(value).startswith("-") else ""
        return f"{sign}{whole}.{fraction.rstrip('0')}".rstrip(".")
    return phrase(str(value)).strip()
