"""Each route says which rights it takes. The OpenAPI document lists them under `security`.

Saying so also confines a tenant's key, checks the names in the query, and puts the route in the access log.
"""

from collections.abc import AsyncIterator, Collection
from typing import Annotated, Any, cast

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer, SecurityScopes

from butfor.server.access.errors import EndedKeyError, ForbiddenError, WrongProjectError
from butfor.server.api.logged import log_refusal, log_refused_key, logged
from butfor.server.api.query import refuse_what_would_be_ignored
from butfor.server.api.services import OwnScope, Scoped, Served
from butfor.server.model.scope import RIGHTS_OF, Right, Scope

PROJECT_WIDE: frozenset[Right] = frozenset({"configure", "audit", "govern"})

# The changes that touch nothing outside the caller's tenant. Any other takes a scope without one.
WITHIN_A_TENANT = frozenset(
    (
        *("post_observation", "put_review", "delete_review"),
        *("create_drill", "start_drill", "answer_drill", "delete_drill"),
        *("map_trajectory", "add_scores", "add_replay", "try_guardrail", "query_metrics"),
        *("draw_charts", "create_dashboard", "put_dashboard", "delete_dashboard"),
        *("create_saved_filter", "put_saved_filter", "delete_saved_filter"),
        *("ingest_feedback", "add_feedback", "delete_feedback"),
        *("create_experiment", "add_trials", "delete_experiment"),
    )
)

_CONFINED = "This concerns the whole project, and you are confined to one tenant."

_key = HTTPBearer(scheme_name="key", auto_error=False)


def _require(request: Request, scope: Scope, rights: Collection[Right]) -> None:
    if scope.tenant and rights:
        stays_within = request.method == "GET" or request.scope["route"].name in WITHIN_A_TENANT
        if not stays_within or PROJECT_WIDE.intersection(rights):
            raise ForbiddenError(_CONFINED)
    if lacking := [right for right in rights if not scope.may(right)]:
        roles = ", ".join(role for role, held in RIGHTS_OF.items() if held.issuperset(rights))
        raise ForbiddenError(f"This takes the right “{lacking[0]}”, which you lack. Roles that may: {roles}.")


async def _log_refused_keys(request: Request, services: Served) -> AsyncIterator[None]:
    """The gate refuses these before there is a scope."""
    try:
        yield
    except (EndedKeyError, WrongProjectError) as error:
        await log_refused_key(services, error.scope, request.scope["route"].name, error.reason)
        raise


async def _guard(
    request: Request, needed: SecurityScopes, scope: OwnScope, services: Served
) -> AsyncIterator[None]:
    rights = cast(list[Right], needed.scopes)
    try:
        _require(request, scope, rights)
        refuse_what_would_be_ignored(request)
        async with logged(request, services, scope, rights):
            yield
    except ForbiddenError as error:
        await log_refusal(request, services, scope, str(error))
        raise


async def _checks(
    _documented: Annotated[object, Depends(_key)],
    # With the scope "function", what follows their `yield` runs before the reply is sent.
    _first: Annotated[None, Depends(_log_refused_keys, scope="function")],
    _second: Annotated[None, Depends(_guard, scope="function")],
) -> None:
    pass


def require_whole_project(scope: Scope) -> None:
    if scope.tenant:
        raise ForbiddenError(_CONFINED)


async def _whole_project(scope: Scoped) -> Scope:
    require_whole_project(scope)
    return scope


WholeProject = Annotated[Scope, Depends(_whole_project)]


def needs(*rights: Right) -> list[Any]:
    """For a route's `dependencies`. With no rights, anyone who is signed in or has a key may call it."""
    return [Security(_checks, scopes=rights)]
