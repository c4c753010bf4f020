"""Runs an agent again with its calls answered from the record. `docs/replay.md` is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from butfor.replay.change import Change
    from butfor.replay.entry import EntryError, load_entry
    from butfor.replay.once import Replayed, run_once, run_once_async
    from butfor.replay.planning import CannotReplayError
    from butfor.replay.state import Note, ReplayStopped
    from butfor.replay.trials import Report, but_for

__all__ = [
    "CannotReplayError",
    "Change",
    "EntryError",
    "Note",
    "ReplayStopped",
    "Replayed",
    "Report",
    "but_for",
    "load_entry",
    "run_once",
    "run_once_async",
]

# Each loads on first use, because the server needs only `change`.
_HOMES = {
    "change": ("Change",),
    "entry": ("EntryError", "load_entry"),
    "once": ("Replayed", "run_once", "run_once_async"),
    "planning": ("CannotReplayError",),
    "trials": ("Report", "but_for"),
    "state": ("Note", "ReplayStopped"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
