"""Cases in a file, such as one that a repository keeps beside its tests."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from butfor.datasets.case import Case
from butfor.datasets.columns import Chosen
from butfor.datasets.errors import CaseFileError
from butfor.datasets.reading import parse_cases
from butfor.files import whole_file

FILE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")


def read_cases(
    path: str | PathLike[str], *, columns: Chosen | None = None, encoding: str | None = None
) -> list[Case]:
    """From JSON Lines, a JSON array or CSV. `columns` says which part of a case a column holds."""
    try:
        return parse_cases(Path(path).read_bytes(), columns, encoding)
    except OSError as error:
        raise CaseFileError(f"{path} cannot be read: {error.strerror}.") from None
    except CaseFileError as error:
        error.args = (f"{path}: {error}",)
        raise


def replacing(path: str | PathLike[str]) -> AbstractContextManager[BinaryIO]:
    """The file is replaced only once the new one is whole. Its folder is made if need be."""
    if not Path(path).exists():
        Path(path).resolve().parent.mkdir(parents=True, exist_ok=True)
    return whole_file(Path(path))


def write_cases(path: str | PathLike[str], cases: Iterable[Case]) -> None:
    """As JSON Lines."""
    with replacing(path) as file:
        file.writelines(case.to_line().encode(errors="backslashreplace") for case in cases)


def save_case(path: str | PathLike[str], case: Case) -> None:
    """Add it to a JSON Lines file, or replace the case there that has its id."""
    has_cases = Path(path).exists() and Path(path).read_bytes().strip()
    present = {one.id: one for one in read_cases(path)} if has_cases else {}
    write_cases(path, (present | {case.id: case}).values())
