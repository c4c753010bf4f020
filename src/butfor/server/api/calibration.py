"""Routes for the labelling queue and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field, StringConstraints

from butfor.server.access.actors import actor_names
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.calibration.labels import CalibrationLabel
from butfor.server.evaluation.calibration.queue import LabellingQueue, Take
from butfor.server.evaluation.calibration.report import CalibrationReport, LabelledRun
from butfor.server.evaluation.calibration.service import Labelling, RunQuestion, Showing
from butfor.server.model.run import Page

router = APIRouter(prefix="/evaluators/{name}")

_TO_READ = needs("traces", "evidence", "content")
_TO_LABEL = needs("judge", "evidence", "content")

Labeller = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
Version = Annotated[int | None, Query(ge=1, le=10**9, description="Default: the latest.")]


def _actor_names(scope: Scoped, services: Served) -> Mapping[str, str]:
    return actor_names(services.stores.records, services.access.keys, scope.project)


ActorNames = Annotated[Mapping[str, str], Depends(_actor_names)]


class GivenLabel(Body):
    """A `label` of null skips the run. `labeller` tells apart those who share a key, or have none."""

    label: Annotated[str, Field(max_length=200)] | None = Field(examples=["pass"])
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)] = ""
    labeller: Labeller = ""
    span_id: HexId | None = Field(None, max_length=16, examples=[None])


@dataclass(slots=True)
class QueuedForJudging:
    queued: int


@router.get("/queue", response_model=LabellingQueue, dependencies=_TO_LABEL)
def get_labelling_queue(
    name: str, scope: Scoped, services: Served, labeller: Labeller = "", take: Take = "new", limit: Limit = 20
) -> Response:
    """The rubric and the next runs to label, without what the judge said of them."""
    return JsonReply(services.evaluation.calibration.queue(scope, name, labeller, take, limit))


@router.get("/labels", response_model=Page[CalibrationLabel], dependencies=_TO_READ)
def list_labels(
    name: str,
    scope: Scoped,
    services: Served,
    names: ActorNames,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Newest first."""
    return JsonReply(services.evaluation.calibration.labels(scope, name, cursor, limit, names))


@router.put("/labels/{trace_id}", response_model=Labelling, dependencies=_TO_LABEL)
def put_label(
    name: str, trace_id: HexId, given: GivenLabel, scope: Scoped, services: Served, names: ActorNames
) -> Response:
    """Give or change your label. The reply reveals the judge's answer."""
    calibration, subject = services.evaluation.calibration, (trace_id, given.span_id)
    return JsonReply(calibration.label(scope, name, subject, given.labeller, given.label, given.note, names))


@router.delete("/labels/{trace_id}", status_code=204, dependencies=_TO_LABEL)
def delete_label(
    name: str,
    trace_id: HexId,
    scope: Scoped,
    services: Served,
    labeller: Labeller = "",
    span_id: HexId | None = None,
) -> None:
    """Take back your label or your skip."""
    services.evaluation.calibration.remove_label(scope, name, (trace_id, span_id), labeller)


@router.get("/calibration", response_model=CalibrationReport, dependencies=_TO_READ)
def get_calibration(name: str, scope: Scoped, services: Served) -> Response:
    """How far each version of the judge agrees with people's labels."""
    return JsonReply(services.evaluation.calibration.report(scope, name))


@router.get("/calibration/runs", response_model=Page[LabelledRun], dependencies=_TO_READ)
def list_labelled_runs(
    name: str,
    scope: Scoped,
    services: Served,
    names: ActorNames,
    version: Version = None,
    show: Showing = "disagreements",
    people: str | None = None,
    judge: str | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Labels beside the judge's answers. With `people` and `judge`, those of one cell of the matrix."""
    question = RunQuestion(show, people, judge)
    return JsonReply(
        services.evaluation.calibration.runs(scope, name, version, question, cursor, limit, names)
    )


@router.post(
    "/calibration/judgements", response_model=QueuedForJudging, status_code=202, dependencies=_TO_LABEL
)
def judge_labelled_runs(name: str, scope: Scoped, services: Served, version: Version = None) -> Response:
    """Have the version judge, in the background, the labelled runs that it has no answer for."""
    return JsonReply(QueuedForJudging(services.evaluation.calibration.judge_labelled(scope, name, version)))
