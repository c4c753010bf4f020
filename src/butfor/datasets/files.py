"""Cases in a file, such as one that a repository keeps beside its tests."""

import shutil
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from butfor.datasets.case import Case
from butfor.datasets.columns import Chosen
from butfor.datasets.errors import CaseFileError
from butfor.datasets.reading import parse_cases


def read_cases(
    path: str | PathLike[str], columns: Chosen | None = None, encoding: str | None = None
) -> list[Case]:
    """From JSON Lines, a JSON array or CSV. `columns` says which part of a case a column holds."""
    try:
        return parse_cases(Path(path).read_bytes(), columns, encoding).cases
    except OSError as error:
        raise CaseFileError(f"{path} cannot be read: {error.strerror}.") from None
    except CaseFileError as error:
        error.args = (f"{path}: {error}",)
        raise


def write_cases(path: str | PathLike[str], cases: Iterable[Case]) -> None:
    """As JSON Lines. The file is replaced only once the new one is whole."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.draft")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(case.to_line() for case in cases)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def save_case(path: str | PathLike[str], case: Case) -> None:
    """Add it to a JSON Lines file, or replace the case there that has its id."""
    has_cases = Path(path).exists() and Path(path).read_bytes().strip()
    present = {one.id: one for one in read_cases(path)} if has_cases else {}
    write_cases(path, (present | {case.id: case}).values())
