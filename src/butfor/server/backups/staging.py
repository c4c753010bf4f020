"""Fills a data folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.folder import KEYRING, LOCK, MANIFEST, RECORDS, RESTORING, TRIAL, sync_folder

_MOVED = ("clickhouse", "blobs", RECORDS, f"{RECORDS}-wal", KEYRING, TRIAL, MANIFEST)
_HARMLESS = frozenset((LOCK, "lost+found"))  # the second is in every new volume


def _require_empty(target: Path) -> None:
    """What an interrupted restore left does not count."""
    names = {path.name for path in target.iterdir()} - _HARMLESS
    if others := names - ({RESTORING, *_MOVED} if RESTORING in names else set()):
        raise UnusableFolderError(
            f"{target} is not empty: it holds {min(others)}. Choose a new folder, or move this one away."
        )


def _clear(target: Path) -> None:
    for path in (target / name for name in (*_MOVED, RESTORING)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _sync_all(top: Path) -> None:
    """At the end, when the system has written most of it by itself."""
    for folder, _, names in os.walk(top):
        for name in names:
            with Path(folder, name).open("rb") as file:
                os.fsync(file.fileno())
        sync_folder(Path(folder))


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Gives a folder within the target, which may be a mount point. No server starts while that is there."""
    is_new = not target.exists()
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (target / LOCK).exists():
        _require_empty(target)
    try:
        held = FileLock(target / LOCK, blocking=False).acquire()
    except Timeout:
        raise UnusableFolderError(
            f"{target} is in use by a Butfor server or by another restore. Choose a new folder."
        ) from None
    with held:
        _require_empty(target)
        try:
            _clear(target)
            (staging := target / RESTORING).mkdir(mode=0o700)
            yield staging
            _sync_all(staging)
            with suppress(PermissionError):  # a volume may be another's
                target.chmod(0o700)
            for name in _MOVED:
                if (staging / name).exists():
                    (staging / name).rename(target / name)
            sync_folder(target)
            shutil.rmtree(staging)
            sync_folder(target)
        except BaseException:
            _clear(target)
            (target / LOCK).unlink(missing_ok=True)
            if is_new:
                target.rmdir()
            raise
