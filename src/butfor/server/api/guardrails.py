"""Routes for what guardrails did."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from butfor.server.api.inputs import AnyName, Selected
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Scoped, Served
from butfor.server.api.visitors import own_address
from butfor.server.guardrails.activations import GuardrailActivation, GuardrailList
from butfor.server.guardrails.figures import Site
from butfor.server.model.guarding import Enforced, Mode, Target, Verdict
from butfor.server.model.run import Page

router = APIRouter()


async def _site(request: Request, scope: OwnScope, services: Served) -> Site:
    return Site(own_address(request, services), None if services.gate.is_open else scope.project)


Sited = Annotated[Site, Depends(_site)]


@router.get("/guardrails", response_model=GuardrailList, dependencies=needs("traces", "evidence"))
def list_guardrails(selection: Selected, site: Sited, scope: Scoped, services: Served) -> Response:
    """What each version of each guardrail did in the runs that match."""
    return JsonReply(services.activations.guardrails(scope, selection, site))


@router.get(
    "/guardrails/activations",
    response_model=Page[GuardrailActivation],
    dependencies=needs("traces", "evidence"),
)
def list_activations(
    selection: Selected,
    scope: Scoped,
    services: Served,
    name: AnyName = None,
    version: AnyName = None,
    mode: Mode | None = None,
    target: Target | None = None,
    verdict: Verdict | None = None,
    enforced: Enforced | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Those of the newest run first."""
    given = {"name": name, "version": version, "mode": mode, "target": target}
    given |= {"verdict": verdict, "enforced": enforced}
    wanted = {field: value for field, value in given.items() if value is not None}
    return JsonReply(services.activations.page(scope, selection, wanted, cursor, limit))
