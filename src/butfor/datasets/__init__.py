"""Cases: what they hold, their files, and how one is made smaller. `docs/datasets.md` is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING

from butfor.datasets.case import Case
from butfor.datasets.errors import CannotMinimiseError, CaseFileError
from butfor.datasets.files import read_cases, save_case, write_cases

if TYPE_CHECKING:
    from butfor.datasets.loading import LoadedCases, load_cases
    from butfor.datasets.minimising import Minimised, minimise

__all__ = [
    "CannotMinimiseError",
    "Case",
    "CaseFileError",
    "LoadedCases",
    "Minimised",
    "load_cases",
    "minimise",
    "read_cases",
    "save_case",
    "write_cases",
]

# These load on first use, because the server needs neither a client nor the SDK.
_HOMES = {
    "LoadedCases": "loading",
    "load_cases": "loading",
    "Minimised": "minimising",
    "minimise": "minimising",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
