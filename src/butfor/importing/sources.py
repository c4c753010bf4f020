"""Finds and opens the files to import. A file's first bytes say what it is; its name does not matter."""

import gzip
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from butfor.importing.report import UnreadableError

STANDARD_INPUT = Path("-")
SUFFIXES = (".json", ".jsonl", ".ndjson", ".pb", ".binpb", ".protobuf", ".otlp", ".bin", ".gz")

_HEAD_BYTES = 4096
_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Each file once. A folder stands for the files below it that have one of SUFFIXES and are not hidden."""
    files: dict[Path, None] = {}
    for path in paths:
        if path != STANDARD_INPUT and path.is_dir():
            found = sorted(file for file in path.rglob("*") if _is_wanted(file, path))
            if not found:
                raise UnreadableError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
            files |= dict.fromkeys(found)
        elif path == STANDARD_INPUT or path.exists():
            files[path] = None
        else:
            raise UnreadableError(f"There is no file or folder {path}.")
    return list(files)


def _is_wanted(file: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return file.suffix.lower() in SUFFIXES and not is_hidden and file.is_file()


class _Source(io.RawIOBase):
    """A stream whose start can be looked at, even from a pipe, and that reports how much is read."""

    def __init__(self, stream: Any, on_read: Callable[[int], None] = lambda _: None) -> None:
        self._stream = stream
        self._on_read = on_read
        self.head: bytes = stream.read(_HEAD_BYTES)
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._stream.read1(len(buffer))
        self._unread = self._unread[len(data) :]
        buffer[: len(data)] = data
        self._on_read(len(data))
        return len(data)


@contextmanager
def opened(path: Path, on_read: Callable[[int], None]) -> Iterator[io.TextIOWrapper | BinaryIO]:
    """JSON as text, protobuf as bytes. In text, a byte that is not UTF-8 reads as half a character."""
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        source = _Source(file, on_read)
        if source.head.startswith(_GZIP):
            source = _Source(gzip.GzipFile(fileobj=io.BufferedReader(source)))
        _refuse_other_containers(source.head)
        stream = io.BufferedReader(source)
        if _is_protobuf(source.head):
            yield stream
        else:
            yield io.TextIOWrapper(stream, json.detect_encoding(source.head), "surrogateescape")


def _refuse_other_containers(head: bytes) -> None:
    if head[4:8] == _ZSTD:
        raise UnreadableError("The Collector compressed this with zstd. Export it without `compression`.")
    for name, found in (
        ("a zip archive", head.startswith(b"PK\x03\x04")),
        ("a tar archive", head[257:263] in (b"ustar\0", b"ustar ")),
        ("compressed with zstd", head.startswith(_ZSTD)),
        ("compressed with xz", head.startswith(b"\xfd7zXZ")),
        ("compressed with bzip2", head.startswith(b"BZh")),
    ):
        if found:
            raise UnreadableError(f"This is {name}. Unpack it first.")


def _is_protobuf(head: bytes) -> bool:
    """A request starts with the byte of a line break. Its second tag, 0x12, tells it from JSON."""
    is_length_prefixed = head[:1] < b"\x09" and head[4:5] == b"\n"
    return is_length_prefixed or (head.startswith(b"\n") and b"\x12" in head)
