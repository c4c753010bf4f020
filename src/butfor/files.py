"""Reading a file that a person wrote, and writing one so that a failure leaves the old one.

What reads raises ValueError, with sentences that can follow the file's name. They quote nothing of the file,
since it may hold a secret.
"""

import io
import json
import os
import re
import secrets
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

_MAX_MEBIBYTES = 8
_ADVICE_BY_SLIP = {
    r"^\s*```": "Remove the Markdown fence around it.",
    r"^\s*(//|/\*)": "Remove the comment.",
    "[\u00a0\u2007\u202f]": "That line has a no-break space, as copied text may. Type an ordinary one.",
    "[“”‘’]": "That line has curly quotation marks. Type straight ones.",
}


def _read(path: Path, max_mebibytes: int, encoding_of: Callable[[bytes], str]) -> str:
    try:
        with path.open("rb") as file:
            data = file.read((max_mebibytes << 20) + 1)
        if len(data) > max_mebibytes << 20:
            raise ValueError(f"It is over {max_mebibytes} MiB.")
        return io.TextIOWrapper(io.BytesIO(data), encoding_of(data)).read()
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ValueError("It is not UTF-8. Save it as that.") from None


def read_text(path: Path, max_mebibytes: int = _MAX_MEBIBYTES) -> str:
    return _read(path, max_mebibytes, lambda _: "utf-8-sig")


def read_json_text(path: Path, max_mebibytes: int = _MAX_MEBIBYTES) -> str:
    """JSON may also be UTF-16, which PowerShell's `>` writes."""
    return _read(path, max_mebibytes, json.detect_encoding)


def _mistake(source: str, error: ValueError) -> str:
    said = f"{error}."
    if isinstance(error, json.JSONDecodeError):
        said = f"{error.msg} (at line {error.lineno}, column {error.colno})."
        if source[: error.pos].rstrip().endswith(",") and source.startswith(("}", "]"), error.pos):
            return f"{said} Remove the comma before that bracket."
    # Before Python 3.14, tomllib has the line only in its message.
    place = re.search(r"\(at line ([0-9]+), column [0-9]+\)\.$", said)
    line = source.split("\n")[int(place[1]) - 1] if place else ""
    fitting = [advice for slip, advice in _ADVICE_BY_SLIP.items() if re.search(slip, line)]
    return " ".join([said, *fitting[:1]])


@contextmanager
def parsing(source: str, format: str) -> Iterator[None]:
    """Around a parser of JSON or TOML, whose own errors say where a mistake is but seldom what."""
    try:
        yield
    except RecursionError:
        raise ValueError("It nests too deeply.") from None
    except ValueError as error:
        fault = f"It is not {format}: {_mistake(source, error)}" if source.strip() else "It is empty."
        raise ValueError(fault) from None


def read_toml(path: Path, max_mebibytes: int = _MAX_MEBIBYTES) -> dict[str, Any]:
    with parsing(source := read_text(path, max_mebibytes), "TOML"):
        return tomllib.loads(source)


def read_json(
    path: Path, max_mebibytes: int = _MAX_MEBIBYTES, parse: Callable[[str], Any] = json.loads
) -> Any:
    with parsing(source := read_json_text(path, max_mebibytes), "JSON"):
        return parse(source)


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


@contextmanager
def whole_file(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """The file appears, or replaces the one that is there, only if the block ends well.

    It keeps the permissions of the one that it replaces, unless it is `private` to its owner.
    """
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    unfinished = path.with_name(f".butfor-{secrets.token_hex(4)}.part")
    try:
        with open(unfinished, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            if path.exists() and not private:
                unfinished.chmod(path.stat().st_mode)
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
