"""Reading a file that a person wrote, and writing one so that a failure leaves the old one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

_MAX_TEXT_CHARACTERS = 8 * 2**20


def read_text(path: Path) -> str:
    """Raises ValueError, with a sentence that can follow the file's name."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            source = file.read(_MAX_TEXT_CHARACTERS + 1)
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ValueError("It is not UTF-8. Save it as that.") from None
    if len(source) > _MAX_TEXT_CHARACTERS:
        raise ValueError(f"It is over {_MAX_TEXT_CHARACTERS >> 20} MiB.")
    return source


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
