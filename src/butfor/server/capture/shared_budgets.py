"""Budgets that several processes fill. The records decide, so a budget is never overfilled.

A process remembers the values that it knows to be admitted, and all of a full budget's. So only a value that
is new to it, in a budget that may have room, costs a transaction.
"""

from collections import Counter
from collections.abc import Collection, Mapping

from sqlalchemy import func, select

from butfor.server.capture.budgets import Admissions, BudgetStore, BudgetUse
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.capture import budgeted_values

_EMPTIED = "budgets have lost values"
_REPORT = "values over budget"


class _SharedAdmissions(Admissions):
    """Its sets are replaced and never emptied, so what a slower thread adds to an outdated one is lost."""

    def __init__(self, records: Records, project_id: str) -> None:
        super().__init__({})
        self._records, self._project_id = records, project_id
        self.known_whole: set[str] = set()

    def admits(self, budget: str, limit: int, mark: str) -> bool:
        known_whole, marks = self.known_whole, self.admitted.setdefault(budget, set())
        if mark not in marks and not (budget in known_whole and len(marks) >= limit):
            if self._has_taken(budget, limit, mark):
                marks.add(mark)
            else:
                self._read_whole(budget, marks)
                known_whole.add(budget)
        if mark in marks:
            return True
        with self.lock:
            self.refused[budget] = self.refused.get(budget, 0) + 1
        return False

    def _has_taken(self, budget: str, limit: int, mark: str) -> bool:
        place = {"project": self._project_id, "budget": budget}
        marks = select(budgeted_values.c.mark).filter_by(**place)
        with self._records.writing() as connection:
            if connection.scalar(marks.filter_by(mark=mark)):
                return True
            if connection.execute(select(func.count()).select_from(marks.subquery())).scalar_one() >= limit:
                return False
            connection.execute(budgeted_values.insert(), place | {"mark": mark})
            return True

    def _read_whole(self, budget: str, marks: set[str]) -> None:
        chosen = select(budgeted_values.c.mark).filter_by(project=self._project_id, budget=budget)
        with self._records.reading() as connection:
            marks.update(connection.scalars(chosen).all())


class SharedBudgets(BudgetStore):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._peers = records.peers
        self._shared: dict[str, _SharedAdmissions] = {}
        self._peers.report(_REPORT, self._refused)
        self._peers.on_change(budgeted_values, self._notice_change)
        self._peers.on_change(_EMPTIED, self._notice_loss)

    def _refused(self) -> dict[str, dict[str, int]]:
        return {project_id: dict(own.refused) for project_id, own in list(self._shared.items())}

    def _notice_change(self) -> None:
        for own in list(self._shared.values()):
            own.known_whole = set()

    def _notice_loss(self) -> None:
        for project_id, own in list(self._shared.items()):
            own.admitted, own.known_whole = {}, set()
            used = self._used(project_id) if own.refused else {}
            with own.lock:
                own.refused = {budget: count for budget, count in own.refused.items() if budget in used}

    def _used(self, project_id: str) -> dict[str, int]:
        counted = select(budgeted_values.c.budget, func.count()).filter_by(project=project_id)
        with self._records.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(counted.group_by(budgeted_values.c.budget))}

    def of(self, scope: Scope) -> Admissions:
        known = self._shared.get(scope.project)
        return known or self._shared.setdefault(
            scope.project, _SharedAdmissions(self._records, scope.project)
        )

    def names(self, scope: Scope) -> list[str]:
        return list(self._used(scope.project))

    def use(self, scope: Scope, limits: Mapping[str, int]) -> list[BudgetUse]:
        used, refused = self._used(scope.project), Counter[str]()
        for report in self._refused(), *self._peers.reports(_REPORT).values():
            refused.update(report.get(scope.project, {}))
        return [
            BudgetUse(budget, limit, used.get(budget, 0), refused[budget] if budget in used else 0)
            for budget, limit in limits.items()
        ]

    def forget(self, scope: Scope, marks: Collection[str]) -> None:
        self._records.delete(scope, budgeted_values, budgeted_values.c.mark.in_(marks))
        self._peers.announce(_EMPTIED)

    def clear(self, scope: Scope, budget: str) -> None:
        self._records.delete(scope, budgeted_values, budgeted_values.c.budget == budget)
        self._peers.announce(_EMPTIED)
