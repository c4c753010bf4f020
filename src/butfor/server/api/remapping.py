"""Routes for mapping stored spans again."""

from fastapi import APIRouter, Response

from butfor.server.api.inputs import Body
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.remapping.model import Remap, RemappingState

router = APIRouter(prefix="/remapping", dependencies=needs("govern"))


class RemapRequest(Body):
    dry_run: bool = False


@router.get("", response_model=RemappingState)
def get_remapping(scope: OwnScope, services: Served) -> Response:
    """How many spans an older mapping has read, with the latest remapping and dry run."""
    return JsonReply(services.remapping.state(scope))


@router.post("", status_code=202, response_model=Remap)
def start_remapping(asked: RemapRequest, scope: OwnScope, services: Served) -> Response:
    """It goes on in the background, and after a restart. A dry run only counts what would change."""
    return JsonReply(services.remapping.start(scope, asked.dry_run), 202)
