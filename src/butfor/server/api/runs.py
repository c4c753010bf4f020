"""Routes that find and list runs."""

from fastapi import APIRouter, Response

from butfor.server.api.inputs import SearchText, Selected
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.filter import FIELDS, Field
from butfor.server.model.run import FoundRuns, Overview, Page, Run, RunGroup, RunOrder

router = APIRouter()


@router.get("/search", response_model=FoundRuns, dependencies=needs("traces"))
def search(
    q: SearchText, scope: Scoped, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """Runs that hold an id, an identifier or words, newest first; and those that were sampled out."""
    return JsonReply(services.run_lists.search(scope, q, cursor, limit))


@router.get("/runs", response_model=Page[Run], dependencies=needs("traces"))
def list_runs(
    selection: Selected,
    scope: Scoped,
    services: Served,
    order: RunOrder = "newest",
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """The runs that match `filter`, among those that began between `since` and `until`."""
    return JsonReply(services.run_lists.runs(scope, selection, order, cursor, limit))


@router.get("/runs/overview", response_model=Overview, dependencies=needs("traces"))
def get_overview(selection: Selected, scope: Scoped, services: Served) -> Response:
    """Totals and a histogram of the runs that match."""
    return JsonReply(services.run_lists.overview(scope, selection))


@router.get("/sessions", response_model=Page[RunGroup], dependencies=needs("traces"))
def list_sessions(
    selection: Selected, scope: Scoped, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """The runs that match, by session, the most recently active first."""
    return JsonReply(services.run_lists.groups(scope, "session_id", selection, cursor, limit))


@router.get("/users", response_model=Page[RunGroup], dependencies=needs("traces"))
def list_users(
    selection: Selected, scope: Scoped, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """The runs that match, by user, the most recently active first."""
    return JsonReply(services.run_lists.groups(scope, "user_id", selection, cursor, limit))


@router.get("/filter/fields", response_model=Page[Field], dependencies=needs("traces"))
def list_filter_fields(_: Scoped) -> Response:
    """A name that ends in a dot is a prefix."""
    return JsonReply(Page(list(FIELDS)))


@router.get("/filter/values", response_model=Page[str], dependencies=needs("traces"))
def list_filter_values(field: str, scope: Scoped, services: Served, prefix: str = "") -> Response:
    """The most common values of a field. For a prefix such as `key.` alone, the names that can follow."""
    return JsonReply(Page(services.run_lists.suggestions(scope, field, prefix)))
