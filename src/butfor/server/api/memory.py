"""Routes about an agent's memory."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from butfor.server.api.inputs import HexId, SearchText
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.memory import MemoryOperation, MemoryPast, MemoryUse
from butfor.server.model.run import Page

router = APIRouter()


@router.get("/memory/history", response_model=Page[MemoryUse], dependencies=needs("traces", "evidence"))
def get_memory_history(
    key: Annotated[SearchText, Query(min_length=1)],
    scope: Scoped,
    services: Served,
    tenant: SearchText = "",
    operation: MemoryOperation | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """A key's reads and writes, latest first. Without a tenant, those of the runs that have none."""
    key = services.run_lists.as_stored(scope, key)
    return JsonReply(services.memory_history.page(scope, key, tenant, operation, cursor, limit))


@router.get(
    "/traces/{trace_id}/spans/{span_id}/memory",
    response_model=MemoryPast,
    dependencies=needs("traces", "evidence", "content"),
)
def get_memory_past(trace_id: HexId, span_id: HexId, scope: Scoped, services: Served) -> Response:
    """Where the revision that a span read or replaced came from, and the last write before it."""
    return JsonReply(services.memory_history.past(scope, trace_id, span_id))
