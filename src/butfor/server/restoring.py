"""Makes a data folder from a backup, with no server. Nothing can be served until the erasures are done."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from butfor.contract.backups import BadBackupError, Manifest
from butfor.server import safeguards
from butfor.server.access.log import Act
from butfor.server.backups.archive import Archive
from butfor.server.backups.catching_up import Reapplied, catch_up, end_sign_ins
from butfor.server.backups.erasure_list import BadListError, ErasureList, list_in_folder, parse_list
from butfor.server.backups.staging import staged
from butfor.server.model.scope import Scope
from butfor.server.privacy.eraser import Eraser
from butfor.server.settings import Settings
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.folder import TRIAL
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.stores import Stores

_GLANCE_SECONDS = 0.2
_ROWS_IN_PARTS = "SELECT total_rows FROM system.tables WHERE database = currentDatabase() AND name = 'spans'"

Erasures = bytes | Path | None  # a list, or a data folder


class CannotRestore(Exception):  # noqa: N818
    """The message says why, for the person who asked."""


@dataclass(frozen=True, slots=True)
class Checked:
    backup: Manifest
    contents_read: bool  # false for an encrypted one without its key
    erasures_listed_at: datetime | None


@dataclass(frozen=True, slots=True)
class Restored:
    backup: Manifest
    data_dir: str
    is_trial: bool
    spans: dict[str, int]  # by project
    erasures_listed_at: datetime | None
    reapplied: Reapplied


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (BadBackupError, BadListError, UnusableFolderError, safeguards.CannotStart) as error:
        raise CannotRestore(str(error)) from None
    except StoreUnavailableError as error:
        raise CannotRestore(f"{error}.") from None
    except OSError as error:
        raise CannotRestore(
            f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
        ) from None


def _listed(erasures: Erasures, manifest: Manifest) -> ErasureList | None:
    if erasures is None:
        return None
    listed = list_in_folder(erasures) if isinstance(erasures, Path) else parse_list(erasures)
    if listed.installation != manifest["installation"]:
        raise BadListError("The erasures are those of another installation than the backup's.")
    return listed


def check(file: IO[bytes], erasures: Erasures) -> Checked:
    with _explained():
        keys, archive = safeguards.encryption_keys(safeguards.settings({})), Archive(file)
        listed = _listed(erasures, archive.manifest)
        archive.check(keys)
    is_read = bool(keys.current) or not archive.manifest["encrypted"]
    return Checked(archive.manifest, is_read, listed.taken_at if listed else None)


def restore(
    file: IO[bytes], data_dir: Path | None, erasures: Erasures, is_trial: bool, say: Callable[[str], None]
) -> Restored:
    """The engine opens one folder in a process, so this takes a process of its own."""
    with _explained():
        settings, archive = safeguards.settings({"data_dir": data_dir} if data_dir else {}), Archive(file)
        manifest, target = archive.manifest, settings.data_dir.expanduser().resolve()
        keys = safeguards.encryption_keys(settings) if manifest["encrypted"] else OperatorKeys()
        listed = _listed(erasures, manifest)
        with staged(target) as staging:
            say("Unpacking the backup.")
            archive.unpack(keys, staging)
            (staging / TRIAL).touch()
            with closing(Stores(staging, 0, keys)) as stores:
                _require_every_part(stores, manifest)
                end_sign_ins(stores)
                reapplied = catch_up(stores, listed) if listed else Reapplied()
                spans = _finish(settings, stores, manifest, say)
            if not is_trial:
                (staging / TRIAL).unlink()
    return Restored(manifest, str(target), is_trial, spans, listed.taken_at if listed else None, reapplied)


def _require_every_part(stores: Stores, manifest: Manifest) -> None:
    ((found,),) = stores.engine.rows(_ROWS_IN_PARTS, {})
    if found != (expected := manifest["rows"].get("spans", 0)):
        raise BadBackupError(f"The span store could read only {found:,} of the backup's {expected:,} rows.")


def _finish(
    settings: Settings, stores: Stores, manifest: Manifest, say: Callable[[str], None]
) -> dict[str, int]:
    from butfor.server.wiring import wire

    projects = [Scope(project_id, "admin") for project_id in stores.records.project_ids()]
    with ExitStack() as stack:
        services = wire(settings, stores, "", stack)
        act = Act("restore_backup", manifest["id"], {"taken_at": manifest["taken_at"]})
        for project in projects:
            services.access.log.add_outcome(project, services.access.log.add(project, "change", act), True)
        _erase(services.privacy.eraser, projects, say)
    return {project.project: stores.spans.counts(project).spans for project in projects}


def _erase(eraser: Eraser, projects: list[Scope], say: Callable[[str], None]) -> None:
    if count := sum(len(eraser.records.unfinished(project)) for project in projects):
        say(f"Applying {count:,} erasure{'s' * (count > 1)}.")
    while True:
        for project in projects:
            for _ in eraser.work(project):
                pass
        if not (projects := [project for project in projects if eraser.records.unfinished(project)]):
            return
        time.sleep(_GLANCE_SECONDS)
