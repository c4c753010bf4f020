"""What scores, feedback, replays, cases and experiments lose when a run expires or a person is erased."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, RowMapping, Table, func, select, type_coerce

from butfor.server.model.scope import Scope
from butfor.server.privacy.belongings import Person
from butfor.server.privacy.masking import Mask
from butfor.server.store import tombstones as stones
from butfor.server.store.batches import in_batches
from butfor.server.store.outlines import Outlines
from butfor.server.store.sealed import SealedBytes, SealedJson
from butfor.server.store.signals import note_changed
from butfor.server.store.stores import Stores
from butfor.server.store.tables.calibration import calibration_labels
from butfor.server.store.tables.datasets import dataset_cases, dataset_versions, datasets
from butfor.server.store.tables.experiments import experiment_trials, experiments
from butfor.server.store.tables.feedback import feedback
from butfor.server.store.tables.judges import second_opinions
from butfor.server.store.tables.playground import batch_parts
from butfor.server.store.tables.privacy import expired_sources
from butfor.server.store.tables.prompt_monitor import prompt_hits
from butfor.server.store.tables.registry import part_owners
from butfor.server.store.tables.replays import replays
from butfor.server.store.tables.sampling import kept_runs, sampling_policies
from butfor.server.store.tables.scores import evaluation_rules, evaluator_versions, evaluators, scores
from butfor.server.store.upserts import insert

_AT_ONCE = 10_000
_ROWS_A_FETCH = 200

# These copy a run, or stand for one. With a name taken out they would prove something else, so they go whole.
_COPIES = (dataset_cases, experiment_trials, replays, second_opinions)
_WORDED = (
    *(scores, feedback, calibration_labels),
    *(evaluators, evaluator_versions, evaluation_rules, datasets, dataset_versions, experiments),
    part_owners,
    *(sampling_policies, kept_runs),
)
_OUTLIVE_THEIR_RUN = tuple(table for table in _COPIES if "source_trace_id" in table.c)


def _sealed(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if isinstance(column.type, SealedBytes)]


def _masked(mask: Mask, column: Column[Any], stored: bytes) -> Any:
    if isinstance(column.type, SealedJson):
        return mask.value(json.loads(stored), numbers=False)
    return mask.text(stored.decode())


class Evaluations:
    def __init__(self, stores: Stores, project: Scope) -> None:
        self._stores, self._records, self._project = stores, stores.records, project
        self._tombstones = stones.Tombstones(stores.records, stores.subjects)

    def forget_content(self, trace_ids: Collection[str]) -> None:
        """Verdicts, numbers and people's labels stay. The words, which may quote the runs, go."""
        for batch in in_batches(trace_ids, _AT_ONCE):
            with self._records.writing() as connection:
                for trace_id in scores.c.trace_id, scores.c.task_trace_id:
                    self._update(connection, scores, trace_id.in_(batch), reason="")
                    # A judge chooses among the labels of its rubric; a function may return anything.
                    labelled = (
                        trace_id.in_(batch) & (scores.c.source != "judge") & scores.c.label.is_not(None)
                    )
                    note_changed(connection, self._project, self._traces(connection, scores, labelled))
                    self._update(connection, scores, labelled, label=None)
                self._update(connection, feedback, feedback.c.trace_id.in_(batch), text=None)
                self._update(
                    connection, calibration_labels, calibration_labels.c.trace_id.in_(batch), note=""
                )
                for table in replays, second_opinions, prompt_hits:
                    connection.execute(table.delete().where(self._ours(table), table.c.trace_id.in_(batch)))

    def note_whose(self, trace_ids: Collection[str]) -> None:
        """Before these runs expire."""
        sources: set[str] = set()
        with self._records.reading() as connection:
            for batch in in_batches(trace_ids, _AT_ONCE):
                for table in _OUTLIVE_THEIR_RUN:
                    sources |= self._traces(connection, table, table.c.source_trace_id.in_(batch))
        for source, rows in Outlines(self._stores.engine).of_traces(self._project, sources).items():
            tenants = {self._stores.subjects.mark(self._project, row.tenant) for row in rows if row.tenant}
            run = {"project": self._project.project, "source": source, "received_ns": rows[0].received_ns}
            subjects = {row.subject for row in rows} - {""}
            if owners := [run | {"subject": one, "tenant": t} for one in subjects for t in tenants or [""]]:
                with self._records.writing() as connection:
                    connection.execute(insert(expired_sources).on_conflict_do_nothing(), owners)

    def erase(self, person: Person, trace_ids: Collection[str], mask: Mask, held: Collection[str]) -> int:
        """`trace_ids` have lost spans of the person's. Gives the number of cases that went."""
        self.forget_content(trace_ids)
        of_person = self._tombstones.among(self._project, list(map(stones.anywhere_mark, person.subjects)))
        stone = next(iter(of_person.values()))
        theirs = [
            expired_sources.c.subject.in_(person.subjects),
            expired_sources.c.received_ns <= person.until_ns,
        ]
        theirs += [expired_sources.c.tenant == person.tenant_mark] if person.tenant_mark else []
        noted = {row.source for row in self._records.rows(self._project, expired_sources, *theirs)}
        cases = self._count_cases()
        for batch in in_batches(noted.union(trace_ids), _AT_ONCE):
            with self._records.writing() as connection:
                made = select(dataset_cases.c.digest).where(
                    self._ours(dataset_cases), dataset_cases.c.source_trace_id.in_(batch)
                )
                marks = [*map(stones.source_mark, batch), *map(stones.case_mark, connection.scalars(made))]
                self._tombstones.add(connection, self._project, marks, stone)
                for table in _OUTLIVE_THEIR_RUN:
                    connection.execute(
                        table.delete().where(self._ours(table), table.c.source_trace_id.in_(batch))
                    )
        self._records.delete(self._project, expired_sources, *theirs)
        for table in (*_COPIES, *_WORDED) if mask else ():
            self._remove_mentions(table, mask, held, stone)
        self._forget_complaints()
        return max(cases - self._count_cases(), 0)

    def _forget_complaints(self) -> None:
        """After its first sentence a batch's problem may quote a case, and nothing tells which."""
        for row in self._records.rows(self._project, batch_parts):
            first, _, rest = row.problem.partition(". ")
            if rest:
                this = (batch_parts.c.batch_id == row.batch_id) & (batch_parts.c.position == row.position)
                with self._records.writing() as connection:
                    self._update(connection, batch_parts, this, problem=f"{first}.")

    def _remove_mentions(
        self, table: Table, mask: Mask, held: Collection[str], stone: stones.Tombstone
    ) -> None:
        for rows in in_batches(list(self._mentions(table, mask, held)), _ROWS_A_FETCH):
            with self._records.writing() as connection:
                for row, changes in rows:
                    this = [key == row[key.name] for key in table.primary_key]
                    statement = table.delete() if table in _COPIES else table.update().values(changes)
                    connection.execute(statement.where(*this))
                if table is dataset_cases:
                    marks = [stones.case_mark(row["digest"]) for row, _ in rows]
                    self._tombstones.add(connection, self._project, marks, stone)
                if table is scores:
                    note_changed(connection, self._project, {row["trace_id"] for row, _ in rows})

    def _mentions(
        self, table: Table, mask: Mask, held: Collection[str]
    ) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each row's plain columns, and its sealed ones as they should be."""
        sealed = _sealed(table)
        plain = [column for column in table.c if not isinstance(column.type, SealedBytes)]
        as_bytes = (type_coerce(column, SealedBytes).label(column.name) for column in sealed)
        with self._records.reading_one_moment() as connection:
            chosen = select(*plain, *as_bytes).where(self._ours(table))
            for row in connection.execute(chosen.execution_options(yield_per=_ROWS_A_FETCH)).mappings():
                naming = [column for column in sealed if mask.is_in(row[column.name] or b"")]
                if naming and row.get("trace_id", row.get("source_trace_id")) not in held:
                    changes = {} if table in _COPIES else self._changes(row, naming, mask)
                    yield {column.name: row[column.name] for column in plain}, changes

    @staticmethod
    def _changes(row: RowMapping, naming: list[Column[Any]], mask: Mask) -> dict[str, Any]:
        changes = {column.name: _masked(mask, column, row[column.name]) for column in naming}
        # A rule that chose the person's runs has nothing left to choose.
        return changes | ({"state": "cancelled"} if "filter" in changes else {})

    def _count_cases(self) -> int:
        distinct = select(dataset_cases.c.dataset_id, dataset_cases.c.key).distinct()
        with self._records.reading() as connection:
            counted = select(func.count()).select_from(distinct.where(self._ours(dataset_cases)).subquery())
            return connection.scalar(counted) or 0

    def _traces(self, connection: Connection, table: Table, condition: ColumnElement[bool]) -> set[str]:
        trace_id = table.c["source_trace_id" if table in _OUTLIVE_THEIR_RUN else "trace_id"]
        return set(connection.scalars(select(trace_id).distinct().where(self._ours(table), condition)))

    def _update(
        self, connection: Connection, table: Table, condition: ColumnElement[bool], **values: Any
    ) -> None:
        connection.execute(table.update().where(self._ours(table), condition), values)

    def _ours(self, table: Table) -> ColumnElement[bool]:
        return table.c.project == self._project.project
