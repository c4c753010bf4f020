"""Runs an agent again with its calls answered from the record. `docs/replay.md` is the manual."""

from typing import TYPE_CHECKING

from butfor.lazy import on_first_use

if TYPE_CHECKING:
    from butfor.replay.change import Change
    from butfor.replay.entry import EntryError
    from butfor.replay.entry import load_entry as load_entry
    from butfor.replay.once import Replayed, run_once, run_once_async
    from butfor.replay.planning import CannotReplayError
    from butfor.replay.state import Note, ReplayStopped
    from butfor.replay.trials import Report, but_for
else:  # the server needs only `change`
    __getattr__ = on_first_use(
        __name__,
        {
            ".change": ("Change",),
            ".entry": ("EntryError", "load_entry"),
            ".once": ("Replayed", "run_once", "run_once_async"),
            ".planning": ("CannotReplayError",),
            ".state": ("Note", "ReplayStopped"),
            ".trials": ("Report", "but_for"),
        },
    )

__all__ = [
    "CannotReplayError",
    "Change",
    "EntryError",
    "Note",
    "ReplayStopped",
    "Replayed",
    "Report",
    "but_for",
    "run_once",
    "run_once_async",
]
