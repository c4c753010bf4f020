"""Reads a filter such as `status = error and (cost > 0.5 or tool in (refund, cancel))`."""

import difflib
import math
import time
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, cast

import re2

from butfor.contract.jsontext import whole_characters
from butfor.server.investigation.errors import FilterError
from butfor.server.model.filter import CHOICES, FIELDS, AllOf, AnyOf, Condition, Field, Filter, Not, Operator
from butfor.server.model.time import DAY, nanoseconds

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

MAX_FILTER_CHARACTERS = 4000
MAX_FILTER_DEPTH = 20
MAX_FILTER_CONDITIONS = 50

_GRAMMAR = r"""
?any_of: all_of (_OR all_of)*
?all_of: term (_AND term)*
?term: _NOT term -> negation
    | _OPEN any_of _CLOSE
    | value OPERATOR value -> comparison
    | value _IN values -> among
    | value _NOT _IN values -> not_among
values: _OPEN value (_COMMA value)* _CLOSE
?value: WORD | QUOTED
_OR: "or"i
_AND: "and"i
_NOT: "not"i
_IN: "in"i
_OPEN: "("
_CLOSE: ")"
_COMMA: ","
OPERATOR: /[=!<>~]+/
WORD: /[^\s=!<>~(),"']+/i
QUOTED: /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s
%ignore /\s+/
"""
_OPERATORS: dict[str, tuple[Operator, bool]] = {
    "=": ("=", False),
    "==": ("=", False),
    "!=": ("=", True),
    "~": ("~", False),
    "!~": ("~", True),
    "<": ("<", False),
    "<=": ("<=", False),
    ">": (">", False),
    ">=": (">=", False),
}
_MILLISECONDS = {"ms": 1, "s": 1e3, "m": 60e3, "min": 60e3, "h": 3600e3, "d": 86400e3, "w": 604800e3}
_DURATION = re2.compile(r"(\d{1,12}(?:\.\d+)?)([a-z]+)")
_ESCAPE = re2.compile(r"(?s)\\(.)")
_NUMBER = re2.compile(r"-?\d*\.?\d+")
_WORDS_OR_NUMBERS = ("score.", "feedback.rating")


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="any_of", parser="lalr", lexer="basic")


def parse_filter(text: str) -> Filter:
    from lark import UnexpectedCharacters, UnexpectedToken

    if not text.strip():
        return AllOf()
    if len(text) > MAX_FILTER_CHARACTERS:
        message = f"A filter holds at most {MAX_FILTER_CHARACTERS:,} characters."
        raise FilterError(message, MAX_FILTER_CHARACTERS, len(text) - MAX_FILTER_CHARACTERS)
    text = whole_characters(text)
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        raise FilterError("This quotation mark is never closed.", start, len(text) - start) from None
    except UnexpectedToken as error:
        raise _syntax_error(text, error.token, set(error.accepts or error.expected)) from None
    if (
        sum(node.data in ("comparison", "among", "not_among") for node in tree.iter_subtrees())
        > MAX_FILTER_CONDITIONS
    ):
        raise FilterError(f"A filter holds at most {MAX_FILTER_CONDITIONS} conditions.", 0, len(text))
    return _read(tree, text, depth=0)


def _syntax_error(text: str, found: "Token", expected: set[str]) -> FilterError:
    if "OPERATOR" in expected:
        wanted = "an operator such as =, >, ~ or in"
    elif "WORD" in expected:
        wanted = "a field, such as status" if "_NOT" in expected else "a value"
    else:
        names = {"_AND": "and", "_OR": "or", "_IN": "in", "_COMMA": "a comma", "_OPEN": "(", "_CLOSE": ")"}
        wanted = ", ".join(
            f"“{name}”" if len(name) < 4 else name for key, name in names.items() if key in expected
        )
        wanted = " or ".join(wanted.rsplit(", ", 1))
    if found.type == "$END":
        return FilterError(f"The filter ends too soon: expected {wanted}.", len(text.rstrip()), 1)
    hint = (
        " A value with spaces needs quotation marks." if "_AND" in expected and found.type == "WORD" else ""
    )
    return _at(found, f"Expected {wanted}, not “{found}”.{hint}")


def _at(token: "Token", message: str) -> FilterError:
    return FilterError(message, token.start_pos or 0, len(token))


def _read(tree: "Tree[Token]", text: str, depth: int) -> Filter:
    if depth > MAX_FILTER_DEPTH:
        raise FilterError(f"A filter nests at most {MAX_FILTER_DEPTH} levels deep.", 0, len(text))
    children = cast("list[Any]", tree.children)
    if tree.data in ("any_of", "all_of", "negation"):
        parts = tuple(_read(child, text, depth + 1) for child in children)
        return (
            Not(parts[0]) if tree.data == "negation" else (AnyOf if tree.data == "any_of" else AllOf)(parts)
        )
    field, member = read_field(_unquoted(children[0]), children[0].start_pos, len(children[0]))
    if tree.data == "comparison":
        _, sign, value = children
        if sign not in _OPERATORS:
            raise _at(sign, f"“{sign}” is no operator. Use =, !=, <, <=, >, >=, ~ or !~.")
        operator, is_negated = _OPERATORS[sign]
        _check_operator(field, operator, sign)
        condition = _condition(field, member, operator, [value])
    else:
        _check_operator(field, "=", children[0])
        condition, is_negated = _condition(field, member, "=", children[1].children), tree.data == "not_among"
    return Not(condition) if is_negated else condition


def _unquoted(token: "Token") -> str:
    return str(_ESCAPE.sub(r"\1", token[1:-1])) if token.type == "QUOTED" else str(token)


def read_field(name: str, position: int, length: int) -> tuple[Field, str]:
    """The field, and for a prefix field what follows the prefix."""
    if whole := next((field for field in FIELDS if field.name == name.lower() and name[-1] != "."), None):
        return whole, ""
    head, dot, member = name.partition(".")
    field = next((field for field in FIELDS if field.name == head.lower() + dot), None)
    if field and member:
        return field, member
    if field:
        raise FilterError(f"A name must follow “{name}”.", position, length)
    if head.lower() == "feedback":
        raise FilterError("Write feedback.rating or feedback.kind.", position, length)
    if name.lower() == "score":
        raise FilterError("Write score.NAME for one evaluator, or evaluation for any.", position, length)
    plain_names = [] if dot else [field.name for field in FIELDS if not field.name.endswith(".")]
    if close := difflib.get_close_matches(name.lower(), plain_names, 1, 0.7):
        advice = f"Did you mean {close[0]}?"
    else:
        advice = f"For an attribute, write attr.{name[:60]}."
    raise FilterError(f"There is no field “{name[:60]}”. {advice}", position, length)


def _check_operator(field: Field, operator: Operator, place: "Token") -> None:
    if field.name == "text":
        allowed = ["~"]
    elif field.name in _WORDS_OR_NUMBERS:
        allowed = ["=", "<", "<=", ">", ">="]
    elif field.name in CHOICES or field.name in ("incident", "part", "part."):
        allowed = ["="]
    elif field.name.endswith("."):
        return
    else:
        allowed = ["=", "~"] if field.type in ("text", "list") else ["=", "<", "<=", ">", ">="]
    if operator not in allowed:
        raise _at(place, f"{field.name.rstrip('.')} can be compared only with {' '.join(allowed)}")


def _condition(field: Field, member: str, operator: Operator, tokens: "list[Token]") -> Filter:
    values = tuple(_value(field, operator, token) for token in tokens)
    if field.type == "time" and operator in ("=", "<=", ">") and all(map(_is_date, tokens)):
        return AnyOf(tuple(_whole_day(field, operator, int(midnight)) for midnight in values))
    return Condition(field, member, operator, values)


def _is_date(token: "Token") -> bool:
    try:
        date.fromisoformat(_unquoted(token))
    except ValueError:
        return False
    return True


def _whole_day(field: Field, operator: Operator, midnight: int) -> Filter:
    before_its_end = Condition(field, "", "<", (midnight + DAY,))
    if operator == "=":
        return AllOf((Condition(field, "", ">=", (midnight,)), before_its_end))
    return before_its_end if operator == "<=" else Not(before_its_end)


def _value(field: Field, operator: Operator, token: "Token") -> str | float:
    text = _unquoted(token)
    if field.name in _WORDS_OR_NUMBERS and (operator != "=" or _NUMBER.fullmatch(text)):
        number = _number(text, token)
        if field.name == "feedback.rating" and not 0 <= number <= 1:
            raise _at(token, f"A rating is a number from 0 to 1, never {text}.")
        return number
    if choices := CHOICES.get(field.name):
        if text.lower() not in choices:
            raise _at(token, f"{field.name} is {', '.join(choices[:-1])} or {choices[-1]}, never “{text}”.")
        return text.lower()
    if field.type == "duration":
        return _milliseconds(text, token)
    if field.type == "time":
        return _time(text, token)
    if field.type == "number" or operator not in ("=", "~"):
        return _number(text, token)
    return text.lower() if field.name == "trace" else text


def _number(text: str, token: "Token") -> float:
    try:
        if math.isfinite(number := float(text.removeprefix("$"))):
            return number
    except ValueError:
        pass
    raise _at(token, f"“{text}” is not a number.")


def _milliseconds(text: str, token: "Token") -> float:
    found = _DURATION.fullmatch(text.lower())
    if not (found and found[2] in _MILLISECONDS):
        raise _at(
            token, f"“{token}” is not a duration. Write a number and its unit, such as 800ms, 2s or 5m."
        )
    return float(found[1]) * _MILLISECONDS[found[2]]


def _time(text: str, token: "Token") -> int:
    if text.startswith("-"):
        return time.time_ns() - int(_milliseconds(text[1:], token) * 1e6)
    try:
        return nanoseconds(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        examples = "2026-03-14, 2026-03-14T09:30+01:00 or -2h"
        raise _at(token, f"“{text}” is not a time. Write it as {examples}.") from None
