"""Routes for trying a guardrail on past traffic."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from butfor.evaluators.fields import SpecField
from butfor.guardrails.guardrail import SETTINGS
from butfor.guardrails.specs import GuardrailType, catalogue
from butfor.server.api.inputs import Body, Selected
from butfor.server.api.paging import MAX_PAGE_ITEMS
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.guardrails.trials import GuardrailTrialPage, RunsToTry
from butfor.server.investigation.run_lists import Selection

router = APIRouter()

_MAX_RUNS_TO_FETCH = 50
_READS_RUNS = needs("traces", "evidence", "content")


class NewGuardrailTrial(Body):
    """`guardrail` is the spec of a built-in one, in which `on_error` may be left out."""

    guardrail: dict[str, Any] = Field(examples=[{"type": "untrusted_target"}])
    filter: str = ""
    since: datetime | None = None
    until: datetime | None = None
    cursor: str | None = None
    limit: int = Field(100, ge=1, le=MAX_PAGE_ITEMS)


@dataclass(slots=True)
class GuardrailTypes:
    items: list[GuardrailType]
    settings: list[SpecField]  # that every type takes


@router.get("/guardrail-types", response_model=GuardrailTypes, dependencies=needs("traces"))
def list_guardrail_types(_: Scoped) -> Response:
    """The built-in guardrails, and the fields of each."""
    return JsonReply(GuardrailTypes(catalogue(), SETTINGS))


@router.post("/guardrail-trials", response_model=GuardrailTrialPage, dependencies=_READS_RUNS)
@only_reads
async def try_guardrail(new: NewGuardrailTrial, scope: Scoped, services: Served) -> Response:
    """What it would have done in each task, newest first. Nothing is stored. A page may end early."""
    trials, selection = services.guardrail_trials, Selection(new.filter, new.since, new.until)
    return await trials.in_turn(
        lambda: JsonReply(trials.try_out(scope, new.guardrail, selection, new.cursor, new.limit))
    )


@router.get("/guardrail-trials/runs", response_model=RunsToTry, dependencies=_READS_RUNS)
async def list_runs_to_try(
    selection: Selected,
    scope: Scoped,
    services: Served,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=_MAX_RUNS_TO_FETCH)] = 20,
) -> Response:
    """The same tasks with their trajectories, for a guardrail that runs in your own process."""
    trials = services.guardrail_trials
    return await trials.in_turn(lambda: JsonReply(trials.runs(scope, selection, cursor, limit)))
