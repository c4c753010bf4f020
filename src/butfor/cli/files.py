"""The files that commands are given, and those that they write."""

import json
import signal
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from butfor.cli.exits import fail, wrong_usage
from butfor.files import whole_file

Format = TypeVar("Format", bound=str)

_MAX_DOCUMENT_BYTES = 2**20


def format_of(path: Path, formats: tuple[Format, ...]) -> Format:
    by_ending = {f".{format}": format for format in formats}
    if path.suffix.lower() not in by_ending:
        wrong_usage(f"{path} must end in {' or '.join(by_ending)}.")
    return by_ending[path.suffix.lower()]


def read_document(path: Path) -> Any:
    """TOML if the name says so, and else JSON."""
    is_toml = path.suffix.lower() == ".toml"
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_DOCUMENT_BYTES + 1)
        if len(data) > _MAX_DOCUMENT_BYTES:
            fail(f"{path} is over {_MAX_DOCUMENT_BYTES >> 20} MiB.")
        return tomllib.loads(data.decode("utf-8-sig")) if is_toml else json.loads(data)
    except OSError as error:
        fail(f"Cannot read {path}: {error.strerror}.")
    except UnicodeDecodeError:
        fail(f"{path} is not UTF-8. Save it as that.")
    except (ValueError, RecursionError) as error:
        fail(f"{path} is not {'TOML' if is_toml else 'JSON'}: {error}.")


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
