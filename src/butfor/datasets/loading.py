"""Cases from wherever a user names: a file, or a dataset on the server."""

from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path

from butfor.client import Client
from butfor.datasets.case import Case
from butfor.datasets.files import FILE_SUFFIXES, read_cases


@dataclass(frozen=True, slots=True)
class LoadedCases:
    """Cases, and where they came from."""

    name: str  # the dataset's, or the file's path
    version: int | None  # None for a file
    cases: list[Case]


def is_file(source: str | PathLike[str]) -> bool:
    """No dataset's name has a slash or ends like a file's, so what is on the disk does not decide."""
    text = fspath(source)
    return not isinstance(source, str) or Path(text).name != text or text.lower().endswith(FILE_SUFFIXES)


def load_cases(source: str | PathLike[str], client: Client | None = None) -> LoadedCases:
    """`source` is a file, a dataset's name, or `name@version`. A file needs no server."""
    if is_file(source):
        return LoadedCases(fspath(source), None, read_cases(source))
    if client is None:
        with Client() as own:
            return load_cases(source, own)
    dataset = client.datasets.get(fspath(source))
    found = client.datasets.cases(f"{dataset['name']}@{dataset['version']}")
    return LoadedCases(dataset["name"], dataset["version"], [Case.from_json(dict(one)) for one in found])
