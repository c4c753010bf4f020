"""Routes for a project's members and invitations, and for the server's accounts."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import Field

from butfor.server.api.inputs import Body
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served, Services
from butfor.server.api.visitors import NOT_OPEN, Email, Tenant, own_address, withheld_from
from butfor.server.model.run import Page
from butfor.server.model.scope import Right, Role
from butfor.server.model.time import moment
from butfor.server.people import directory, invitations
from butfor.server.people.settings import PersonRole

router = APIRouter()


class MemberRequest(Body):
    role: PersonRole
    tenant: Tenant | None = None
    without: list[Right] = Field([])

    def membership(self) -> directory.Membership:
        withheld = tuple(withheld_from(self.role, self.without))
        return directory.Membership(self.role, self.tenant or "", withheld)


class InvitationRequest(MemberRequest):
    email: Email
    manages_server: bool = False


class PersonChange(Body):
    disabled: bool | None = None
    manages_server: bool | None = None


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    email: str
    name: str
    role: Role
    tenant: str | None
    without: list[Right]
    by_rule: bool  # a rule of BUTFOR_OIDC_RULES gave the role
    manages_server: bool
    disabled: bool
    signed_in_at: datetime | None


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    email: str
    name: str
    roles: dict[str, Role]  # by project
    manages_server: bool
    disabled: bool
    has_password: bool
    uses_provider: bool
    created_at: datetime
    signed_in_at: datetime | None


@dataclass(slots=True)
class Invitation:
    id: str
    email: str
    role: Role
    tenant: str | None
    without: list[Right]
    manages_server: bool
    created_at: datetime
    created_by: str
    expires_at: datetime


@dataclass(slots=True)
class NewInvitation(Invitation):
    link: str  # shown only this once


@dataclass(frozen=True, slots=True)
class PasswordReset:
    link: str
    expires_at: datetime


Listed = TypeVar("Listed", Member, Person, Invitation)


def _page(items: Iterable[Listed], cursor: str, limit: int) -> Response:
    rest = sorted((item for item in items if item.email > cursor), key=lambda item: item.email)
    return JsonReply(Page(rest[:limit], rest[limit - 1].email if len(rest) > limit else None))


def _member(person: directory.Person, project_id: str) -> Member:
    held = directory.Membership("admin") if person.manages_server else person.memberships[project_id]
    return Member(
        id=person.id,
        email=person.email,
        name=person.name,
        role=held.role,
        tenant=held.tenant or None,
        without=list(held.withheld),
        by_rule=held.by_rule,
        manages_server=person.manages_server,
        disabled=bool(person.disabled_ns),
        signed_in_at=moment(person.signed_in_ns) if person.signed_in_ns else None,
    )


def _person(person: directory.Person) -> Person:
    return Person(
        id=person.id,
        email=person.email,
        name=person.name,
        roles={project: held.role for project, held in person.memberships.items()},
        manages_server=person.manages_server,
        disabled=bool(person.disabled_ns),
        has_password=bool(person.password_hash),
        uses_provider=bool(person.subject),
        created_at=moment(person.created_ns),
        signed_in_at=moment(person.signed_in_ns) if person.signed_in_ns else None,
    )


def _invitation(invitation: invitations.Invitation) -> Invitation:
    return Invitation(
        id=invitation.id,
        email=invitation.email,
        role=invitation.role,
        tenant=invitation.tenant or None,
        without=list(invitation.withheld),
        manages_server=invitation.manages_server,
        created_at=moment(invitation.created_ns),
        created_by=invitation.created_by,
        expires_at=moment(invitation.expires_ns),
    )


def _link(token: str, request: Request, services: Services) -> str:
    """A browser never sends what follows the #, so the token stays out of proxies' logs."""
    return f"{own_address(request, services)}/sign-in/link#{token}"


@router.get("/members", response_model=Page[Member], dependencies=needs("govern"))
def list_members(scope: OwnScope, services: Served, cursor: str = "", limit: Limit = 100) -> Response:
    """Everyone who can enter the project, by email address."""
    return _page((_member(one, scope.project) for one in services.sign_in.team.members(scope)), cursor, limit)


@router.put("/members/{person_id}", response_model=Member, dependencies=needs("govern"))
def set_member(person_id: str, asked: MemberRequest, scope: OwnScope, services: Served) -> Response:
    """Holds from the person's next request. Who manages the server can add anyone who has an account."""
    person = services.sign_in.team.set_member(scope, person_id, asked.membership())
    return JsonReply(_member(person, scope.project))


@router.delete("/members/{person_id}", status_code=204, dependencies=needs("govern"))
def remove_member(person_id: str, scope: OwnScope, services: Served) -> None:
    services.sign_in.team.remove_member(scope, person_id)


@router.get("/invitations", response_model=Page[Invitation], dependencies=needs("govern"))
def list_invitations(scope: OwnScope, services: Served, cursor: str = "", limit: Limit = 100) -> Response:
    """Those that can still be accepted, by email address."""
    return _page(map(_invitation, services.sign_in.team.invitations(scope)), cursor, limit)


@router.post(
    "/invitations", response_model=NewInvitation, status_code=201, dependencies=[*needs("govern"), NOT_OPEN]
)
def create_invitation(
    asked: InvitationRequest, request: Request, scope: OwnScope, services: Served
) -> Response:
    """No mail is sent: pass the link on. It replaces the project's earlier invitation to that address."""
    made, token = services.sign_in.team.invite(scope, asked.email, asked.membership(), asked.manages_server)
    note_made(request, made.id)
    return JsonReply(NewInvitation(**asdict(_invitation(made)), link=_link(token, request, services)), 201)


@router.delete("/invitations/{invitation_id}", status_code=204, dependencies=needs("govern"))
def withdraw_invitation(invitation_id: str, scope: OwnScope, services: Served) -> None:
    services.sign_in.team.withdraw(scope, invitation_id)


@router.get("/people", response_model=Page[Person], dependencies=needs("govern"))
def list_people(scope: OwnScope, services: Served, cursor: str = "", limit: Limit = 100) -> Response:
    """Every account, by email address. This and the routes below are for who manages the server."""
    return _page(map(_person, services.sign_in.team.people(scope)), cursor, limit)


@router.patch("/people/{person_id}", response_model=Person, dependencies=needs("govern"))
def change_person(person_id: str, change: PersonChange, scope: OwnScope, services: Served) -> Response:
    return JsonReply(
        _person(services.sign_in.team.change(scope, person_id, change.disabled, change.manages_server))
    )


@router.delete("/people/{person_id}", status_code=204, dependencies=needs("govern"))
def remove_person(person_id: str, scope: OwnScope, services: Served) -> None:
    """The name and the email address stay, since the access log names the person."""
    services.sign_in.team.remove(scope, person_id)


@router.post(
    "/people/{person_id}/password-reset",
    response_model=PasswordReset,
    status_code=201,
    dependencies=needs("govern"),
)
def reset_password(person_id: str, request: Request, scope: OwnScope, services: Served) -> Response:
    """The old password and the person's sessions end at once. The link lets them choose a new one."""
    services.sign_in.require_passwords()
    token, expires_ns = services.sign_in.team.reset_password(scope, person_id)
    return JsonReply(PasswordReset(_link(token, request, services), moment(expires_ns)), 201)
