"""Finds the modules of a package and what they declare, so that no list of them has to be kept."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import TypeVar

Declared = TypeVar("Declared")


def names_in(package: str) -> list[str]:
    """Of its modules, in order. None is imported."""
    return sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))


def modules_in(package: str) -> list[ModuleType]:
    return [import_module(f"{package}.{name}") for name in names_in(package)]


def declared_in(package: str, name: str, kind: type[Declared]) -> list[Declared]:
    """The constant `name` of each module that has one."""
    found = []
    for module in modules_in(package):
        if (value := getattr(module, name, None)) is None:
            continue
        if not isinstance(value, kind):
            raise TypeError(f"{module.__name__}.{name} must be a {kind.__name__}.")
        found.append(value)
    return found
