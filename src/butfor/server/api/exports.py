"""Routes that give runs, spans and metrics as files."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from butfor.server.api.downloads import download, gives_file
from butfor.server.api.inputs import Selected
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.exports import metrics
from butfor.server.exports.formats import TableFormat, pieces
from butfor.server.model.metrics import MAX_QUESTIONS, MAX_TOP, MetricName, Question, Split

router = APIRouter()

MAX_PERCENTILES = 10

_A_FILE: dict[str, Any] = {**gives_file("jsonl", "csv", "parquet"), "dependencies": needs("traces", "export")}


async def _file(made: Iterator[bytes], subject: str, format: str, services: Served) -> Response:
    ending = "otlp.jsonl" if format == "otlp" else format
    return await download(made, f"{subject}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.{ending}", services)


@router.get("/exports/runs", **_A_FILE)
async def export_runs(
    selection: Selected,
    scope: Scoped,
    services: Served,
    format: TableFormat = "jsonl",
    all_traffic: bool = False,
) -> Response:
    """Every run that matches, newest first. `all_traffic` adds those of which only the figures are left."""
    table = await run_in_threadpool(services.exports.runs, scope, selection, all_traffic)
    return await _file(pieces(table, format), "runs", format, services)


@router.get("/exports/spans", **_A_FILE)
async def export_spans(
    selection: Selected,
    scope: Scoped,
    services: Served,
    format: Literal[TableFormat, "otlp"] = "jsonl",
) -> Response:
    """Every span of the runs that match. In `otlp` they are as they were sent."""
    if format == "otlp":
        made = await run_in_threadpool(services.exports.otlp, scope, selection)
    else:
        made = pieces(await run_in_threadpool(services.exports.spans, scope, selection), format)
    return await _file(made, "spans", format, services)


@router.get("/exports/metrics", **_A_FILE)
async def export_metrics(
    selection: Selected,
    scope: Scoped,
    services: Served,
    metric: Annotated[list[MetricName] | None, Query(max_length=MAX_QUESTIONS)] = None,
    split: Split | None = None,
    percentile: Annotated[list[float] | None, Query(max_length=MAX_PERCENTILES)] = None,
    evaluator: str | None = None,
    bucket: str = "auto",
    time_zone: str = "UTC",
    top: Annotated[int, Query(ge=1, le=metrics.MAX_SERIES)] = MAX_TOP,
    format: TableFormat = "jsonl",
) -> Response:
    """A row for each period of each series. With no `metric`, all of yours that have the split."""
    period = selection.since, selection.until or datetime.now(UTC)
    asked = Question(
        "runs", split, selection.filter, *period, bucket, time_zone, evaluator=evaluator, top=top
    )
    names = metric or metrics.names_that_suit(services.metrics.catalogue(scope), asked)
    questions = metrics.questions(asked, names, percentile or (50, 95, 99))
    table = await run_in_threadpool(services.exports.metrics, scope, questions)
    return await _file(pieces(table, format), "metrics", format, services)
