"""Takes backups of the running server, and remembers those that were sent whole."""

import logging
import secrets
import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from datetime import datetime

from prometheus_client import Counter
from sqlalchemy import select

from butfor.server.access.log import AccessLog, Act
from butfor.server.backups import archive
from butfor.server.backups.erasure_list import ErasureList, read_list
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment, nanoseconds
from butfor.server.parts import Parts
from butfor.server.privacy.holds import Holds
from butfor.server.store.snapshots import SnapshotExistsError, Snapshots
from butfor.server.store.tables.backups import backups
from butfor.server.store.tables.privacy import erasures

logger = logging.getLogger(__name__)

_ERASURE_PATIENCE_SECONDS = 30
_GLANCE_SECONDS = 0.25
_FAILURES = Counter("butfor_backup_failures", "Backups that were begun and not sent whole.")


ON_A_CLUSTER = (
    "A cluster is backed up with its stores' own tools. Stop the processes that have the role worker, "
    "so that nothing is deleted meanwhile. Then copy PostgreSQL (pg_dump), then ClickHouse (BACKUP DATABASE "
    "on each shard), then the S3 bucket, in that order, and start the workers again."
)


@dataclass(frozen=True, slots=True)
class Backup:
    id: str
    taken_at: datetime  # the moment that it holds
    sent_at: datetime
    bytes: int


class Backups:
    def __init__(self, parts: Parts, holds: Holds, log: AccessLog) -> None:
        self._stores, self._is_closing, self._holds, self._log = parts.stores, parts.is_closing, holds, log
        # Those of an installation from before it moved to a cluster say nothing of the cluster.
        self.last = next(iter(self.newest_first(1)), None) if parts.stores.snapshots else None

    def newest_first(self, limit: int) -> list[Backup]:
        with self._stores.records.reading() as connection:
            rows = connection.execute(select(backups).order_by(backups.c.taken_ns.desc()).limit(limit))
            return [Backup(row.id, moment(row.taken_ns), moment(row.sent_ns), row.bytes) for row in rows]

    def erasure_list(self) -> ErasureList:
        with self._stores.records.reading_one_moment() as connection:
            return read_list(connection)

    def take(self, scope: Scope) -> Generator[bytes]:
        """The file, in pieces. One thread must read it and close it. Raises SnapshotExistsError."""
        if not (snapshots := self._stores.snapshots):
            raise BadQuestionError(ON_A_CLUSTER)
        return self._pieces(scope, snapshots)

    def _pieces(self, scope: Scope, snapshots: Snapshots) -> Generator[bytes]:
        stores, backup_id, size = self._stores, secrets.token_hex(6), 0
        if not snapshots.one_exists:
            self._let_erasures_end()
        try:
            with snapshots.taken(between_removals=self._holds.lock) as snapshot:
                for project_id in stores.records.project_ids():
                    self._log.add(replace(scope, project=project_id), "export", Act("send_backup", backup_id))
                for piece in archive.written(stores, snapshot, backup_id):
                    size += len(piece)
                    yield piece
        except SnapshotExistsError:
            raise
        except BaseException:
            _FAILURES.inc()
            fields = {"event": "backup_failed", "backup": backup_id, "bytes": size}
            logger.warning("A backup was not sent to its end.", extra=fields)
            raise
        self._remember(Backup(backup_id, snapshot.taken_at, moment(time.time_ns()), size))

    def _let_erasures_end(self) -> None:
        """One that is stuck must not stop backups. A restore ends it before anything is served."""
        deadline = time.monotonic() + _ERASURE_PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with self._stores.records.reading() as connection:
                is_erasing = connection.scalar(
                    select(erasures.c.id).where(erasures.c.step != "done").limit(1)
                )
            if not is_erasing or self._is_closing.wait(_GLANCE_SECONDS):
                return

    def _remember(self, sent: Backup) -> None:
        times = {"taken_ns": nanoseconds(sent.taken_at), "sent_ns": nanoseconds(sent.sent_at)}
        with self._stores.records.writing() as connection:
            connection.execute(backups.insert(), {"id": sent.id, "bytes": sent.bytes, **times})
        self.last = sent
        fields = {"event": "backup_sent", "backup": sent.id, "bytes": sent.bytes}
        seconds = round((sent.sent_at - sent.taken_at).total_seconds(), 3)
        logger.info("A backup was sent.", extra=fields | {"seconds": seconds})
