"""Dashboards and saved filters, as `Client.dashboards` and `Client.filters`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, TypedDict, TypeVar, cast

from butfor.client.arguments import given
from butfor.client.errors import NotFoundError
from butfor.client.metrics import Period, ReleaseMark, Series, Unit
from butfor.client.section import Section


class Chart(TypedDict):
    """To save or draw one, only `metrics` is needed."""

    metrics: list[str]
    title: str
    section: str
    split: str | None
    filter: str
    percentiles: list[float]
    evaluator: str | None
    style: Literal["lines", "bars", "number"] | None


class _Saved(TypedDict):
    id: str
    name: str
    shared: bool
    may_change: bool
    revision: int


class Dashboard(_Saved):
    charts: list[Chart]
    saved_at: str | None


class SavedFilter(_Saved):
    filter: str
    saved_at: str


class Drawing(TypedDict):
    chart: Chart
    unit: Unit
    description: str
    worse: Literal["higher", "lower"] | None
    bucket: str
    buckets: list[Period]
    series: list[Series]
    total: float | None
    previous_total: float | None
    has_data: bool
    notes: list[str]
    problem: str | None


class Drawings(TypedDict):
    items: list[Drawing]
    releases: list[ReleaseMark]
    lag_seconds: float


Saved = TypeVar("Saved", Dashboard, SavedFilter)


class _Shelf(Section, Generic[Saved]):
    _path: ClassVar[str]
    _noun: ClassVar[str]

    def all(self) -> list[Saved]:
        """The project's and your own."""
        return self._list(self._path)

    def get(self, name: str) -> Saved:
        """By name or id. A private one comes before a shared one of the same name."""
        if not (found := self._named(name)):
            raise NotFoundError(f"There is no {self._noun} called {name!r}.", 404)
        return found[0]

    def delete(self, name: str) -> None:
        self._reply("DELETE", self._path, self.get(name)["id"])

    def _named(self, name: str) -> list[Saved]:
        wanted = name.strip().casefold()
        found = [one for one in self.all() if wanted in (one["id"], one["name"].casefold())]
        return sorted(found, key=lambda one: one["shared"])

    def _save(self, name: str, shared: bool | None, **content: Any) -> Saved:
        old = [one for one in self._named(name) if one["may_change"] and shared in (None, one["shared"])]
        if old:
            body = {"name": old[0]["name"], **content}
            return cast(Saved, self._reply("PUT", self._path, old[0]["id"], json=body))
        return cast(Saved, self._reply("POST", self._path, json=given(name=name, shared=shared, **content)))


class Dashboards(_Shelf[Dashboard]):
    _path, _noun = "dashboards", "dashboard"

    def save(
        self, name: str, charts: Sequence[Mapping[str, Any]], *, shared: bool | None = None
    ) -> Dashboard:
        """Make it, or replace its charts. A new one is shared with the project if you may share it."""
        return self._save(name, shared, charts=list(charts))

    def update(self, dashboard: Mapping[str, Any]) -> Dashboard:
        """Save what you changed in one from `get`, unless someone else has changed it since."""
        body = {name: dashboard[name] for name in ("name", "charts", "shared", "revision")}
        return cast(Dashboard, self._reply("PUT", self._path, dashboard["id"], json=body))

    def draw(
        self,
        charts: Sequence[Mapping[str, Any]],
        filter: str | None = None,
        *,
        split: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        bucket: str | None = None,
    ) -> Drawings:
        """The figures of the charts, as the page shows them. With no times, of the last day."""
        body = given(charts=list(charts), filter=filter, split=split, bucket=bucket, since=since, until=until)
        return cast(Drawings, self._reply("POST", "drawings", json=body))


class SavedFilters(_Shelf[SavedFilter]):
    _path, _noun = "saved-filters", "saved filter"

    def save(self, name: str, filter: str, *, shared: bool | None = None) -> SavedFilter:
        """Make it, or replace its text. A new one is shared with the project if you may share it."""
        return self._save(name, shared, filter=filter)
