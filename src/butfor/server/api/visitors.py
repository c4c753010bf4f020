"""What the routes about people and keys share: who is at the door, their rights, and the cookie they get."""

import math
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response
from pydantic import AfterValidator, Field, SecretStr, StringConstraints

from butfor.server.api.services import Served, Services
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import RIGHTS_OF, Right, Role, rights_left
from butfor.server.people import passwords
from butfor.server.people.directory import MAX_NAME_CHARACTERS, normal_email
from butfor.server.people.sessions import Visitor

_MAX_BROWSER_CHARACTERS = 300


def one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it holds a line break or another character that cannot be shown")
    return text


Email = Annotated[str, AfterValidator(normal_email)]
Secret = Annotated[SecretStr, Field(max_length=passwords.MAX_CHARACTERS)]
PersonName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARACTERS),
    AfterValidator(one_line),
]
Tenant = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=512), AfterValidator(one_line)
]


def withheld_from(role: Role, without: list[Right]) -> list[Right]:
    withheld = sorted(RIGHTS_OF[role].intersection(without))
    if not rights_left(role, withheld):
        raise BadQuestionError(f"That withholds every right of the role {role}.")
    return withheld


async def _visitor(request: Request) -> Visitor:
    browser = request.headers.get("user-agent", "")[:_MAX_BROWSER_CHARACTERS]
    return Visitor(request.client.host if request.client else "", browser)


Visiting = Annotated[Visitor, Depends(_visitor)]


async def _not_open(services: Served) -> None:
    if services.gate.is_open:
        raise HTTPException(
            409,
            "This server is open, so nobody signs in. Start it with BUTFOR_ADMIN_KEY set to turn sign-in on.",
        )


NOT_OPEN = Depends(_not_open)


def own_address(request: Request, services: Services) -> str:
    return services.public_url or str(request.base_url).rstrip("/")


def is_https(request: Request, services: Services) -> bool:
    """A proxy that ends TLS may not say so, but then the public address does."""
    return request.url.scheme == "https" or own_address(request, services).startswith("https:")


def signed_in(reply: Response, token: str, request: Request, services: Services) -> Response:
    """The new session takes the place of any that the browser had."""
    sign_in = services.sign_in
    if earlier := sign_in.session_of(request.headers):
        sign_in.sessions.end([earlier])
    seconds = math.ceil(sign_in.sessions.lifetime_seconds)
    sign_in.cookies.set(reply, "session", token, seconds, is_https(request, services))
    return reply
