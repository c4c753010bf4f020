"""The steps of a migration. How far it has come is kept in the cluster, which starts no server meanwhile."""

import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from butfor.server import safeguards
from butfor.server.ledger.reports import Audit
from butfor.server.ledger.service import Ledger
from butfor.server.migrating.blobs import clear_blobs, copy_blobs, count_blobs, has_blobs
from butfor.server.migrating.records import clear_records, copy_records, count_records
from butfor.server.migrating.report import CannotMigrate, Counts, Migrated, Progress
from butfor.server.migrating.rows import Insert, copy_rows, engine_tables, take_back
from butfor.server.migrating.source import Source, open_source
from butfor.server.model.scope import Scope
from butfor.server.settings import Settings
from butfor.server.store.blob_places import Place
from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster.blobs import open_blobs
from butfor.server.store.cluster.engine import ServerEngine
from butfor.server.store.cluster.opening import KEYRING, MIGRATING, open_cluster
from butfor.server.store.cluster.peers import ClusterPeers
from butfor.server.store.cluster.records import PostgresRecords
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.stores import Stores

_MIGRATED = "migrated from "  # and a folder's fingerprint
_GLANCE_SECONDS = 0.1
_RUN_AGAIN = "Run `butfor migrate` again to go on."


@dataclass(slots=True)
class _State:
    installation: str
    fingerprint: str  # of the folder that the cluster holds a part of. Empty if it must be emptied
    last_insert: Insert | None = None
    is_counted: bool = False  # from then on the cluster has rows of its own: those of the audit


def migrate(data_dir: Path | None, progress: Progress) -> Migrated:
    """The engine opens one folder in a process, so this takes a process of its own."""
    try:
        settings = safeguards.settings({"data_dir": data_dir} if data_dir else {})
        if not (settings.postgres_url and settings.clickhouse_url and settings.s3_url):
            raise CannotMigrate(
                "Name the cluster with BUTFOR_POSTGRES_URL, BUTFOR_CLICKHOUSE_URL and BUTFOR_S3_URL."
            )
        path, keys = settings.data_dir.expanduser().resolve(), safeguards.encryption_keys(settings)
        with ExitStack() as stack:
            source, url = open_source(path, keys, stack), settings.postgres_url.get_secret_value()
            return _Migration(source, settings, url, stack, progress).run(path, keys)
    except (UnusableFolderError, safeguards.CannotStart) as error:
        raise CannotMigrate(str(error)) from None
    except StoreUnavailableError as error:
        raise CannotMigrate(f"{error}. {_RUN_AGAIN}") from None
    except OSError as error:
        raise CannotMigrate(f"{error.strerror}{f': {error.filename}' if error.filename else ''}.") from None


def _in_use(store: str, remedy: str) -> CannotMigrate:
    return CannotMigrate(f"{store} holds other data of Butfor. Name an empty {remedy}.")


class _Migration:
    _state: _State
    _engine: ServerEngine
    _blobs: Place

    def __init__(
        self, source: Source, settings: Settings, url: str, stack: ExitStack, progress: Progress
    ) -> None:
        self._source, self._settings, self._stack, self._progress = source, settings, stack, progress
        self._peers = stack.enter_context(closing(ClusterPeers(url)))
        self._facts, self._url = self._peers.coordination, url
        if not (only_one := self._peers.lock(MIGRATING)).acquire(blocking=False):
            raise CannotMigrate("Another `butfor migrate` is filling this cluster.")
        stack.callback(only_one.release)
        self._tables = engine_tables(source.engine)

    def run(self, path: Path, keys: OperatorKeys) -> Migrated:
        source = self._source
        if done := self._facts.fact(_MIGRATED + source.fingerprint):
            self._facts.set_fact(MIGRATING, None)
            return replace(msgspec.json.decode(done, type=Migrated), was_done_before=True)
        with self._peers.lock("opening"):  # so that no server starts between the look and the note
            self._claim()
        if self._state.fingerprint != source.fingerprint:
            self._start_over()
        rows = {table.name: table.count(source.engine) for table in self._tables}
        counts = Counts(count_records(source.records), rows, count_blobs(source.blobs))
        if not self._state.is_counted:
            self._copy(counts)
            self._compare(counts)
        audits = self._audit(keys)
        passed = all(audit.status == "passed" for audit in audits.values())
        migrated = Migrated(
            str(path), bool(source.keyring), counts, source.engine.detached_parts(), audits, passed
        )
        self._facts.set_fact(_MIGRATED + source.fingerprint, msgspec.json.encode(migrated))
        self._facts.set_fact(MIGRATING, None)
        return migrated

    def _save(self) -> None:
        self._peers.require_held()
        self._facts.set_fact(MIGRATING, msgspec.json.encode(self._state))

    def _claim(self) -> None:
        source, noted = self._source, self._facts.fact(MIGRATING)
        fresh = _State(source.installation, source.fingerprint)
        self._state = msgspec.json.decode(noted, type=_State) if noted else fresh
        # Sealed values are copied as they are, so it needs no key.
        self._records = self._stack.enter_context(closing(PostgresRecords(self._url, Cipher(), self._peers)))
        if self._state.installation != source.installation or (
            not noted and count_records(self._records)["installation_keys"]
        ):
            raise _in_use("PostgreSQL's database", "one in BUTFOR_POSTGRES_URL")
        self._blobs = open_blobs(self._settings, Cipher(), self._records).place
        if not noted and has_blobs(self._blobs):
            raise _in_use("The object store", "prefix in BUTFOR_S3_URL")
        engine = ServerEngine(self._settings, self._peers, source.installation)
        self._engine = self._stack.enter_context(closing(engine))
        if not noted and any(table.count(engine) for table in self._tables):
            raise _in_use("ClickHouse's database", "one in BUTFOR_CLICKHOUSE_URL")
        self._save()

    def _start_over(self) -> None:
        """What was copied may have been changed or erased in the folder since."""
        self._progress("Removing what was copied before", 0, 0)
        self._state.fingerprint = ""
        self._save()
        if self._state.last_insert:
            take_back(self._engine, self._tables, self._state.last_insert, of_all=True)
        clear_blobs(self._blobs)
        clear_records(self._records)
        self._state = _State(self._source.installation, self._source.fingerprint)
        self._save()

    def _follow(self, what: str, done: int, total: int, steps: Iterable[int]) -> None:
        if done < total:
            self._progress(f"Copying {what}", done, total)
        for count in steps:
            done += count
            self._progress(f"Copying {what}", min(done, total), total)

    def _copy(self, counts: Counts) -> None:
        source = self._source
        self._facts.set_fact(KEYRING, source.keyring)
        there = sum((count_records(self._records) | {"projects": counts.records["projects"]}).values())
        self._follow(
            "records", there, sum(counts.records.values()), copy_records(source.records, self._records)
        )
        self._follow("blobs", 0, counts.blobs, copy_blobs(source.blobs, self._blobs))
        if last := self._state.last_insert:
            take_back(self._engine, self._tables, last, of_all=False)
        for table in self._tables:
            if not last or table.name >= last.table:
                after = last.after if last and table.name == last.table else ()
                steps = copy_rows(source.engine, self._engine, table, after, self._note)
                self._follow(table.name, table.count(self._engine), counts.span_store[table.name], steps)

    def _note(self, insert: Insert) -> None:
        self._state.last_insert = insert
        self._save()

    def _compare(self, expected: Counts) -> None:
        self._progress("Counting", 0, 0)
        rows = {table.name: table.count(self._engine) for table in self._tables}
        differences = expected.differences(
            Counts(count_records(self._records), rows, count_blobs(self._blobs))
        )
        if differences:
            self._state.fingerprint = ""
        self._state.is_counted = not differences
        self._save()
        if differences:
            raise CannotMigrate(
                f"The cluster holds {', '.join(differences)}. No server will start on it. "
                "`butfor migrate` will copy everything anew."
            )

    def _audit(self, keys: OperatorKeys) -> dict[str, Audit]:
        latest = self._source.engine.rows("SELECT project, max(received_ns) FROM spans GROUP BY project", {})
        with ExitStack() as stack:
            backends = open_cluster(self._settings, keys, stack, {row[0]: row[1] for row in latest})
            stores = stack.enter_context(closing(Stores(backends, 0)))
            ledger = stack.enter_context(closing(Ledger(stores, self._settings)))
            projects, audits = stores.records.project_ids(), dict[str, Audit]()
            for project in projects:
                self._progress("Auditing the projects' ledgers", len(audits), len(projects))
                audits[project] = _audit(ledger, Scope(project, "admin"))
            self._progress("Auditing the projects' ledgers", len(audits), len(projects))
            return audits


def _audit(ledger: Ledger, project: Scope) -> Audit:
    audit = ledger.start_audit(project)
    while audit.status == "running":
        time.sleep(_GLANCE_SECONDS)
        audit = ledger.audit(project, audit.id) or audit
    if audit.status == "interrupted":
        raise CannotMigrate(f"The audit of {project.project} broke off. {audit.error} {_RUN_AGAIN}")
    return audit
