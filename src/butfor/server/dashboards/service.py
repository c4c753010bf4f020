"""Dashboards and saved filters."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from msgspec import convert
from sqlalchemy import Row

from butfor.server.access.errors import ForbiddenError
from butfor.server.dashboards.built_in import OVERVIEW
from butfor.server.dashboards.drawing import check_chart, draw
from butfor.server.dashboards.model import Chart, Dashboard, Drawings, SavedFilter, View
from butfor.server.dashboards.shelf import Draft, Shelf, may_change
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.records import Records
from butfor.server.traffic.metrics import Metrics


def _dashboard(scope: Scope, row: Row[Any]) -> Dashboard:
    charts = convert(row.content["charts"], list[Chart])
    return Dashboard(
        row.id, row.name, charts, row.shared, may_change(scope, row), row.revision, moment(row.saved_ns)
    )


def _filter(scope: Scope, row: Row[Any]) -> SavedFilter:
    text = row.content["filter"]
    return SavedFilter(
        row.id, row.name, text, row.shared, may_change(scope, row), row.revision, moment(row.saved_ns)
    )


def _refuse_if_built_in(id: str | None) -> None:
    if id == OVERVIEW.id:
        raise ForbiddenError(
            f"“{OVERVIEW.name}” is built in. Save a copy under another name, and change that."
        )


class Dashboards:
    def __init__(self, records: Records, metrics: Metrics) -> None:
        self._shelf, self._metrics = Shelf(records, "dashboard"), metrics

    def all(self, scope: Scope) -> list[Dashboard]:
        return [OVERVIEW, *(_dashboard(scope, row) for row in self._shelf.all(scope))]

    def get(self, scope: Scope, id: str) -> Dashboard:
        return OVERVIEW if id == OVERVIEW.id else _dashboard(scope, self._shelf.get(scope, id))

    def save(
        self,
        scope: Scope,
        id: str | None,
        name: str,
        charts: Sequence[Chart],
        shared: bool | None,
        revision: int | None,
    ) -> Dashboard:
        """With no id, a new one."""
        _refuse_if_built_in(id)
        if name.casefold() == OVERVIEW.name.casefold():
            raise ConflictError(f"“{OVERVIEW.name}” is the name of the built-in dashboard.")
        for number, chart in enumerate(charts, 1):
            try:
                check_chart(self._metrics, scope.with_every_right(), chart)
            except BadQuestionError as error:
                raise BadQuestionError(f"Chart {number}: {error}") from None
        draft = Draft(name, {"charts": list(map(asdict, charts))}, shared, revision)
        return _dashboard(
            scope, self._shelf.replace(scope, id, draft) if id else self._shelf.add(scope, draft)
        )

    def delete(self, scope: Scope, id: str) -> None:
        _refuse_if_built_in(id)
        self._shelf.delete(scope, id)

    def draw(self, scope: Scope, charts: Sequence[Chart], view: View) -> Drawings:
        return draw(self._metrics, scope, charts, view)


class SavedFilters:
    def __init__(self, records: Records) -> None:
        self._shelf = Shelf(records, "filter")

    def all(self, scope: Scope) -> list[SavedFilter]:
        return [_filter(scope, row) for row in self._shelf.all(scope)]

    def save(
        self, scope: Scope, id: str | None, name: str, text: str, shared: bool | None, revision: int | None
    ) -> SavedFilter:
        """With no id, a new one."""
        parse_filter(text)
        draft = Draft(name, {"filter": text}, shared, revision)
        return _filter(scope, self._shelf.replace(scope, id, draft) if id else self._shelf.add(scope, draft))

    def delete(self, scope: Scope, id: str) -> None:
        self._shelf.delete(scope, id)
