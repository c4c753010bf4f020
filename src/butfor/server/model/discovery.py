"""Finds what the modules of a package declare, so that no list of them has to be kept."""

import importlib
import pkgutil
from typing import TypeVar

Declared = TypeVar("Declared")


def declared_in(package: str, name: str, kind: type[Declared]) -> list[Declared]:
    """The constant `name` of each module that has one, in the order of the modules' names."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    found = []
    for module in sorted(module.name for module in modules):
        if (value := getattr(importlib.import_module(module), name, None)) is None:
            continue
        if not isinstance(value, kind):
            raise TypeError(f"{module}.{name} must be a {kind.__name__}.")
        found.append(value)
    return found
