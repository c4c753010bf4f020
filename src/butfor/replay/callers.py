"""Whose code is running: the application's, or a library's."""

import sys
from collections.abc import Iterator
from pathlib import Path
from sysconfig import get_paths
from types import FrameType

_INSTALLED = tuple({get_paths()["purelib"], get_paths()["platlib"]})
_PLUMBING = (get_paths()["stdlib"], str(Path(__file__).parent), "<frozen")
LIBRARIES = (*_INSTALLED, *_PLUMBING)


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_applications_doing(package: str) -> bool:
    """By the nearest caller beyond the standard library. `package` is the entry's, which may be installed."""
    for frame in callers():
        name, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
        if file.startswith(_INSTALLED) and not name.startswith(__package__):
            return bool(name.partition(".")[0] == package)
        if not file.startswith(_PLUMBING):
            return True
    return False
