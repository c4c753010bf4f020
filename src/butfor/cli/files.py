"""The files that commands are given, and those that they write."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from butfor.cli.exits import fail, wrong_usage
from butfor.files import is_toml, read_json, read_toml, whole_file

Format = TypeVar("Format", bound=str)

_MAX_DOCUMENT_MEBIBYTES = 1


def format_of(path: Path, formats: tuple[Format, ...]) -> Format:
    by_ending = {f".{format}": format for format in formats}
    if path.suffix.lower() not in by_ending:
        wrong_usage(f"{path} must end in {' or '.join(by_ending)}.")
    return by_ending[path.suffix.lower()]


def read_document(path: Path) -> Any:
    """TOML if the name says so, and else JSON."""
    try:
        return (read_toml if is_toml(path) else read_json)(path, _MAX_DOCUMENT_MEBIBYTES)
    except ValueError as error:
        fail(f"{path}: {error}")


@contextmanager
def writing(path: Path, *, makes_folder: bool = False) -> Iterator[BinaryIO]:
    """The file appears, or changes, only once it is whole."""
    try:
        if makes_folder and not path.exists():
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            yield file
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())


@contextmanager
def tidying_when_terminated() -> Iterator[None]:
    """SIGTERM becomes an exception, so that an unfinished file is removed."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
