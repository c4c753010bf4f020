"""Making, changing and deleting datasets."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from butfor.datasets.files import FILE_SUFFIXES
from butfor.datasets.reading import MAX_CASES
from butfor.server.evaluation.datasets.draft import Draft, not_erased, standing_cases, tally
from butfor.server.evaluation.datasets.model import DatasetAction, DatasetChange
from butfor.server.evaluation.datasets.rows import CaseRow
from butfor.server.evaluation.datasets.store import (
    count_cases,
    named,
    unknown_dataset,
)
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.store.peers import Lock
from butfor.server.store.records import Records
from butfor.server.store.tables.datasets import dataset_cases as cases
from butfor.server.store.tables.datasets import dataset_versions as versions
from butfor.server.store.tables.datasets import datasets

_NAME = re.compile(r"\w[\w.-]{0,99}")


def require_good_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name.lower().endswith(FILE_SUFFIXES):
        raise BadQuestionError(
            "A dataset's name has up to 100 letters, digits, dots, hyphens and underscores, "
            "and does not end like a file's, in .csv or .jsonl."
        )


class DatasetWriter:
    def __init__(self, records: Records) -> None:
        self._records = records

    def _turn(self, scope: Scope, name: str) -> Lock:
        return self._records.peers.lock(f"change the dataset {scope.project}/{name}")

    def create(self, scope: Scope, name: str, description: str) -> None:
        with self._records.writing() as connection:
            if named(connection, scope, name):
                raise ConflictError(f"There is a dataset called “{name}” already.")
            self._create(connection, scope, name, description)

    def _create(self, connection: Connection, scope: Scope, name: str, description: str) -> str:
        require_good_name(name)
        now, dataset_id = time.time_ns(), secrets.token_hex(6)
        values = {"project": scope.project, "id": dataset_id, "name": name, "description": description}
        connection.execute(datasets.insert().values(**values, version=0, created_ns=now, changed_ns=now))
        return dataset_id

    def describe(self, scope: Scope, name: str, description: str) -> None:
        chosen = datasets.update().where(datasets.c.project == scope.project, datasets.c.name == name)
        with self._records.writing() as connection:
            connection.execute(chosen.values(description=description))

    def delete(self, scope: Scope, name: str) -> None:
        with self._turn(scope, name), self._records.writing() as connection:
            if not (found := named(connection, scope, name)):
                raise unknown_dataset(name)
            for table, own in ((cases, "dataset_id"), (versions, "dataset_id"), (datasets, "id")):
                connection.execute(
                    table.delete().where(table.c.project == scope.project, table.c[own] == found.id)
                )

    def foresee(self, scope: Scope, name: str, rows: Sequence[CaseRow], replace_all: bool) -> DatasetChange:
        """What `Draft.put` would do."""
        require_good_name(name)
        change, standing = DatasetChange(name, 0, 0, created=True), {}
        with self._records.reading() as connection:
            if found := named(connection, scope, name):
                count = count_cases(connection, scope, found.id, found.version)
                change = DatasetChange(name, found.version, count)
                standing = standing_cases(
                    connection, scope, found.id, found.version, None if replace_all else [r.key for r in rows]
                )
            kept = not_erased(connection, scope, rows)
        change.erased = len(rows) - len(kept)
        tally(change, kept, standing, replace_all)
        change.cases += change.added - change.removed
        change.version += bool(change.added or change.edited or change.removed)
        return change

    @contextmanager
    def changing(
        self, scope: Scope, name: str, action: DatasetAction, note: str = "", *, may_create: bool = False
    ) -> Iterator[Draft]:
        """Writers take turns, and each builds on the latest version, so none loses another's change."""
        with self._turn(scope, name), self._records.writing() as connection:
            found = named(connection, scope, name)
            if not (found or may_create):
                raise unknown_dataset(name)
            dataset_id = found.id if found else self._create(connection, scope, name, "")
            change = DatasetChange(name, found.version if found else 0, 0, created=not found)
            draft = Draft(self._records, connection, scope, dataset_id, change)
            draft.discard_unfinished()
            yield draft

            counts = {"added": change.added, "edited": change.edited, "removed": change.removed}
            change.version += any(counts.values())
            change.cases = count_cases(connection, scope, dataset_id, change.version)
            if change.cases > MAX_CASES:
                raise BadQuestionError(f"A dataset holds at most {MAX_CASES:,} cases.")
            if any(counts.values()):
                now = time.time_ns()
                place = {"project": scope.project, "dataset_id": dataset_id, "version": change.version}
                act = {"created_ns": now, "actor": scope.actor, "action": action, "note": note}
                connection.execute(versions.insert().values(**place, **act, **counts, cases=change.cases))
                ours = datasets.update().where(
                    datasets.c.project == scope.project, datasets.c.id == dataset_id
                )
                connection.execute(ours.values(version=change.version, changed_ns=now))
