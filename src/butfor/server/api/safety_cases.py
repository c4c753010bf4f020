"""Routes for the safety case."""

import re
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse

from butfor.server.api.downloads import gives_file, saved_as
from butfor.server.api.guardrails import Sited
from butfor.server.api.inputs import MAX_NAME_CHARACTERS, AnyName
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.safety.document import render_case
from butfor.server.safety.model import SafetyCase

router = APIRouter()


def _case(
    agent: Annotated[str, Query(min_length=1, max_length=MAX_NAME_CHARACTERS, examples=["support"])],
    site: Sited,
    scope: Scoped,
    services: Served,
    release: AnyName = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> SafetyCase:
    return services.safety.case(scope, agent, release or None, since, until, site)


Case = Annotated[SafetyCase, Depends(_case)]


@router.get("/safety-case", response_model=SafetyCase, dependencies=needs("traces", "evidence"))
def get_safety_case(case: Case) -> Response:
    """Claims about an agent's safeguards, with the evidence. With no release, it covers all of them."""
    return JsonReply(case)


@router.get(
    "/safety-case/export", dependencies=needs("traces", "evidence", "export"), **gives_file("html", "json")
)
def export_safety_case(case: Case, format: Literal["html", "json"] = "html") -> Response:
    """As a file. The HTML has no script and loads nothing."""
    name = f"butfor-safety-case-{case.agent:.60}-{case.release or '':.40}-{case.until:%Y-%m-%d}.{format}"
    headers = saved_as(re.sub(r"[^A-Za-z0-9.]+", "-", name))
    if format == "json":
        return JsonReply(case, headers=headers)
    return HTMLResponse(render_case(case).encode(errors="replace"), headers=headers)
