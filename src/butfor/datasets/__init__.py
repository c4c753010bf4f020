"""Cases: what they hold, their files, and how one is made smaller."""

from butfor.datasets.case import Case
from butfor.datasets.errors import CaseFileError
from butfor.datasets.files import read_cases, save_case, write_cases
from butfor.datasets.loading import LoadedCases, load_cases

__all__ = ["Case", "CaseFileError", "LoadedCases", "load_cases", "read_cases", "save_case", "write_cases"]
