"""The function that a replay calls, and what it is given."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextvars import copy_context
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin

from butfor.errors import ButforError
from butfor.replay import enclosure
from butfor.replay.rebuilding import rebuilt
from butfor.replay.state import ReplayStopped
from butfor.sdk.interception import REPLAY
from butfor.signatures import signature_of

Entry = Callable[..., Any]

_IMPORTING = enclosure.Outside("while the entry's module was imported, or by a thread that began then.")


class EntryError(ButforError, ValueError):
    """The entry cannot be found, imported or called."""


def load_entry(reference: str) -> Entry:
    """Import `module:function` or `file.py:function`. Meanwhile `init` does nothing, and nothing writes."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise EntryError(f"An entry is written module:function, not {reference!r}.")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    enclosure.install()
    importing = copy_context()
    importing.run(REPLAY.set, _IMPORTING)
    try:
        loaded = importing.run(import_module, module)
    except (Exception, ReplayStopped, SystemExit) as error:
        raise EntryError(f"Importing {module} failed. {type(error).__name__}: {error}") from error
    entry = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), loaded)  # type: ignore[arg-type,return-value]
    if not callable(entry):
        raise EntryError(f"{module} has no function {name}.")
    return entry


def name_of(entry: Entry) -> str:
    named = entry if hasattr(entry, "__qualname__") else type(entry)
    return f"{named.__module__}:{named.__qualname__}"


def bound(entry: Entry, given: Any, extras: Mapping[str, Any], is_recorded: bool) -> Callable[[], Any]:
    """`extras` go to the parameters of their names, if it has them."""
    try:
        signature = inspect.signature(entry, eval_str=True)
    except NameError:  # an annotation that is imported only for type checking
        signature = signature_of(entry)
    parameters = signature.parameters
    own = [parameter for name, parameter in parameters.items() if name not in extras]
    named = {name: value for name, value in extras.items() if name in parameters}
    args = []
    # The SDK records a lone argument bare, so a recorded object with one field is that argument.
    is_whole = isinstance(given, dict) and len(given) == 1 and (is_recorded or _takes_an_object(own))
    if isinstance(given, dict) and given and given.keys() <= parameters.keys() and not is_whole:
        named |= {name: _typed(value, parameters[name]) for name, value in given.items()}
    elif own:
        args = [_typed(given, own[0])]
    try:
        signature.bind(*args, **named)
    except TypeError as error:
        name = getattr(entry, "__name__", "The entry")
        raise EntryError(f"{name}{signature} cannot be called with the run's input: {error}.") from None
    return partial(entry, *args, **named)


def _takes_an_object(parameters: list[inspect.Parameter]) -> bool:
    wanted = parameters[0].annotation if parameters else None
    return (get_origin(wanted) or wanted) in (dict, Mapping)


def _typed(value: Any, parameter: inspect.Parameter) -> Any:
    return None if value is None else rebuilt(value, parameter.annotation)
