"""The next version of a dataset, which writes only the cases that it touches.

A large change takes several transactions. Its rows stay unseen until the last gives the dataset its version.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, literal, select

from butfor.server.evaluation.datasets.model import DatasetChange
from butfor.server.evaluation.datasets.rows import CaseRow
from butfor.server.evaluation.datasets.store import (
    in_version,
    of_dataset,
)
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.store.batches import in_batches
from butfor.server.store.records import Records
from butfor.server.store.tables.datasets import dataset_cases as cases
from butfor.server.store.tombstones import case_mark, source_mark, standing_marks

_ROWS_AT_ONCE = 2000
_CHARACTERS_AT_ONCE = 2**24
_TURN_SECONDS = 0.5
_OUTLINE = (cases.c.key, cases.c.position, cases.c.since, cases.c.digest, cases.c.source_trace_id)
_AT_PLACE = (cases.c.position == bindparam("at_position"), cases.c.since == bindparam("at_since"))


def standing_cases(
    connection: Connection, scope: Scope, dataset_id: str, version: int, keys: Sequence[str] | None
) -> dict[str, Row[Any]]:
    """The version's cases that have these keys, or all."""
    chosen = select(*_OUTLINE).where(of_dataset(scope, dataset_id), in_version(version))
    if keys is None:
        return {row.key: row for row in connection.execute(chosen)}
    batches = in_batches(keys, _ROWS_AT_ONCE)
    return {
        row.key: row for some in batches for row in connection.execute(chosen.where(cases.c.key.in_(some)))
    }


def _marks(row: CaseRow) -> list[str]:
    return [case_mark(row.digest), *([source_mark(row.source_trace_id)] if row.source_trace_id else [])]


def not_erased(connection: Connection, scope: Scope, rows: Sequence[CaseRow]) -> list[CaseRow]:
    erased = standing_marks(connection, scope, [mark for row in rows for mark in _marks(row)])
    return [row for row in rows if erased.isdisjoint(_marks(row))]


def _portions(rows: Sequence[CaseRow]) -> Iterator[list[CaseRow]]:
    portion, size = list[CaseRow](), 0
    for row in rows:
        portion.append(row)
        size += len(row.body) + len(row.recording or "")
        if len(portion) == _ROWS_AT_ONCE or size > _CHARACTERS_AT_ONCE:
            yield portion
            portion, size = [], 0
    yield portion


@dataclass(slots=True)
class Draft:
    """The next version, while it is written."""

    records: Records
    connection: Connection
    scope: Scope
    dataset_id: str
    change: DatasetChange
    _turn_began: float = field(default_factory=monotonic)

    @property
    def _number(self) -> int:
        return self.change.version + 1

    def standing(self, keys: Sequence[str] | None) -> dict[str, Row[Any]]:
        return standing_cases(self.connection, self.scope, self.dataset_id, self.change.version, keys)

    def sources_among(self, trace_ids: Collection[str]) -> set[str]:
        """Those of the runs that the dataset has a case of."""
        chosen = select(cases.c.source_trace_id).where(
            of_dataset(self.scope, self.dataset_id), in_version(self.change.version)
        )
        return set(self.connection.scalars(chosen.where(cases.c.source_trace_id.in_(trace_ids))))

    def put(self, rows: Sequence[CaseRow], *, replace_all: bool = False) -> None:
        """Add each, or replace the case that has its id. With `replace_all`, remove the others."""
        last = (
            self.connection.scalar(
                select(func.max(cases.c.position)).where(of_dataset(self.scope, self.dataset_id))
            )
            or 0
        )
        common = {"project": self.scope.project, "dataset_id": self.dataset_id, "since": self._number}
        for number, portion in enumerate(_portions(rows)):
            if number:
                self._give_way()
            kept = not_erased(self.connection, self.scope, portion)
            self.change.erased += len(portion) - len(kept)
            standing = self.standing([row.key for row in kept])
            fresh, replaced, _ = tally(self.change, kept, standing, False)
            self._close(replaced)
            values = []
            for row in fresh:
                own = {name: getattr(row, name) for name in CaseRow.__slots__}
                if before := standing.get(row.key):
                    # An erasure finds a case by its run, so an edit does not lose the reference.
                    own["source_trace_id"] = row.source_trace_id or before.source_trace_id
                values.append(common | own | {"position": before.position if before else (last := last + 1)})
            if values:
                self.connection.execute(cases.insert(), values)
        if replace_all:
            keys = {row.key for row in rows}
            self.remove([row for row in self.standing(None).values() if row.key not in keys])

    def put_one(self, row: CaseRow) -> None:
        self.put([row])
        if self.change.erased:
            raise BadQuestionError("An erasure has removed this case, so it cannot be stored again.")

    def discard_unfinished(self) -> None:
        """The rows of a change that failed, or during which the server stopped."""
        of_ours, latest = of_dataset(self.scope, self.dataset_id), self.change.version
        self.connection.execute(
            cases.delete().where(of_ours, cases.c.until.is_(None), cases.c.since > latest)
        )
        self.connection.execute(cases.update().where(of_ours, cases.c.until > latest).values(until=None))

    def _give_way(self) -> None:
        """To the record store's other writers."""
        if monotonic() > self._turn_began + _TURN_SECONDS:
            self.records.give_way(self.connection)
            self._turn_began = monotonic()

    def remove(self, standing: Collection[Row[Any]]) -> None:
        self._close_in_turns(standing)
        self.change.removed += len(standing)

    def restore(self, version: int) -> None:
        of_ours, standing = of_dataset(self.scope, self.dataset_id), self.standing(None)
        wanted = self.connection.execute(select(*_OUTLINE).where(of_ours, in_version(version))).all()
        fresh, replaced, dropped = tally(self.change, wanted, standing, True)
        self._close_in_turns([*replaced, *dropped])
        copied = [column for column in cases.c if column.name not in ("position", "since", "until")]
        old = select(*copied, bindparam("to_position"), literal(self._number)).where(of_ours, *_AT_PLACE)
        copying = cases.insert().from_select([*copied, cases.c.position, cases.c.since], old)
        moves = [
            place | {"to_position": standing.get(row.key, row).position}
            for row, place in zip(fresh, _places(fresh), strict=True)
        ]
        for some in in_batches(moves, _ROWS_AT_ONCE):
            self.connection.execute(copying, some)
            self._give_way()

    def _close_in_turns(self, standing: Collection[Row[Any]]) -> None:
        for some in in_batches(standing, _ROWS_AT_ONCE):
            self._close(some)
            self._give_way()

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
