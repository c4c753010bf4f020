"""The route that compares failing runs with the others."""

from fastapi import APIRouter, Response

from butfor.server.api.inputs import Selected
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.what_changed import WhatChanged

router = APIRouter()


@router.get("/what-changed", response_model=WhatChanged, dependencies=needs("traces"))
def get_what_changed(selection: Selected, scope: Scoped, services: Served, failing: str = "") -> Response:
    """The versions and attributes that set apart the runs which match the filter `failing`."""
    return JsonReply(services.changes.what_changed(scope, selection, failing))
