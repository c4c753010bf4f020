"""Routes for charts, and for the dashboards and filters that users save."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field, StringConstraints

from butfor.server.api.inputs import Body
from butfor.server.api.logged import note_made
from butfor.server.api.problems import ONE_LINE
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Scoped, Served
from butfor.server.dashboards.model import (
    MAX_CHARTS,
    MAX_LINES,
    Chart,
    Dashboard,
    Drawings,
    SavedFilter,
    Style,
    View,
)
from butfor.server.model.metrics import MetricName, Split
from butfor.server.model.run import Page

router = APIRouter()

MAX_NAME_CHARACTERS = 100

Words = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME_CHARACTERS, pattern=ONE_LINE)
]
FilterText = Annotated[str, StringConstraints(strip_whitespace=True), Field(examples=["status = error"])]

_READS = needs("traces")  # sharing takes `configure` too, which `dashboards.shelf` holds


class ChartRequest(Body):
    metrics: tuple[MetricName, ...] = Field(min_length=1, max_length=MAX_LINES)
    title: Words = ""
    section: Words = ""
    split: Split | None = None
    filter: FilterText = ""
    percentiles: tuple[float, ...] = Field((), max_length=MAX_LINES)
    evaluator: Annotated[str, Field(max_length=200)] | None = None
    style: Style | None = None


class _ToSave(Body):
    name: Words = Field(min_length=1)
    shared: bool | None = Field(
        None, examples=[True], description="Unless given, a new one is shared if you may share it."
    )
    revision: int | None = Field(None, description="The one that you edited. If it is outdated, you get 409.")


class DashboardRequest(_ToSave):
    charts: list[ChartRequest] = Field(max_length=MAX_CHARTS)


class FilterRequest(_ToSave):
    filter: FilterText = Field(min_length=1)


class DrawingRequest(Body):
    charts: list[ChartRequest] = Field(max_length=MAX_CHARTS)
    filter: FilterText = ""
    split: Split | None = None
    since: datetime | None = None
    until: datetime | None = None
    bucket: str = Field("auto", examples=["auto"])
    time_zone: str = Field("UTC", examples=["UTC"])


def _charts(asked: DashboardRequest | DrawingRequest) -> list[Chart]:
    return [Chart(**dict(chart)) for chart in asked.charts]


def _saved_dashboard(id: str | None, asked: DashboardRequest, scope: OwnScope, services: Served) -> Dashboard:
    return services.dashboards.save(scope, id, asked.name, _charts(asked), asked.shared, asked.revision)


def _saved_filter(id: str | None, asked: FilterRequest, scope: OwnScope, services: Served) -> SavedFilter:
    return services.saved_filters.save(scope, id, asked.name, asked.filter, asked.shared, asked.revision)


@router.post("/drawings", response_model=Drawings, dependencies=_READS)
@only_reads
def draw_charts(asked: DrawingRequest, scope: Scoped, services: Served) -> Response:
    """The figures of some charts, under one filter, split and time range. Nothing is stored."""
    view = View(**asked.model_dump(exclude={"charts"}))
    return JsonReply(services.dashboards.draw(scope, _charts(asked), view))


@router.get("/dashboards", response_model=Page[Dashboard], dependencies=_READS)
def list_dashboards(scope: OwnScope, services: Served) -> Response:
    """The built-in one, then the project's and your own by name."""
    return JsonReply(Page(services.dashboards.all(scope)))


@router.post("/dashboards", response_model=Dashboard, status_code=201, dependencies=_READS)
def create_dashboard(
    asked: DashboardRequest, request: Request, scope: OwnScope, services: Served
) -> Response:
    saved = _saved_dashboard(None, asked, scope, services)
    note_made(request, saved.id)
    return JsonReply(saved, 201)


@router.get("/dashboards/{dashboard_id}", response_model=Dashboard, dependencies=_READS)
def get_dashboard(dashboard_id: str, scope: OwnScope, services: Served) -> Response:
    return JsonReply(services.dashboards.get(scope, dashboard_id))


@router.put("/dashboards/{dashboard_id}", response_model=Dashboard, dependencies=_READS)
def put_dashboard(dashboard_id: str, asked: DashboardRequest, scope: OwnScope, services: Served) -> Response:
    return JsonReply(_saved_dashboard(dashboard_id, asked, scope, services))


@router.delete("/dashboards/{dashboard_id}", status_code=204, dependencies=_READS)
def delete_dashboard(dashboard_id: str, scope: OwnScope, services: Served) -> None:
    services.dashboards.delete(scope, dashboard_id)


@router.get("/saved-filters", response_model=Page[SavedFilter], dependencies=_READS)
def list_saved_filters(scope: OwnScope, services: Served) -> Response:
    """The project's and your own, by name."""
    return JsonReply(Page(services.saved_filters.all(scope)))


@router.post("/saved-filters", response_model=SavedFilter, status_code=201, dependencies=_READS)
def create_saved_filter(
    asked: FilterRequest, request: Request, scope: OwnScope, services: Served
) -> Response:
    saved = _saved_filter(None, asked, scope, services)
    note_made(request, saved.id)
    return JsonReply(saved, 201)


@router.put("/saved-filters/{filter_id}", response_model=SavedFilter, dependencies=_READS)
def put_saved_filter(filter_id: str, asked: FilterRequest, scope: OwnScope, services: Served) -> Response:
    return JsonReply(_saved_filter(filter_id, asked, scope, services))


@router.delete("/saved-filters/{filter_id}", status_code=204, dependencies=_READS)
def delete_saved_filter(filter_id: str, scope: OwnScope, services: Served) -> None:
    services.saved_filters.delete(scope, filter_id)
