"""Routes for incidents. The filter `incident = ID` lists the runs of one."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import StringConstraints

from butfor.server.api.inputs import Body
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.incident import Inbox, Incident, IncidentState

router = APIRouter()

States = Annotated[list[IncidentState], Query(default_factory=list)]


class IncidentChange(Body):
    """What is left out stays as it is. An owner of null takes the owner away."""

    state: Literal["open", "resolved"] | None = None
    owner: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] | None = None


@router.get("/incidents", response_model=Inbox, dependencies=needs("traces", "evidence"))
def list_incidents(
    state: States, scope: Scoped, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """Causes grouped across runs: regressed ones first, then by severity."""
    return JsonReply(services.incidents.inbox(scope, state, cursor, limit))


@router.get("/incidents/{incident_id}", response_model=Incident, dependencies=needs("traces", "evidence"))
def get_incident(incident_id: str, scope: Scoped, services: Served) -> Response:
    return JsonReply(services.incidents.get(scope, incident_id))


@router.patch("/incidents/{incident_id}", response_model=Incident, dependencies=needs("judge", "evidence"))
def change_incident(incident_id: str, change: IncidentChange, scope: Scoped, services: Served) -> Response:
    if "owner" in change.model_fields_set:
        services.incidents.assign(scope, incident_id, change.owner)
    if change.state:
        services.incidents.resolve(scope, incident_id, change.state == "resolved")
    return JsonReply(services.incidents.get(scope, incident_id))
