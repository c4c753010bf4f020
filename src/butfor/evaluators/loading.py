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

MAX_FILE_BYTES = 16 * 2**20

Item = TypeVar("Item")


def load(reference: str) -> list[Evaluator]:
    """A spec in JSON, a file of them, or `module:name` for a function, a spec or a list of either."""
    if reference.lstrip().startswith(("{", "[")):
        return list(validate_all(json_in_text(reference)))
    module, _, name = reference.rpartition(":")
    if Path(reference).exists() or not module or not name.replace(".", "_").isidentifier():
        return list(load_specs(reference))
    found = imported(reference)
    listed = found if isinstance(found, list | tuple) else [found]
    return [function(one) if callable(one) else validate(one) for one in listed]


def load_specs(path: str | Path) -> list[Spec]:
    return json_in_file(path, validate_all)


def json_in_file(path: str | Path, read: Callable[[list[Any]], list[Item]]) -> list[Item]:
    """The file holds one spec, a JSON list of them, or one on each line. What `read` raises names it."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise SpecError(f"A file of specs may take at most {MAX_FILE_BYTES >> 20} MiB.")
        return read(json_in_text(data.decode(json.detect_encoding(data))))
    except OSError as error:
        raise SpecError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise SpecError(f"{path} is not text in {error.encoding.upper()}. Save it as UTF-8.") from None
    except SpecError as error:
        raise SpecError(f"{path}: {error}", error.field) from None


def json_in_text(text: str) -> list[Any]:
    specs: list[Any] = []
    decoder, at = json.JSONDecoder(), 0
    while len(specs) <= MAX_SPECS and (rest := text[at:].lstrip()):
        try:
            value, at = decoder.raw_decode(text, len(text) - len(rest))
        except json.JSONDecodeError as error:
            raise SpecError(
                f"This is not JSON, at line {error.lineno}, column {error.colno}: {error.msg}."
            ) from None
        except (RecursionError, ValueError):
            raise SpecError("The JSON nests too deeply, or has too long a number.") from None
        specs += value if isinstance(value, list) else [value]
        if value == []:
            break
    if not specs:
        raise SpecError("There is no spec in it.")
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
