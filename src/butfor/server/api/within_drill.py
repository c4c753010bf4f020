"""What a request made within a drill may do. An honour system: whoever leaves the header out sees all."""

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from butfor.server.api.reading import is_reading
from butfor.server.drills.taking import Drills
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope

HEADER = "Butfor-Drill"
COOKIE = "butfor_drill"

# The routes that give facts and no judgement. One that is not named here is hidden until the answer.
FACTUAL_ROUTES = frozenset(
    (
        *("search", "list_runs", "get_overview", "list_sessions", "list_users"),
        *("list_filter_fields", "list_filter_values", "get_stats", "get_status", "get_media"),
        *("get_trace", "get_span", "get_conversation", "get_matches", "get_recorded_evidence"),
        *("get_task", "get_progress", "get_memory_past", "get_memory_history"),
        *("list_observations", "list_tools", "list_prices", "get_reconcilers"),
    )
)


async def scope_for(request: Request, scope: Scope, drills: Drills) -> Scope:
    if not (drill_id := request.headers.get(HEADER) or request.cookies.get(COOKIE)):
        return scope
    try:
        within = await run_in_threadpool(drills.scope_within, scope, drill_id.lower())
    except NotFoundError:
        if HEADER in request.headers:
            raise
        return scope  # a browser sends its cookies to every port of a host, and after the drill is gone
    is_change = not is_reading(request.scope)
    if within.hides_causes and request.scope["route"].name not in FACTUAL_ROUTES:
        what = "Nothing can be changed" if is_change else "This is hidden"
        raise HTTPException(423, f"{what} until you have answered the drill.")
    if is_change and within.project != scope.project:
        raise HTTPException(423, "A drill's made-up runs cannot be changed. Leave the drill first.")
    return within
