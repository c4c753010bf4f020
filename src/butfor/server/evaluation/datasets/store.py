"""Reading datasets at any version."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, null, or_, select

from butfor.server.evaluation.datasets.model import (
    CaseChange,
    CaseReference,
    Dataset,
    DatasetCase,
    DatasetVersion,
)
from butfor.server.evaluation.datasets.rows import stored_case
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.records import Records
from butfor.server.store.subjects import Subjects
from butfor.server.store.tables.datasets import dataset_cases as cases
from butfor.server.store.tables.datasets import dataset_versions as versions
from butfor.server.store.tables.datasets import datasets

_PAGE_CHARACTERS = 16 * 2**20


def of_dataset(scope: Scope, dataset_id: str) -> ColumnElement[bool]:
    return (cases.c.project == scope.project) & (cases.c.dataset_id == dataset_id)


def in_version(version: int | ColumnElement[int]) -> ColumnElement[bool]:
    # "+ 0" keeps SQLite from reading by this index and sorting the whole dataset for each page.
    return (cases.c.since <= version) & or_(cases.c.until + 0 > version, (cases.c.until + 0).is_(None))


def count_cases(connection: Connection, scope: Scope, dataset_id: str, version: int) -> int:
    counted = select(func.count()).where(of_dataset(scope, dataset_id), in_version(version))
    return connection.scalar(counted) or 0


def named(connection: Connection, scope: Scope, name: str) -> Row[Any] | None:
    chosen = select(datasets).where(datasets.c.project == scope.project, datasets.c.name == name)
    return connection.execute(chosen).first()


def unknown_dataset(name: str) -> NotFoundError:
    return NotFoundError(f"No dataset is called “{name}”. `butfor datasets` lists them.")


def _selected(scope: Scope, dataset: Dataset, recordings: bool) -> Select[Any]:
    light = (cases.c[name] for name in ("position", "since", "until", "source_trace_id", "steps", "body"))
    recording = cases.c.recording if recordings else null().label("recording")
    return select(*light, recording).where(of_dataset(scope, dataset.id))


class DatasetStore:
    def __init__(self, records: Records, subjects: Subjects) -> None:
        self._records = records
        self._subjects = subjects

    def all(self, scope: Scope) -> list[Dataset]:
        """The last to have changed comes first."""
        chosen = select(datasets).where(datasets.c.project == scope.project)
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(datasets.c.changed_ns.desc())).all()
            return [self._described(connection, scope, row, row.version) for row in found]

    def get(self, scope: Scope, name: str, version: int | None) -> Dataset:
        with self._records.reading() as connection:
            if not (row := named(connection, scope, name)):
                raise unknown_dataset(name)
            if version is not None and version > row.version:
                raise NotFoundError(f"“{name}” has no version {version}. Its latest is {row.version}.")
            return self._described(connection, scope, row, row.version if version is None else version)

    def _described(self, connection: Connection, scope: Scope, row: Row[Any], version: int) -> Dataset:
        count, times = count_cases(connection, scope, row.id, version), (row.created_ns, row.changed_ns)
        return Dataset(row.id, row.name, row.description, version, row.version, count, *map(moment, times))

    def history(
        self, scope: Scope, dataset: Dataset, before: int | None, limit: int, names: dict[str, str]
    ) -> Page[DatasetVersion]:
        chosen = select(versions).where(
            versions.c.project == scope.project,
            versions.c.dataset_id == dataset.id,
            versions.c.version < (before or dataset.latest_version + 1),
        )
        with self._records.reading() as connection:
            rows = connection.execute(chosen.order_by(versions.c.version.desc()).limit(limit)).all()
        found = [
            DatasetVersion(
                *(
                    row.version,
                    moment(row.created_ns),
                    row.actor,
                    names.get(row.actor, "Someone who has left"),
                ),
                *(row.action, row.note, row.added, row.edited, row.removed, row.cases),
            )
            for row in rows
        ]
        return Page(found, str(found[-1].version) if found and found[-1].version > 1 else None)

    def case(self, scope: Scope, dataset: Dataset, case_id: str) -> DatasetCase:
        key = cases.c.key == self._subjects.mark(scope, case_id)
        with self._records.reading() as connection:
            chosen = _selected(scope, dataset, True).where(key, in_version(dataset.version))
            if not (row := connection.execute(chosen).first()):
                raise NotFoundError(f"{dataset.name}@{dataset.version} has no case “{case_id}”.")
        return stored_case(row)

    def made_from(self, scope: Scope, trace_ids: Collection[str], limit: int) -> list[CaseReference]:
        """In the latest version of each dataset."""
        its_dataset = (datasets.c.project == cases.c.project) & (datasets.c.id == cases.c.dataset_id)
        chosen = (
            select(datasets.c.name, cases.c.body)
            .join_from(cases, datasets, its_dataset)
            .where(cases.c.project == scope.project, cases.c.source_trace_id.in_(trace_ids))
            .where(in_version(datasets.c.version))
        )
        with self._records.reading() as connection:
            rows = connection.execute(chosen.order_by(datasets.c.name, cases.c.position).limit(limit))
            return [CaseReference(row.name, json.loads(row.body)["id"]) for row in rows]

    def page(
        self, scope: Scope, dataset: Dataset, after: int, limit: int, recordings: bool, text: str = ""
    ) -> Page[DatasetCase]:
        """In the order in which they were added. `text` is searched for in all but the recording."""
        chosen = _selected(scope, dataset, recordings).where(in_version(dataset.version))
        chosen = chosen.where(cases.c.position > after).order_by(cases.c.position)
        found: list[DatasetCase] = []
        size, wanted = 0, text.casefold()
        with self._records.reading() as connection, connection.execute(chosen) as rows:
            for row in rows:
                if wanted and wanted not in row.body.casefold() and wanted != row.source_trace_id:
                    continue
                if len(found) == limit or size > _PAGE_CHARACTERS:
                    return Page(found, str(after))
                found.append(stored_case(row))
                size, after = size + len(row.body) + len(row.recording or ""), row.position
        return Page(found)

    def pages(self, scope: Scope, dataset: Dataset) -> Iterator[list[DatasetCase]]:
        """Every case, with its recording. No transaction stays open between two pages."""
        cursor: str | None = "0"
        while cursor:
            page = self.page(scope, dataset, int(cursor), 1000, True)
            yield page.items
            cursor = page.next_cursor

    def changes(self, scope: Scope, dataset: Dataset, after: int, limit: int) -> Page[CaseChange]:
        """What the dataset's version changed."""
        touched = or_(cases.c.since == dataset.version, cases.c.until + 0 == dataset.version)
        chosen = _selected(scope, dataset, False).where(touched, cases.c.position > after)
        found: dict[int, CaseChange] = {}
        with self._records.reading() as connection:
            for row in connection.execute(chosen.order_by(cases.c.position).limit(2 * limit + 1)).all():
                if len(found) == limit and row.position not in found:
                    return Page(list(found.values()), str(max(found)))
                change = found.setdefault(row.position, CaseChange(None, None))
                setattr(change, "after" if row.since == dataset.version else "before", stored_case(row))
        return Page(list(found.values()))
