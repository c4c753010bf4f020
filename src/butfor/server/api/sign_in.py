"""Routes of the sign-in page. They need no key."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from butfor.server.api.replies import JsonReply
from butfor.server.api.services import Served
from butfor.server.api.visitors import (
    NOT_OPEN,
    Email,
    PersonName,
    Secret,
    Visiting,
    is_https,
    signed_in,
)
from butfor.server.model.scope import Role
from butfor.server.people import passwords

router = APIRouter()


class PasswordSignIn(BaseModel):
    email: Email
    password: Secret


class KeySignIn(BaseModel):
    key: Secret


class LinkQuestion(BaseModel):
    token: Secret


class LinkSignIn(LinkQuestion):
    password: Secret
    name: PersonName | None = None


@dataclass(frozen=True, slots=True)
class IdentityProvider:
    name: str
    url: str  # where a browser begins


@dataclass(frozen=True, slots=True)
class SignInWays:
    open: bool
    passwords: bool
    min_password_length: int
    provider: IdentityProvider | None
    refusal: str | None  # why this browser's last sign-in through the provider failed


@dataclass(frozen=True, slots=True)
class LinkOffer:
    """With no project, the link resets a password."""

    email: str
    project_id: str | None
    project_name: str | None
    role: Role | None
    has_account: bool
    has_password: bool


@router.get("/sign-in", response_model=SignInWays)
def get_sign_in_ways(request: Request, services: Served) -> Response:
    """How one can sign in to this server."""
    sign_in = services.sign_in
    begin = (services.public_url or "") + request.app.url_path_for("begin_provider_sign_in")
    provider = IdentityProvider(sign_in.provider.name, begin) if sign_in.provider else None
    refusal = sign_in.cookies.note(request.headers, "refusal").get("reason")
    is_open = services.gate.is_open
    reply = JsonReply(
        SignInWays(is_open, sign_in.settings.passwords, passwords.MIN_CHARACTERS, provider, refusal)
    )
    if refusal:
        sign_in.cookies.clear(reply, "refusal", is_https(request, services))
    return reply


@router.post("/sign-in/password", status_code=204, dependencies=[NOT_OPEN])
def sign_in_with_password(
    given: PasswordSignIn, request: Request, visitor: Visiting, services: Served
) -> Response:
    token = services.sign_in.with_password(given.email, given.password.get_secret_value(), visitor)
    return signed_in(Response(status_code=204), token, request, services)


@router.post("/sign-in/key", status_code=204, dependencies=[NOT_OPEN])
def sign_in_with_key(given: KeySignIn, request: Request, visitor: Visiting, services: Served) -> Response:
    """The session has the key's rights, and ends when the key does."""
    token = services.sign_in.with_key(services.gate, given.key.get_secret_value().strip(), visitor)
    return signed_in(Response(status_code=204), token, request, services)


@router.post("/sign-in/link/offer", response_model=LinkOffer, dependencies=[NOT_OPEN])
def read_link(given: LinkQuestion, visitor: Visiting, services: Served) -> Response:
    """What an invitation or a reset offers. It does not spend the link."""
    link = services.sign_in.link(given.token.get_secret_value(), visitor)
    project = link.invitation and services.access.projects.get(link.invitation.project)
    return JsonReply(
        LinkOffer(
            email=link.email,
            project_id=project.id if project else None,
            project_name=project.name if project else None,
            role=link.invitation.role if link.invitation else None,
            has_account=link.person is not None,
            has_password=bool(link.person and link.person.password_hash),
        )
    )


@router.post("/sign-in/link", status_code=204, dependencies=[NOT_OPEN])
def sign_in_with_link(given: LinkSignIn, request: Request, visitor: Visiting, services: Served) -> Response:
    """`password` is a new one, unless the link invites someone who has an account."""
    link, password = given.token.get_secret_value(), given.password.get_secret_value()
    token = services.sign_in.with_link(link, given.name or "", password, visitor)
    return signed_in(Response(status_code=204), token, request, services)


@router.delete("/sign-in", status_code=204)
def sign_out(request: Request, visitor: Visiting, services: Served) -> Response:
    if session := services.sign_in.session_of(request.headers):
        services.sign_in.sign_out(session, visitor)
    reply = Response(status_code=204)
    services.sign_in.cookies.clear(reply, "session", is_https(request, services))
    return reply
