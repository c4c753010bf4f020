"""Changing datasets. Each change is one transaction and one version, and writes only the cases it touches."""

import re
import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, literal, select

from butfor.datasets.files import FILE_SUFFIXES
from butfor.datasets.reading import MAX_CASES
from butfor.server.evaluation.datasets.model import DatasetAction, DatasetChange
from butfor.server.evaluation.datasets.rows import CaseRow
from butfor.server.evaluation.datasets.store import (
    count_cases,
    in_version,
    named,
    of_dataset,
    unknown_dataset,
)
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.datasets import dataset_cases as cases
from butfor.server.store.tables.datasets import dataset_versions as versions
from butfor.server.store.tables.datasets import datasets

_NAME = re.compile(r"\w[\w.-]{0,99}")
_ROWS_AT_ONCE = 5000
_OUTLINE = (cases.c.key, cases.c.position, cases.c.since, cases.c.digest, cases.c.source_trace_id)
_AT_PLACE = (cases.c.position == bindparam("at_position"), cases.c.since == bindparam("at_since"))


class ConflictError(Exception):
    """Somebody else was first."""


def require_good_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name.lower().endswith(FILE_SUFFIXES):
        raise BadQuestionError(
            "A dataset's name has up to 100 letters, digits, dots, hyphens and underscores, "
            "and does not end like a file's, in .csv or .jsonl."
        )


def _standing(
    connection: Connection, scope: Scope, dataset_id: str, keys: Sequence[str] | None
) -> dict[str, Row[Any]]:
    """The latest version's cases that have these keys, or all."""
    chosen = select(*_OUTLINE).where(of_dataset(scope, dataset_id), (cases.c.until + 0).is_(None))
    if keys is None:
        return {row.key: row for row in connection.execute(chosen)}
    batches = (keys[start : start + _ROWS_AT_ONCE] for start in range(0, len(keys), _ROWS_AT_ONCE))
    return {
        row.key: row for some in batches for row in connection.execute(chosen.where(cases.c.key.in_(some)))
    }


@dataclass(slots=True)
class Draft:
    """The next version, while its transaction is open."""

    connection: Connection
    scope: Scope
    dataset_id: str
    change: DatasetChange

    @property
    def _number(self) -> int:
        return self.change.version + 1

    def standing(self, keys: Sequence[str] | None) -> dict[str, Row[Any]]:
        return _standing(self.connection, self.scope, self.dataset_id, keys)

    def sources_among(self, trace_ids: Collection[str]) -> set[str]:
        """Those of the runs that the dataset has a case of."""
        chosen = select(cases.c.source_trace_id).where(
            of_dataset(self.scope, self.dataset_id), in_version(self.change.version)
        )
        return set(self.connection.scalars(chosen.where(cases.c.source_trace_id.in_(trace_ids))))

    def put(self, rows: Sequence[CaseRow], *, replace_all: bool = False) -> None:
        """Add each, or replace the case that has its id. With `replace_all`, remove the others."""
        standing = self.standing(None if replace_all else [row.key for row in rows])
        fresh, replaced, dropped = tally(self.change, rows, standing, replace_all)
        self._close([*replaced, *dropped])
        of_ours = of_dataset(self.scope, self.dataset_id)
        last = self.connection.scalar(select(func.max(cases.c.position)).where(of_ours)) or 0
        common = {"project": self.scope.project, "dataset_id": self.dataset_id, "since": self._number}
        values = []
        for row in fresh:
            own = {name: getattr(row, name) for name in CaseRow.__slots__}
            if before := standing.get(row.key):
                # An erasure finds a case by its run, so an edit does not lose the reference.
                own["source_trace_id"] = row.source_trace_id or before.source_trace_id
            values.append(common | own | {"position": before.position if before else (last := last + 1)})
        for start in range(0, len(values), _ROWS_AT_ONCE):
            self.connection.execute(cases.insert(), values[start : start + _ROWS_AT_ONCE])

    def remove(self, standing: Collection[Row[Any]]) -> None:
        self._close(standing)
        self.change.removed += len(standing)

    def restore(self, version: int) -> None:
        of_ours, standing = of_dataset(self.scope, self.dataset_id), self.standing(None)
        wanted = self.connection.execute(select(*_OUTLINE).where(of_ours, in_version(version))).all()
        fresh, replaced, dropped = tally(self.change, wanted, standing, True)
        self._close([*replaced, *dropped])
        copied = [column for column in cases.c if column.name not in ("position", "since", "until")]
        old = select(*copied, bindparam("to_position"), literal(self._number)).where(of_ours, *_AT_PLACE)
        copying = cases.insert().from_select([*copied, cases.c.position, cases.c.since], old)
        moves = [
            place | {"to_position": standing.get(row.key, row).position}
            for row, place in zip(fresh, _places(fresh), strict=True)
        ]
        if moves:
            self.connection.execute(copying, moves)

    def _close(self, standing: Collection[Row[Any]]) -> None:
        if standing:
            closing = cases.update().where(of_dataset(self.scope, self.dataset_id), *_AT_PLACE)
            self.connection.execute(closing.values(until=self._number), _places(standing))


def _places(rows: Collection[Row[Any]]) -> list[dict[str, int]]:
    return [{"at_position": row.position, "at_since": row.since} for row in rows]


def _differs(row: Any, standing: Row[Any]) -> bool:
    return bool(row.digest != standing.digest or row.source_trace_id not in (None, standing.source_trace_id))


def tally(
    change: DatasetChange, rows: Sequence[Any], standing: dict[str, Row[Any]], replace_all: bool
) -> tuple[list[Any], list[Row[Any]], list[Row[Any]]]:
    """Counts into `change`. Gives the rows to write, those that they replace, and those to remove."""
    fresh = [row for row in rows if row.key not in standing or _differs(row, standing[row.key])]
    replaced = [standing[row.key] for row in fresh if row.key in standing]
    dropped = [standing[key] for key in standing.keys() - {row.key for row in rows}] if replace_all else []
    change.added += len(fresh) - len(replaced)
    change.edited += len(replaced)
    change.removed += len(dropped)
    change.unchanged += len(rows) - len(fresh)
    return fresh, replaced, dropped


class DatasetWriter:
    def __init__(self, records: Records) -> None:
        self._records = records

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
        with self._records.writing() as connection:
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
                standing = _standing(
                    connection, scope, found.id, None if replace_all else [r.key for r in rows]
                )
        tally(change, rows, standing, replace_all)
        change.cases += change.added - change.removed
        change.version += bool(change.added or change.edited or change.removed)
        return change

    @contextmanager
    def changing(
        self, scope: Scope, name: str, action: DatasetAction, note: str = "", *, may_create: bool = False
    ) -> Iterator[Draft]:
        """Writers take turns, and each builds on the latest version, so none loses another's change."""
        with self._records.writing() as connection:
            found = named(connection, scope, name)
            if not (found or may_create):
                raise unknown_dataset(name)
            dataset_id = found.id if found else self._create(connection, scope, name, "")
            change = DatasetChange(name, found.version if found else 0, 0, created=not found)
            yield Draft(connection, scope, dataset_id, change)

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
