"""Routes for projects and their API keys."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from butfor.server.access import keys, projects
from butfor.server.access.errors import ForbiddenError, UnknownProjectError
from butfor.server.api.logged import note_made
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.runs import Limit
from butfor.server.api.services import OwnScope, Served, Services
from butfor.server.api.visitors import one_line
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import RIGHTS_OF, Right, Role, rights_left
from butfor.server.model.time import moment, nanoseconds

router = APIRouter()

KeyState = Literal["active", "expired", "revoked"]

_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(one_line)
]
Tenant = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=512), AfterValidator(one_line)
]


class ProjectRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Role
    name: Name | None = None
    tenant: Tenant | None = None
    without: list[Right] = []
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
    try:
        if project_id == scope.project or scope.manages_server:
            return services.access.projects.get(project_id).id
        raise UnknownProjectError(project_id)
    except UnknownProjectError as error:
        raise NotFoundError(str(error)) from None


Managed = Annotated[str, Depends(_managed_project)]


@router.get("/projects", response_model=list[Project], dependencies=needs("traces"))
def list_projects(scope: OwnScope, services: Served) -> Response:
    """All projects for whoever manages the server, and for anyone else the request's own."""
    return JsonReply([_project_view(project) for project in services.access.projects.visible_to(scope)])


@router.post("/projects", response_model=Project, status_code=201, dependencies=needs("govern"))
def create_project(named: ProjectRequest, request: Request, scope: OwnScope, services: Served) -> Response:
    """The id is made from the name, and stays when the name changes."""
    _require_sign_in(services, "has one project")
    if not scope.manages_server:
        raise ForbiddenError("Only who manages the server can make a project. Use BUTFOR_ADMIN_KEY.")
    try:
        project = services.access.projects.add(named.name)
    except projects.NameTakenError as error:
        raise HTTPException(409, str(error)) from None
    note_made(request, project.id)
    return JsonReply(_project_view(project), 201)


@router.patch("/projects/{project_id}", response_model=Project, dependencies=needs("govern"))
def rename_project(named: ProjectRequest, project: Managed, services: Served) -> Response:
    try:
        return JsonReply(_project_view(services.access.projects.rename(project, named.name)))
    except projects.NameTakenError as error:
        raise HTTPException(409, str(error)) from None


@router.get("/projects/{project_id}/keys", response_model=Page[ApiKey], dependencies=needs("govern"))
def list_keys(
    project: Managed,
    services: Served,
    state: KeyState | None = None,
    cursor: str | None = None,
    limit: Limit = 100,
) -> Response:
    """Newest first."""
    found = services.access.keys.newest_first(project)
    if cursor:
        ids = [key.id for key in found]
        if cursor not in ids:
            raise BadQuestionError("The cursor is not one that this list gave.")
        found = found[ids.index(cursor) + 1 :]
    found = [key for key in found if state in (None, _state(key))]
    next_cursor = found[limit - 1].id if len(found) > limit else None
    names = services.access.log_search.names(project)
    return JsonReply(Page([_key_view(key, names) for key in found[:limit]], next_cursor))


def _grant(asked: KeyRequest) -> keys.Grant:
    expires_ns = nanoseconds(asked.expires_at) if asked.expires_at else None
    if expires_ns is not None and not time.time_ns() < expires_ns < nanoseconds(_LATEST):
        raise BadQuestionError(f"expires_at must lie between now and the year {_LATEST.year}.")
    withheld = sorted(RIGHTS_OF[asked.role].intersection(asked.without))
    if not rights_left(asked.role, withheld):
        raise BadQuestionError(f"That withholds every right of the role {asked.role}.")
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
    made = NewApiKey(**{name: getattr(view, name) for name in view.__dataclass_fields__}, key=secret)
    return JsonReply(made, 201, {"Cache-Control": "no-store"})


@router.delete("/projects/{project_id}/keys/{key_id}", status_code=204, dependencies=needs("govern"))
def revoke_key(key_id: str, project: Managed, services: Served) -> None:
    """The next request with it is refused. The key stays in the list, since the access log names it."""
    key = services.access.keys.get(key_id)
    if not key or key.project != project:
        raise NotFoundError("The project has no key with that id.")
    services.access.keys.revoke(key)
