"""What sources of truth held: a verifier reports it, and anyone may read it back."""

import json
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import AfterValidator, Field

from butfor.contract.jsontext import MAX_DEPTH, nests_too_deep, parse_json
from butfor.server.api.inputs import Body
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.ingest.observations import record_observations
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.run import Page
from butfor.server.model.task import Observation
from butfor.server.model.time import SECOND, moment, nanoseconds

router = APIRouter()

_MAX_CLOCK_LEAD_SECONDS = 3600


def storable(records: list[dict[str, Any]]) -> Any:
    if nests_too_deep(records):
        raise ValueError(f"records nest deeper than {MAX_DEPTH} levels")
    return parse_json(json.dumps(records))


class NewObservation(Body):
    action_id: str = Field(min_length=1, max_length=512)
    source: str = Field(min_length=1, max_length=512)
    records: Annotated[list[dict[str, Any]], AfterValidator(storable)]
    observed_at: datetime | None = None
    tenant: str | None = Field(None, max_length=512)


@router.post("/observations", status_code=204, dependencies=needs("observe"))
def post_observation(report: NewObservation, scope: Scoped, services: Served) -> None:
    """Record what the source of truth holds for an action: no records if nothing. It may come first."""
    now = time.time_ns()
    observed_ns = nanoseconds(report.observed_at) if report.observed_at else now
    if not 0 <= observed_ns <= now + _MAX_CLOCK_LEAD_SECONDS * SECOND:
        raise BadQuestionError("observed_at must lie between 1970 and now.")
    observation = Observation(
        report.action_id, report.source, report.records, observed_ns, report.tenant or ""
    )
    record_observations(services.stores.writer, services.preparer, scope, [observation])


@dataclass(slots=True)
class ObservationView:
    action_id: str
    tenant: str | None
    source: str
    observed_at: datetime
    records: list[Any]
    truncated: bool  # the source held more than these
    error: str | None  # why the source could not be read


@router.get("/observations", response_model=Page[ObservationView], dependencies=needs("evidence", "content"))
def list_observations(action_id: str, scope: Scoped, services: Served, tenant: str | None = None) -> Response:
    """Every observation of an action with all its records, oldest first."""
    found = services.stores.observations.of_actions(scope, [action_id])
    views = [
        ObservationView(
            o.action_id,
            o.tenant or None,
            o.source,
            moment(o.observed_ns),
            o.records,
            o.truncated,
            o.error or None,
        )
        for o in sorted(found, key=lambda observation: observation.observed_ns)
        if tenant is None or o.tenant in ("", tenant)
    ]
    return JsonReply(Page(views))
