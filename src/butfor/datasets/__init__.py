"""Cases: what they hold, their files, and how one is made smaller. `docs/datasets.md` is the manual."""

from typing import TYPE_CHECKING

from butfor.datasets.case import Case
from butfor.datasets.errors import CannotMinimizeError, CaseFileError
from butfor.datasets.files import read_cases, save_case, write_cases
from butfor.lazy import on_first_use

if TYPE_CHECKING:
    from butfor.datasets.loading import LoadedCases, load_cases
    from butfor.datasets.minimizing import Minimized, minimize
else:  # the server needs neither a client nor the SDK
    __getattr__ = on_first_use(
        __name__, {".loading": ("LoadedCases", "load_cases"), ".minimizing": ("Minimized", "minimize")}
    )

__all__ = [
    "CannotMinimizeError",
    "Case",
    "CaseFileError",
    "LoadedCases",
    "Minimized",
    "load_cases",
    "minimize",
    "read_cases",
    "save_case",
    "write_cases",
]
