"""Where the bytes of blobs lie. A key is `project/ab/name`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DataFolder, sync_folder, write_durably


class Place(Protocol):
    """A change is durable when it returns. Any failure is a StoreUnavailableError."""

    def has(self, key: str) -> bool: ...

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, data: bytes) -> None: ...

    def keys(self, project: str | None) -> Iterator[str]: ...

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        """The bytes are never under neither key. A key that is gone is passed over."""

    def delete(self, keys: Sequence[str]) -> None: ...


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailableError(f"A large body could not be {what}: {error.strerror}") from error


class FolderPlace:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._root = folder.blobs

    def has(self, key: str) -> bool:
        with _failing_as("read"):
            return (self._root / key).exists()

    def read(self, key: str) -> bytes | None:
        with _failing_as("read"), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def write(self, key: str, data: bytes) -> None:
        path = self._root / key
        with _failing_as("stored"):
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                for folder in path.parents[1], self._root, self._folder.path:
                    sync_folder(folder)
            write_durably(path, data, self._folder.scratch)

    def keys(self, project: str | None) -> Iterator[str]:
        paths = self._root.glob("*/*/*") if project is None else (self._root / project).glob("*/*")
        return ("/".join(path.parts[-3:]) for path in paths)

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        with _failing_as("moved"):
            for source, target in moves:
                with suppress(FileNotFoundError):
                    (self._root / source).replace(self._root / target)
            self._sync([target for _, target in moves])

    def delete(self, keys: Sequence[str]) -> None:
        with _failing_as("deleted"):
            for key in keys:
                (self._root / key).unlink(missing_ok=True)
            self._sync(keys)

    def link(self, key: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.link(self._root / key, target)

    def _sync(self, keys: Sequence[str]) -> None:
        for folder in {(self._root / key).parent for key in keys}:
            sync_folder(folder)
