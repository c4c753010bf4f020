"""Keeps the results that users' processes send, and compares them. The server runs no agent."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

from butfor.contract.integers import MAX_INT64, within_64_bits
from butfor.experiments.comparison import ExperimentComparison, compare
from butfor.experiments.results import (
    CaseResult,
    CriterionTotals,
    Experiment,
    ExperimentSetup,
    ExperimentTotals,
    Trial,
    totals_of,
    verdict_over,
)
from butfor.server.evaluation.experiments.masking import Masking
from butfor.server.evaluation.experiments.store import ExperimentRow, ExperimentStore
from butfor.server.investigation.errors import BadQuestionError, ForeignCursorError, NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment, nanoseconds
from butfor.server.parts import Parts


@dataclass(slots=True)
class ExperimentSummary:
    id: str
    created_at: datetime
    setup: ExperimentSetup
    totals: ExperimentTotals
    runs: int  # so far
    cost: float | None  # of all runs that have one
    duration_ms: float | None  # the median case's


@dataclass(slots=True)
class ExperimentResults:
    criteria: list[CriterionTotals]
    cases: list[CaseResult]


class Experiments:
    def __init__(self, parts: Parts) -> None:
        self._masking = partial(Masking, parts.capture, parts.stores.subjects)
        self._store = ExperimentStore(parts.stores)

    def create(self, scope: Scope, setup: ExperimentSetup) -> ExperimentSummary:
        experiment_id = secrets.token_hex(8)
        self._store.add(scope, experiment_id, self._masking(scope).setup(setup))
        return self.get(scope, experiment_id)

    def get(self, scope: Scope, experiment_id: str) -> ExperimentSummary:
        return self._summaries(scope, [self._row(scope, experiment_id)])[0]

    def page(
        self, scope: Scope, name: str | None, dataset: str | None, cursor: str | None, limit: int
    ) -> Page[ExperimentSummary]:
        if cursor and not (re.fullmatch("[0-9]{1,19}", cursor) and int(cursor) <= MAX_INT64):
            raise ForeignCursorError
        newest = self._store.newest(scope, int(cursor or MAX_INT64))
        wanted = (r for r in newest if name in (None, r.setup.name) and dataset in (None, r.setup.dataset))
        rows = list(islice(wanted, limit + 1))
        next_cursor = str(rows[limit - 1].created_ns) if len(rows) > limit else None
        return Page(self._summaries(scope, rows[:limit]), next_cursor)

    def latest_of_release(self, scope: Scope, release: str, before: datetime) -> list[ExperimentSummary]:
        """One for each name."""
        latest: dict[str, ExperimentRow] = {}
        for row in self._store.newest(scope, within_64_bits(nanoseconds(before))):
            if row.setup.release == release:
                latest.setdefault(row.setup.name, row)
        return self._summaries(scope, list(latest.values()))

    def remove(self, scope: Scope, experiment_id: str) -> None:
        if not self._store.remove(scope, experiment_id):
            raise _unknown(experiment_id)

    def add_trials(self, scope: Scope, experiment_id: str, trials: Sequence[Trial]) -> None:
        row = self._row(scope, experiment_id)
        cases, repeats = row.setup.cases, row.setup.repeats
        for trial in trials:
            if trial.position >= cases or trial.repeat >= repeats:
                raise BadQuestionError(
                    f"Position {trial.position}, repeat {trial.repeat} lies outside this experiment's "
                    f"{cases} cases and {repeats} repeats. Both count from 0."
                )
        self._store.put_trials(scope, row, list(map(self._masking(scope).trial, trials)))

    def trials(
        self,
        scope: Scope,
        experiment_id: str,
        position: int | None,
        with_content: bool,
        cursor: str | None,
        limit: int,
    ) -> Page[Trial]:
        self._row(scope, experiment_id)
        if not (place := re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", cursor or "0-0")):
            raise ForeignCursorError
        start = int(place[1]), int(place[2])
        found = self._store.trials(
            scope, experiment_id, with_content=with_content, position=position, start=start, limit=limit + 1
        )
        following = f"{found[limit].position}-{found[limit].repeat}" if len(found) > limit else None
        return Page(found[:limit], following)

    def results(self, scope: Scope, experiment_id: str) -> ExperimentResults:
        experiment = self._experiment(scope, experiment_id)
        return ExperimentResults(experiment.criteria, experiment.cases)

    def compare(self, scope: Scope, baseline_id: str, candidate_id: str) -> ExperimentComparison:
        return compare(self._experiment(scope, baseline_id), self._experiment(scope, candidate_id))

    def _experiment(self, scope: Scope, experiment_id: str) -> Experiment:
        return Experiment(self._row(scope, experiment_id).setup, self._store.trials(scope, experiment_id))

    def _row(self, scope: Scope, experiment_id: str) -> ExperimentRow:
        if not (row := self._store.get(scope, experiment_id)):
            raise _unknown(experiment_id)
        return row

    def _summaries(self, scope: Scope, rows: Sequence[ExperimentRow]) -> list[ExperimentSummary]:
        counts = self._store.case_counts(scope, [row.id for row in rows])
        return [_summary(row, counts[row.id]) for row in rows]


def _summary(row: ExperimentRow, cases: Sequence[Any]) -> ExperimentSummary:
    outcomes = [verdict_over(case.passed, case.failed, row.setup.repeats) for case in cases]
    costs = [case.cost for case in cases if case.cost is not None]
    durations = [case.duration_ms for case in cases if case.duration_ms is not None]
    return ExperimentSummary(
        row.id,
        moment(row.created_ns),
        row.setup,
        totals_of(outcomes, row.setup.cases),
        runs=sum(case.runs for case in cases),
        cost=sum(costs) if costs else None,
        duration_ms=median(durations) if durations else None,
    )


def _unknown(experiment_id: str) -> NotFoundError:
    return NotFoundError(f"There is no experiment {experiment_id}.")
