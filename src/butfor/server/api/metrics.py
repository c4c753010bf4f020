"""Routes for metrics of all traffic."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from butfor.server.api.inputs import Selected
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.metrics import MAX_QUESTIONS, Answer, Metric, MetricName, Question, Split
from butfor.server.model.run import Page

router = APIRouter()


@dataclass(frozen=True, slots=True)
class MetricQuestions:
    questions: Annotated[list[Question], Field(max_length=MAX_QUESTIONS, examples=[[{"metric": "runs"}]])]


@dataclass(frozen=True, slots=True)
class MetricAnswers:
    answers: list[Answer]


@router.get("/metrics/catalogue", response_model=Page[Metric], dependencies=needs("traces"))
def list_metrics(scope: Scoped, services: Served) -> Response:
    """The metrics that the caller may ask for, with their units and splits."""
    return JsonReply(Page(services.metrics.catalogue(scope)))


@router.post("/metrics/query", response_model=MetricAnswers, dependencies=needs("traces"))
@only_reads
def query_metrics(asked: MetricQuestions, scope: Scoped, services: Served) -> Response:
    """An answer for each question, in their order. Questions about the same runs share their scans."""
    return JsonReply(MetricAnswers(services.metrics.answers(scope, asked.questions)))


@router.get("/metrics/query", response_model=Answer, dependencies=needs("traces"))
def get_metric(
    metric: MetricName,
    selection: Selected,
    scope: Scoped,
    services: Served,
    split: Split | None = None,
    bucket: str = "auto",
    time_zone: str = "UTC",
    percentile: float = 95,
    evaluator: str | None = None,
    top: int = 8,
) -> Response:
    """One metric over time, of the last day unless a range is given."""
    within = selection.filter, selection.since, selection.until
    question = Question(metric, split, *within, bucket, time_zone, percentile, evaluator, top)
    return JsonReply(services.metrics.answer(scope, question))
