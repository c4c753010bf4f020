"""The table of people's labels."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, select, tuple_

from butfor.contract.integers import within_64_bits
from butfor.server.evaluation.judges.whole_run import require_not_erased
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.journal import add_entry
from butfor.server.store.stores import Stores
from butfor.server.store.tables.calibration import calibration_labels


@dataclass(slots=True)
class CalibrationLabel:
    trace_id: str
    span_id: str | None  # of the step, where the evaluator judges one
    label: str | None  # None where the labeller skipped the run
    note: str
    labeller: str
    actor: str
    created_at: datetime


def shown(row: Row[Any], actor_names: Mapping[str, str]) -> CalibrationLabel:
    labeller = row.name or actor_names.get(row.actor, row.actor)
    return CalibrationLabel(
        row.trace_id, row.span_id or None, row.label, row.note, labeller, row.actor, moment(row.created_ns)
    )


def of_evaluator(scope: Scope, evaluator: str) -> ColumnElement[bool]:
    return (calibration_labels.c.project == scope.project) & (calibration_labels.c.evaluator == evaluator)


class LabelStore:
    def __init__(self, stores: Stores) -> None:
        self._records = stores.records
        self._mark = stores.subjects.mark

    def labeller(self, scope: Scope, name: str) -> str:
        """A person who is signed in is one labeller, whichever name they give."""
        return self._mark(scope, f"{scope.actor}\n{'' if scope.person_id else name.casefold()}")

    def given(self, scope: Scope, evaluator: str) -> Sequence[Row[Any]]:
        """Without the skips."""
        wanted = (calibration_labels.c.evaluator == evaluator, calibration_labels.c.label.is_not(None))
        return self._records.rows(scope, calibration_labels, *wanted)

    def newest(
        self, scope: Scope, evaluator: str, after: tuple[int, str] | None, limit: int
    ) -> Sequence[Row[Any]]:
        order = calibration_labels.c.created_ns, calibration_labels.c.labeller
        chosen = select(calibration_labels).where(
            of_evaluator(scope, evaluator), calibration_labels.c.label.is_not(None)
        )
        if after:
            chosen = chosen.where(tuple_(*order) < (within_64_bits(after[0]), after[1]))
        with self._records.reading() as connection:
            return connection.execute(chosen.order_by(*(one.desc() for one in order)).limit(limit)).all()

    def put(
        self,
        scope: Scope,
        evaluator: str,
        trace_ids: Sequence[str],
        span_id: str,
        name: str,
        label: str | None,
        note: str,
    ) -> Row[Any]:
        """In place of what this labeller said of the task before. It is stored with the first trace."""
        row = {"project": scope.project, "evaluator": evaluator, "trace_id": trace_ids[0], "span_id": span_id}
        row |= {"labeller": self.labeller(scope, name), "actor": scope.actor, "note": note}
        said = {"name": "" if scope.person_id else name, "label": label, "created_ns": time.time_ns()}
        with self._records.writing() as connection:
            require_not_erased(connection, scope, trace_ids)
            earlier = calibration_labels.delete().where(self._own(scope, evaluator, trace_ids, span_id, name))
            was_labelled = any(connection.scalars(earlier.returning(calibration_labels.c.label)).all())
            if label or was_labelled:
                action = "set_label" if label else "remove_label"
                add_entry(connection, scope, "evaluation", action, trace_ids[0], {"evaluator": evaluator})
            return connection.execute(
                calibration_labels.insert().values({**row, **said}).returning(calibration_labels)
            ).one()

    def remove(self, scope: Scope, evaluator: str, trace_ids: Sequence[str], span_id: str, name: str) -> None:
        own = calibration_labels.delete().where(self._own(scope, evaluator, trace_ids, span_id, name))
        with self._records.writing() as connection:
            if any(connection.scalars(own.returning(calibration_labels.c.label)).all()):
                add_entry(
                    connection, scope, "evaluation", "remove_label", trace_ids[0], {"evaluator": evaluator}
                )

    def _own(
        self, scope: Scope, evaluator: str, trace_ids: Sequence[str], span_id: str, name: str
    ) -> ColumnElement[bool]:
        on_the_run = calibration_labels.c.trace_id.in_(trace_ids) & (calibration_labels.c.span_id == span_id)
        return (
            of_evaluator(scope, evaluator)
            & on_the_run
            & (calibration_labels.c.labeller == self.labeller(scope, name))
        )
