"""The versions of what an installation stores, and the refusal of newer ones.

`docs/storage.md` says when each rises.
"""

import re
from importlib.metadata import version
from typing import Annotated

import msgspec

from butfor.contract.formats import too_new
from butfor.server.store.errors import UnusableFolderError

FORMAT = 1  # of a data folder or a cluster's stores
REVISION = "0001"  # the last of `migrations/versions`, which count from 0001

EngineVersion = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}\.[0-9]{1,9}(\.[\w.+-]{0,20})?\Z")]


class Stamp(msgspec.Struct, frozen=True):
    """Every later version keeps these two as they are, so that this one can say why it refuses."""

    format: Annotated[int, msgspec.Meta(ge=1)]
    version: str = ""  # of the Butfor that wrote it


def our_stamp() -> Stamp:
    return Stamp(FORMAT, version("butfor"))


def engine_release(engine: str) -> list[int]:
    return [int(number) for number in engine.split(".")[:2]]


def require_format(what: str, found: Stamp) -> None:
    if found.format > FORMAT:
        raise UnusableFolderError(too_new(what, found.format, FORMAT, found.version))


def require_revision(what: str, found: object, writer: str = "") -> None:
    if not (isinstance(found, str) and re.fullmatch(r"(?!0000)[0-9]{4}", found)):
        raise UnusableFolderError(
            f"{what} has revision {found!a:.40}, which Butfor {version('butfor')} does not know. "
            f"It reads up to revision {REVISION}."
        )
    if found > REVISION:
        raise UnusableFolderError(too_new(what, found, REVISION, writer, "revision"))


def require_engine(what: str, found: str) -> None:
    if engine_release(found) > engine_release(ours := version("chdb-core")):
        raise UnusableFolderError(
            f"{what} was written by chdb-core {found}, and {ours} would hide its data. "
            f"Install chdb-core {found} or later."
        )
