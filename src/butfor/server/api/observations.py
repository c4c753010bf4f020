"""The route by which a verifier says what the source of truth holds."""

import json
import time
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from butfor.contract.jsontext import MAX_DEPTH, nests_too_deep, parse_json
from butfor.server.api.services import Scoped, Served
from butfor.server.ingest.observations import record_observations
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.task import Observation
from butfor.server.model.time import SECOND, nanoseconds

router = APIRouter()

_MAX_CLOCK_LEAD_SECONDS = 3600


def _storable(records: list[dict[str, Any]]) -> Any:
    if nests_too_deep(records):
        raise ValueError(f"records nest deeper than {MAX_DEPTH} levels")
    return parse_json(json.dumps(records))


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action_id: str = Field(min_length=1, max_length=512)
    source: str = Field(min_length=1, max_length=512)
    records: Annotated[list[dict[str, Any]], AfterValidator(_storable)]
    observed_at: datetime | None = None
    tenant: str | None = Field(None, max_length=512)


@router.post("/observations", status_code=204)
def post_observation(report: Report, scope: Scoped, services: Served) -> None:
    """Record what the source of truth holds for an action: no records if nothing. It may come first."""
    now = time.time_ns()
    observed_ns = nanoseconds(report.observed_at) if report.observed_at else now
    if not 0 <= observed_ns <= now + _MAX_CLOCK_LEAD_SECONDS * SECOND:
        raise BadQuestionError("observed_at must lie between 1970 and now.")
    observation = Observation(
        report.action_id, report.source, report.records, observed_ns, report.tenant or ""
    )
    record_observations(services.stores.writer, scope, [observation])
