"""The deterministic evaluators. Each subclass of `Check` that a module here defines is a type of spec."""

from functools import cache
from inspect import getmembers, isabstract, isclass
from typing import get_args

from butfor.discovery import modules_in
from butfor.evaluators.checks.base import Check
from butfor.evaluators.result import Target


@cache
def check_types() -> dict[str, type[Check]]:
    """By their `type`, in the order in which forms offer them."""
    defined = [
        found
        for module in modules_in(__name__)
        for _, found in getmembers(module, isclass)
        if found.__module__ == module.__name__ and issubclass(found, Check) and not isabstract(found)
    ]
    by_type: dict[str, type[Check]] = {}
    for check in sorted(defined, key=lambda check: (get_args(Target).index(check.target), check.title)):
        if (first := by_type.setdefault(check.type, check)) is not check:
            raise TypeError(f"{first.__module__} and {check.__module__} both define the type {check.type}.")
    return by_type
