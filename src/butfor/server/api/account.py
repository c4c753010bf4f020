"""Routes that say who is asking, and those of a person's own account."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter, Request, Response

from butfor.server.api.inputs import Body
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.api.visitors import PersonName, Secret, Visiting
from butfor.server.model.run import Page
from butfor.server.model.scope import Right, Role
from butfor.server.model.time import moment
from butfor.server.people.errors import UnknownError
from butfor.server.people.sessions import Method

router = APIRouter()


class AccountChange(Body):
    name: PersonName


class PasswordChange(Body):
    old_password: Secret
    new_password: Secret


@dataclass(frozen=True, slots=True)
class ProjectName:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class OwnAccount:
    id: str
    email: str
    name: str
    has_password: bool
    uses_provider: bool


@dataclass(frozen=True, slots=True)
class Me:
    open: bool
    person: OwnAccount | None
    key_id: str | None
    key_name: str | None
    manages_server: bool
    role: Role
    rights: list[Right]
    tenant: str | None
    project: ProjectName
    projects: list[ProjectName]


@dataclass(frozen=True, slots=True)
class SignedInBrowser:
    id: str
    method: Method
    address: str
    user_agent: str
    signed_in_at: datetime
    expires_at: datetime
    current: bool


@router.get("/me", response_model=Me, dependencies=needs())
async def get_me(scope: OwnScope, services: Served) -> Response:
    """Who is asking, with which rights, and the projects that they may name in `Butfor-Project`."""
    projects, key = services.access.projects, services.access.keys.get(scope.key_id)
    account, theirs = None, projects.visible_to(scope)
    if person := services.sign_in.directory.get(scope.person_id):
        has_password = bool(person.password_hash) and services.sign_in.settings.passwords
        account = OwnAccount(person.id, person.email, person.name, has_password, bool(person.subject))
        theirs = [project for project in projects.all() if person.scope(project.id)]
    return JsonReply(
        Me(
            open=services.gate.is_open,
            person=account,
            key_id=scope.key_id or None,
            key_name=key.name if key else None,
            manages_server=scope.manages_server,
            role=scope.role,
            rights=sorted(scope.rights),
            tenant=scope.tenant or None,
            project=ProjectName(scope.project, projects.get(scope.project).name),
            projects=[ProjectName(project.id, project.name) for project in theirs],
        )
    )


@router.patch("/me", status_code=204, dependencies=needs())
def change_account(change: AccountChange, scope: OwnScope, services: Served) -> None:
    services.sign_in.rename(scope, change.name)


@router.put("/me/password", status_code=204, dependencies=needs())
def change_password(
    change: PasswordChange, request: Request, scope: OwnScope, visitor: Visiting, services: Served
) -> None:
    """It signs the person's other browsers out."""
    old, new = change.old_password.get_secret_value(), change.new_password.get_secret_value()
    services.sign_in.change_password(
        scope, old, new, visitor, keep=services.sign_in.session_of(request.headers)
    )


@router.get("/me/sign-ins", response_model=Page[SignedInBrowser], dependencies=needs())
def list_sign_ins(request: Request, scope: OwnScope, services: Served) -> Response:
    """The browsers in which the person is signed in, newest first."""
    sign_in = services.sign_in
    current = sign_in.session_of(request.headers)
    browsers = [
        SignedInBrowser(
            *(one.id, one.method, one.address, one.browser),
            *(moment(one.created_ns), moment(one.expires_ns), one == current),
        )
        for one in sign_in.sessions.of(sign_in.person_of(scope).id)
    ]
    return JsonReply(Page(browsers))


@router.delete("/me/sign-ins/{sign_in_id}", status_code=204, dependencies=needs())
def end_sign_in(sign_in_id: str, scope: OwnScope, services: Served) -> None:
    sessions = services.sign_in.sessions
    if not (
        found := [one for one in sessions.of(services.sign_in.person_of(scope).id) if one.id == sign_in_id]
    ):
        raise UnknownError("You have no sign-in with that id.")
    sessions.end(found)
