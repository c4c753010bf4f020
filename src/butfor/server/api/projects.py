"""Routes for projects and their API keys."""

import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import AfterValidator, Field, StringConstraints

from butfor.server.access import keys, projects
from butfor.server.access.errors import ForbiddenError, UnknownProjectError
from butfor.server.api.inputs import Body
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit, page_by_id
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served, Services
from butfor.server.api.visitors import Tenant, one_line, withheld_from
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Right, Role
from butfor.server.model.time import moment, nanoseconds

router = APIRouter()

KeyState = Literal["active", "expired", "revoked"]

_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(one_line)
]


class ProjectRequest(Body):
    name: Name


class KeyRequest(Body):
    role: Role
    name: Name | None = None
    tenant: Tenant | None = None
    without: list[Right] = Field([])
    expires_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    name: str
    created_at: datetime


@dataclass(slots=True)
class ApiKey:
    id: str
    project: str
    name: str
    hint: str  # how the key starts and ends
    role: Role
    tenant: str | None
    without: list[Right]
    rights: list[Right]
    state: KeyState
    created_at: datetime
    created_by: str
    created_by_name: str
    expires_at: datetime | None
    revoked_at: datetime | None
    last_used_at: datetime | None


@dataclass(slots=True)
class NewApiKey(ApiKey):
    key: str  # shown only this once


def _project_view(project: projects.Project) -> Project:
    return Project(project.id, project.name, moment(project.created_ns))


def _state(key: keys.Key) -> KeyState:
    return "revoked" if key.revoked_ns else "expired" if key.has_expired(time.time_ns()) else "active"


def _key_view(key: keys.Key, names: dict[str, str]) -> ApiKey:
    return ApiKey(
        id=key.id,
        project=key.project,
        name=key.name,
        hint=key.hint,
        role=key.role,
        tenant=key.tenant or None,
        without=key.withheld,
        rights=sorted(key.scope.rights),
        state=_state(key),
        created_at=moment(key.created_ns),
        created_by=key.created_by,
        created_by_name=names.get(key.created_by, key.created_by),
        expires_at=moment(key.expires_ns) if key.expires_ns else None,
        revoked_at=moment(key.revoked_ns) if key.revoked_ns else None,
        last_used_at=moment(key.used_ns) if key.used_ns else None,
    )


def _require_sign_in(services: Services, what_an_open_server_does: str) -> None:
    if services.gate.is_open:
        raise HTTPException(
            409,
            f"This server is open, so it {what_an_open_server_does}. "
            "Start it with BUTFOR_ADMIN_KEY set to turn sign-in on.",
        )


async def _managed_project(project_id: str, scope: OwnScope, services: Served) -> str:
    if project_id != scope.project and not scope.manages_server:
        raise UnknownProjectError(project_id)
    return services.access.projects.get(project_id).id


Managed = Annotated[str, Depends(_managed_project)]


@router.get("/projects", response_model=Page[Project], dependencies=needs("traces"))
def list_projects(scope: OwnScope, services: Served) -> Response:
    """All projects for whoever manages the server, and for anyone else the request's own."""
    return JsonReply(Page([_project_view(project) for project in services.access.projects.visible_to(scope)]))


@router.post("/projects", response_model=Project, status_code=201, dependencies=needs("govern"))
def create_project(named: ProjectRequest, request: Request, scope: OwnScope, services: Served) -> Response:
    """The id is made from the name, and stays when the name changes."""
    _require_sign_in(services, "has one project")
    if not scope.manages_server:
        raise ForbiddenError("Only who manages the server can make a project. Use BUTFOR_ADMIN_KEY.")
    project = services.access.projects.add(named.name)
    note_made(request, project.id)
    return JsonReply(_project_view(project), 201)


@router.patch("/projects/{project_id}", response_model=Project, dependencies=needs("govern"))
def rename_project(named: ProjectRequest, project: Managed, services: Served) -> Response:
    return JsonReply(_project_view(services.access.projects.rename(project, named.name)))


@router.get("/projects/{project_id}/keys", response_model=Page[ApiKey], dependencies=needs("govern"))
def list_keys(
    project: Managed,
    services: Served,
    state: KeyState | None = None,
    cursor: str | None = None,
    limit: Limit = 100,
) -> Response:
    """Newest first."""
    every = services.access.keys.newest_first(project)
    page = page_by_id(every, lambda key: state in (None, _state(key)), cursor, limit)
    names = services.access.log_search.names(project)
    return JsonReply(Page([_key_view(key, names) for key in page.items], page.next_cursor))


def _grant(asked: KeyRequest) -> keys.Grant:
    expires_ns = nanoseconds(asked.expires_at) if asked.expires_at else None
    if expires_ns is not None and not time.time_ns() < expires_ns < nanoseconds(_LATEST):
        raise BadQuestionError(f"expires_at must lie between now and the year {_LATEST.year}.")
    withheld = withheld_from(asked.role, asked.without)
    return keys.Grant(asked.name or asked.role, asked.role, asked.tenant or "", withheld, expires_ns)


@router.post(
    "/projects/{project_id}/keys", response_model=NewApiKey, status_code=201, dependencies=needs("govern")
)
def create_key(
    asked: KeyRequest, request: Request, project: Managed, scope: OwnScope, services: Served
) -> Response:
    """`without` withholds rights of the role. A key has no right that its maker lacks."""
    _require_sign_in(services, "ignores keys")
    key, secret = services.access.keys.add(scope, project, _grant(asked))
    note_made(request, key.id)
    view = _key_view(key, services.access.log_search.names(project))
    return JsonReply(NewApiKey(**asdict(view), key=secret), 201)


@router.delete("/projects/{project_id}/keys/{key_id}", status_code=204, dependencies=needs("govern"))
def revoke_key(key_id: str, project: Managed, services: Served) -> None:
    """The next request with it is refused. The key stays in the list, since the access log names it."""
    key = services.access.keys.get(key_id)
    if not key or key.project != project:
        raise NotFoundError("The project has no key with that id.")
    services.access.keys.revoke(key)
