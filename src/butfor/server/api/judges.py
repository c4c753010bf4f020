"""Routes for model endpoints and second opinions."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from butfor.redaction import redact_text
from butfor.server.api.inputs import BaselineIds, Body, HexId
from butfor.server.api.logged import note_made
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import WholeProject, needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.judges.opinions import SecondOpinion
from butfor.server.evaluation.judges.rubrics import READY
from butfor.server.evaluation.judges.spec import Name
from butfor.server.model.run import Page
from butfor.server.providers.errors import Cause, ProviderError
from butfor.server.providers.service import ProviderModel
from butfor.server.providers.spending import Spend

router = APIRouter()

_STATUS: dict[Cause, int] = {"not_configured": 400, "over_cap": 429, "timeout": 504, "stopping": 503}


@dataclass(slots=True)
class ReadyRubric:
    name: str
    spec: dict[str, Any]


class OpinionRequest(Body):
    """Names from `GET /judges/models`. What is left out is the first there."""

    provider: Name | None = Field(None, examples=[None])
    model: Name | None = Field(None, examples=[None])


@router.get("/judges/models", response_model=Page[ProviderModel], dependencies=needs("traces"))
def list_judge_models(scope: Scoped, services: Served) -> Response:
    """The models that the server's operator offers. The first is the default."""
    return JsonReply(Page(services.evaluation.judges.providers.models(scope)))


@router.get("/judges/rubrics", response_model=Page[ReadyRubric], dependencies=needs("traces"))
def list_ready_rubrics() -> Response:
    """Specs of judges that can be saved as they are."""
    return JsonReply(Page([ReadyRubric(name, {"type": "judge", **spec}) for name, spec in READY.items()]))


@router.get("/judges/spend", response_model=Spend, dependencies=needs("traces"))
def get_judge_spend(scope: WholeProject, services: Served) -> Response:
    """What the project's judges, second opinions and playground have used of its cap."""
    return JsonReply(services.evaluation.judges.providers.spending.spend(scope))


@router.get(
    "/traces/{trace_id}/second-opinions",
    response_model=Page[SecondOpinion],
    dependencies=needs("traces", "evidence", "content"),
)
def list_second_opinions(trace_id: HexId, baseline: BaselineIds, scope: Scoped, services: Served) -> Response:
    """What models have said of the trace's task, newest first, each held against the explanation."""
    return JsonReply(Page(services.evaluation.judges.opinions.of_run(scope, trace_id, baseline)))


@router.post(
    "/traces/{trace_id}/second-opinions",
    response_model=SecondOpinion,
    status_code=201,
    dependencies=needs("judge", "evidence", "content"),
)
async def ask_second_opinion(
    trace_id: HexId, asked: OpinionRequest, request: Request, scope: Scoped, services: Served
) -> Response:
    """Send the task's steps to a model. An answer that cites no span of the task is refused with 502."""
    judges = services.evaluation.judges

    def ask() -> SecondOpinion:
        try:
            return judges.opinions.ask(scope, trace_id, asked.provider, asked.model)
        except ProviderError as error:
            told = f"There is no second opinion. {services.capture.scrubbed(scope, redact_text(str(error)))}"
            raise HTTPException(_STATUS.get(error.cause, 502), told) from None

    opinion = await judges.apart(ask)
    note_made(request, opinion.id)
    return JsonReply(opinion, 201)
