"""Experiments and their trials in the record store."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Table, func, select, tuple_

from butfor.experiments.results import ExperimentSetup, Trial, known_fields
from butfor.server.model.scope import Scope
from butfor.server.store.stores import Stores
from butfor.server.store.tables.experiments import experiment_trials as trials
from butfor.server.store.tables.experiments import experiments
from butfor.server.store.tombstones import source_mark, standing_marks
from butfor.server.store.upserts import insert

CONTENT = ("input", "expected", "output", "trajectory")

_PLAIN = ("position", "repeat", "source_trace_id", "outcome", "cost", "duration_ms")
_READ_AT_ONCE = 200


@dataclass(slots=True)
class ExperimentRow:
    id: str
    tenant: str
    setup: ExperimentSetup
    created_ns: int


class ExperimentStore:
    def __init__(self, stores: Stores) -> None:
        self._records = stores.records
        self._subjects = stores.subjects

    def _visible(self, scope: Scope, table: Table) -> ColumnElement[bool]:
        in_project, tenant = table.c.project == scope.project, self._subjects.mark(scope, scope.tenant)
        return in_project & (table.c.tenant == tenant) if tenant else in_project

    def add(self, scope: Scope, experiment_id: str, setup: ExperimentSetup) -> None:
        row = {
            "id": experiment_id,
            "setup": asdict(setup),
            "actor": scope.actor,
            "created_ns": time.time_ns(),
        }
        self._records.put(scope, experiments, row | {"tenant": self._subjects.mark(scope, scope.tenant)})

    def get(self, scope: Scope, experiment_id: str) -> ExperimentRow | None:
        return next(iter(self._rows(scope, experiments.c.id == experiment_id)), None)

    def newest(self, scope: Scope, before_ns: int) -> Iterator[ExperimentRow]:
        while rows := self._rows(scope, experiments.c.created_ns < before_ns):
            yield from rows
            before_ns = rows[-1].created_ns

    def remove(self, scope: Scope, experiment_id: str) -> bool:
        with self._records.writing() as connection:
            own = self._visible(scope, experiments), experiments.c.id == experiment_id
            if not connection.execute(experiments.delete().where(*own)).rowcount:
                return False
            connection.execute(trials.delete().where(self._of(scope, experiment_id)))
            return True

    def put_trials(self, scope: Scope, experiment: ExperimentRow, found: Sequence[Trial]) -> None:
        """A pass or a failure stands for good. Only what could not be scored is replaced."""
        place = {"project": scope.project, "experiment_id": experiment.id, "tenant": experiment.tenant}
        rows = [place | _columns(trial) for trial in found]
        adding = insert(trials)
        replaced = {
            column.name: adding.excluded[column.name] for column in trials.c if not column.primary_key
        }
        statement = adding.on_conflict_do_update(
            index_elements=trials.primary_key, set_=replaced, where=trials.c.outcome == "unscored"
        )
        with self._records.writing() as connection:
            still_there = select(experiments.c.id).filter_by(project=scope.project, id=experiment.id)
            marks = [source_mark(trial.source_trace_id or "") for trial in found]
            erased = standing_marks(connection, scope, set(marks))
            rows = [row for row, mark in zip(rows, marks, strict=True) if mark not in erased]
            if rows and connection.scalar(still_there):
                connection.execute(statement, rows)

    def trials(
        self,
        scope: Scope,
        experiment_id: str,
        *,
        with_content: bool = False,
        position: int | None = None,
        start: tuple[int, int] = (0, 0),
        limit: int | None = None,
    ) -> list[Trial]:
        order = trials.c.position, trials.c.repeat
        columns = [trials.c[name] for name in (*_PLAIN, "summary", *["content"] * with_content)]
        chosen = select(*columns).where(self._of(scope, experiment_id), tuple_(*order) >= start)
        if position is not None:
            chosen = chosen.where(trials.c.position == position)
        with self._records.reading() as connection:
            rows = connection.execute(chosen.order_by(*order).limit(limit)).mappings().all()
        return [Trial.from_json({**row, **row["summary"], **row.get("content", {})}) for row in rows]

    def case_counts(self, scope: Scope, experiment_ids: Collection[str]) -> dict[str, list[Any]]:
        """A row for each case that has run, with nothing to unseal."""
        chosen = select(
            trials.c.experiment_id,
            func.count().filter(trials.c.outcome == "pass").label("passed"),
            func.count().filter(trials.c.outcome == "fail").label("failed"),
            func.count().label("runs"),
            func.sum(trials.c.cost).label("cost"),
            func.avg(trials.c.duration_ms).label("duration_ms"),
        ).where(trials.c.project == scope.project, trials.c.experiment_id.in_(experiment_ids))
        found = defaultdict(list)
        with self._records.reading() as connection:
            for row in connection.execute(chosen.group_by(trials.c.experiment_id, trials.c.position)):
                found[row.experiment_id].append(row)
        return found

    def _of(self, scope: Scope, experiment_id: str) -> ColumnElement[bool]:
        return self._visible(scope, trials) & (trials.c.experiment_id == experiment_id)

    def _rows(self, scope: Scope, condition: ColumnElement[bool]) -> list[ExperimentRow]:
        chosen = select(experiments).where(self._visible(scope, experiments), condition)
        with self._records.reading() as connection:
            rows = connection.execute(
                chosen.order_by(experiments.c.created_ns.desc()).limit(_READ_AT_ONCE)
            ).all()
        return [
            ExperimentRow(
                row.id,
                row.tenant,
                ExperimentSetup(**known_fields(ExperimentSetup, row.setup)),
                row.created_ns,
            )
            for row in rows
        ]


def _columns(trial: Trial) -> dict[str, Any]:
    summary = trial.to_json()
    plain = {name: summary.pop(name) for name in _PLAIN}
    content = {name: summary.pop(name) for name in CONTENT}
    return plain | {"summary": summary, "content": content, "created_ns": time.time_ns()}
