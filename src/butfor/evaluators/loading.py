"""Evaluators from what a user typed: a file of specs, or `module:function`.

Never pass these a text that came from a server or a dataset, since a module runs when it is imported.
"""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from butfor.evaluators.fields import SpecError, nearest
from butfor.evaluators.functions import function
from butfor.evaluators.running import Evaluator
from butfor.evaluators.specs import MAX_SPECS, Spec, validate, validate_all
from butfor.files import is_toml, parsing, read_json_text, read_toml

_MAX_FILE_MEBIBYTES = 16
_HEADINGS = ("evaluators", "guardrails")

Item = TypeVar("Item")


def load(reference: str) -> list[Evaluator]:
    """A spec in JSON, a file of them, or `module:name` for a function, a spec or a list of either."""
    if reference.lstrip().startswith(("{", "[")):
        return list(validate_all(specs_in_text(reference)))
    module, _, name = reference.rpartition(":")
    if Path(reference).exists() or not module or not name.replace(".", "_").isidentifier():
        return list(load_specs(reference))
    found = imported(reference)
    listed = found if isinstance(found, list | tuple) else [found]
    return [function(one) if callable(one) else validate(one) for one in listed]


def load_specs(path: str | Path) -> list[Spec]:
    return specs_in_file(path, validate_all)


def specs_in_file(path: str | Path, read: Callable[[list[Any]], list[Item]]) -> list[Item]:
    """TOML if the name says so, and else JSON. What `read` raises names the file."""
    try:
        if is_toml(Path(path)):
            return read(_listed([read_toml(Path(path), _MAX_FILE_MEBIBYTES)]))
        return read(specs_in_text(read_json_text(Path(path), _MAX_FILE_MEBIBYTES)))
    except SpecError as error:
        raise SpecError(f"{path}: {error}", error.field) from None
    except ValueError as error:
        raise SpecError(f"{path}: {error}") from None


def specs_in_text(text: str) -> list[Any]:
    """JSON: one spec, a list of them, or one on each line."""
    values: list[Any] = []
    decoder, at = json.JSONDecoder(), 0
    try:
        with parsing(text, "JSON"):
            while len(values) <= MAX_SPECS and (rest := text[at:].lstrip()):
                value, at = decoder.raw_decode(text, len(text) - len(rest))
                values.append(value)
    except ValueError as error:
        raise SpecError(str(error)) from None
    return _listed(values)


def _listed(values: list[Any]) -> list[Any]:
    """A list may stand under a heading, as it must in TOML."""
    specs = []
    for value in values:
        if isinstance(value, dict) and "type" not in value:
            if all(heading in value for heading in _HEADINGS):
                raise SpecError("It has both evaluators and guardrails. Give each a file of its own.")
            value = next((value[heading] for heading in _HEADINGS if heading in value), value or [])
        specs += value if isinstance(value, list) else [value]
    if not specs:
        raise SpecError("There is no spec in it.")
    try:
        json.dumps(specs, allow_nan=False)
    except RecursionError:
        raise SpecError("It nests too deeply.") from None
    except (TypeError, ValueError):
        raise SpecError("It holds a date, a time or NaN. Put it in quotation marks.") from None
    return specs


def imported(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise SpecError(f"{reference} is not of the form module:function or file.py:function.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        module = _from_file(Path(source)) if source.endswith(".py") else import_module(source)
    except Exception as error:
        raise SpecError(f"{source} cannot be imported: {type(error).__name__}: {error}") from error
    try:
        return attrgetter(name)(module)
    except AttributeError:
        public = [one for one in vars(module) if not one.startswith("_")]
        raise SpecError(f"{source} has no “{name}”. {nearest(name, public, 'names in it')}") from None


def _from_file(path: Path) -> ModuleType:
    name = f"butfor_evaluators:{path.resolve()}"
    if name not in sys.modules:
        found = spec_from_file_location(name, path)
        assert found and found.loader
        sys.path.insert(0, str(path.resolve().parent))
        module = sys.modules[name] = module_from_spec(found)
        try:
            found.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
