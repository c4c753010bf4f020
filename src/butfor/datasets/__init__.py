"""Cases: what they hold, their files, and how one is made smaller. `docs/datasets.md` is the manual."""

from typing import TYPE_CHECKING

from butfor.datasets.case import Case
from butfor.datasets.errors import CannotMinimiseError, CaseFileError
from butfor.datasets.files import read_cases, save_case, write_cases
from butfor.lazy import on_first_use

if TYPE_CHECKING:
    from butfor.datasets.loading import LoadedCases, load_cases
    from butfor.datasets.minimising import Minimised, minimise
else:  # the server needs neither a client nor the SDK
    __getattr__ = on_first_use(
        __name__, {".loading": ("LoadedCases", "load_cases"), ".minimising": ("Minimised", "minimise")}
    )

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
