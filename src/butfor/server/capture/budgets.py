"""Cardinality budgets: the first so many different values are let in, and remembered as keyed hashes."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from butfor.server.capture.policy import Policy
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.capture import budgeted_values
from butfor.server.store.upserts import insert

SPAN_NAMES, WORKFLOWS, ATTRIBUTE = "span_names", "workflows", "attributes."


def limits_of(policy: Policy) -> dict[str, int]:
    budgets = policy.budgets
    limits = {SPAN_NAMES: budgets.span_names, WORKFLOWS: budgets.workflows}
    limits |= {ATTRIBUTE + name: limit for name, limit in budgets.attributes.items()}
    return {budget: limit for budget, limit in limits.items() if limit}


@dataclass(frozen=True, slots=True)
class BudgetUse:
    name: str  # span_names, workflows, or attributes.NAME
    limit: int
    used: int
    refused: int  # values that were over it, since the server started


class Admissions:
    """One project's, in memory."""

    def __init__(self, admitted: Mapping[str, set[str]]) -> None:
        self.admitted = {budget: set(marks) for budget, marks in admitted.items()}
        self.unsaved: list[tuple[str, str]] = []
        self.refused: dict[str, int] = {}  # since the server started
        self.lock = threading.Lock()

    def admits(self, budget: str, limit: int, mark: str) -> bool:
        with self.lock:
            marks = self.admitted.setdefault(budget, set())
            if mark not in marks:
                if len(marks) >= limit:
                    self.refused[budget] = self.refused.get(budget, 0) + 1
                    return False
                marks.add(mark)
                self.unsaved.append((budget, mark))
            return True


class BudgetStore:
    """A lone server's. It decides in memory, and saves before the rows are written."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._known: dict[str, Admissions] = {}

    def of(self, scope: Scope) -> Admissions:
        if scope.project not in self._known:
            admitted: dict[str, set[str]] = {}
            for row in self._records.rows(scope, budgeted_values):
                admitted.setdefault(row.budget, set()).add(row.mark)
            self._known.setdefault(scope.project, Admissions(admitted))
        return self._known[scope.project]

    def names(self, scope: Scope) -> list[str]:
        """Of the budgets that have admitted something, under any policy."""
        return list(self.of(scope).admitted)

    def use(self, scope: Scope, limits: Mapping[str, int]) -> list[BudgetUse]:
        own = self.of(scope)
        return [
            BudgetUse(budget, limit, len(own.admitted.get(budget, ())), own.refused.get(budget, 0))
            for budget, limit in limits.items()
        ]

    def save(self, scope: Scope) -> None:
        admissions = self.of(scope)
        with admissions.lock:
            if admissions.unsaved:
                rows = [
                    {"project": scope.project, "budget": b, "mark": mark} for b, mark in admissions.unsaved
                ]
                with self._records.writing() as connection:
                    connection.execute(insert(budgeted_values).on_conflict_do_nothing(), rows)
                admissions.unsaved.clear()

    def forget(self, scope: Scope, marks: Collection[str]) -> None:
        self.save(scope)
        admissions = self.of(scope)
        with admissions.lock:
            for admitted in admissions.admitted.values():
                for mark in admitted.intersection(marks):
                    self._records.delete(scope, budgeted_values, budgeted_values.c.mark == mark)
                    admitted.remove(mark)

    def clear(self, scope: Scope, budget: str) -> None:
        admissions = self.of(scope)
        with admissions.lock:
            self._records.delete(scope, budgeted_values, budgeted_values.c.budget == budget)
            admissions.admitted.pop(budget, None)
            admissions.refused.pop(budget, None)
            admissions.unsaved = [entry for entry in admissions.unsaved if entry[0] != budget]
