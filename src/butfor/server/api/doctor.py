"""The route that says what a workflow's traces cannot answer."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from butfor.server.api.inputs import AnyName, Selected
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.doctor.checkup import DEFAULT_SAMPLE, MAX_SAMPLE
from butfor.server.doctor.model import Checkup

router = APIRouter()


@router.get("/doctor", response_model=Checkup, dependencies=needs("traces", "evidence"))
def get_checkup(
    selection: Selected,
    scope: Scoped,
    services: Served,
    workflow: AnyName = None,
    sample: Annotated[int, Query(ge=1, le=MAX_SAMPLE)] = DEFAULT_SAMPLE,
) -> Response:
    """For each workflow, the questions that its newest runs cannot answer, and what would mend that."""
    return JsonReply(services.doctor.checkup(scope, selection, workflow, sample))
