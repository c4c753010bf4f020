"""Routes for the issuers whose tokens a project trusts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import Field, StringConstraints

from butfor.contract.attestations import MAX_CLAIM_CHARACTERS, Fact
from butfor.server.api.inputs import Body
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.attestation.activity import Tallies, Tally
from butfor.server.attestation.issuers import Issuer, PublicKey
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.time import moment
from butfor.server.model.trust import TokenKind

router = APIRouter()

Name = Annotated[str, Path(max_length=64)]
Iss = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_CLAIM_CHARACTERS)]
Facts = Annotated[list[Fact], Field(min_length=1)]


class IssuerKeys(Body):
    """`public_keys` is the text of a JWK, a JWKS or PEM."""

    public_keys: str


class IssuerFacts(Body):
    vouches_for: Facts


class NewIssuer(IssuerKeys, IssuerFacts):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]
    iss: Iss | None = None  # by default its name


@dataclass(frozen=True, slots=True)
class TokenCount:
    """Since the server started."""

    spans: int
    last_at: datetime
    last_trace_id: str


@dataclass(frozen=True, slots=True)
class IssuerKeyView:
    id: str
    type: str  # the curve, or RSA
    kid: str | None
    jwk: dict[str, str]
    added_at: datetime
    revoked_at: datetime | None
    accepted: TokenCount | None


@dataclass(frozen=True, slots=True)
class IssuerView:
    name: str
    iss: str
    audience: str
    vouches_for: list[Fact]
    keys: list[IssuerKeyView]
    created_at: datetime


@dataclass(frozen=True, slots=True)
class RefusedTokens:
    kind: TokenKind
    code: str
    issuer: str | None
    reason: str
    count: TokenCount


@dataclass(frozen=True, slots=True)
class IssuerList:
    audience: str  # the `aud` of this project's tokens
    items: list[IssuerView]
    refused: list[RefusedTokens]  # the latest first


def _count(tally: Tally) -> TokenCount:
    return TokenCount(tally.spans, moment(tally.last_ns), tally.last_trace_id)


def _key_view(key: PublicKey, tallies: Tallies) -> IssuerKeyView:
    accepted = _count(tally) if (tally := tallies.accepted.get(key.id)) else None
    revoked_at = moment(key.revoked_ns) if key.revoked_ns else None
    kind, kid = key.jwk.get("crv", "RSA"), key.jwk.get("kid")
    return IssuerKeyView(key.id, kind, kid, key.jwk, moment(key.added_ns), revoked_at, accepted)


def _view(issuer: Issuer, scope: OwnScope, services: Served) -> IssuerView:
    tallies = services.attestations.activity.of(scope)
    audience = services.attestations.issuers.trusted(scope).audience
    keys = [_key_view(key, tallies) for key in issuer.public_keys]
    return IssuerView(issuer.name, issuer.iss, audience, issuer.vouches_for, keys, moment(issuer.created_ns))


@router.get("/issuers", response_model=IssuerList, dependencies=needs("govern"))
def list_issuers(scope: OwnScope, services: Served) -> Response:
    """The project's issuers, and the tokens that were refused since the server started."""
    trusted = services.attestations.issuers.trusted(scope)
    refused = [
        RefusedTokens(token.kind, token.code, token.issuer, token.reason, _count(tally))
        for token, tally in services.attestations.activity.of(scope).refused.items()
    ]
    refused.sort(key=lambda tokens: tokens.count.last_at, reverse=True)
    items = [_view(issuer, scope, services) for issuer in trusted.by_iss.values()]
    return JsonReply(IssuerList(trusted.audience, items, refused))


@router.post("/issuers", status_code=201, response_model=IssuerView, dependencies=needs("govern"))
def add_issuer(new: NewIssuer, scope: OwnScope, services: Served) -> Response:
    """Trust an issuer. Spans that have already arrived stay as they are."""
    if not new.name[:1].isalnum() or not all(letter.isalnum() or letter in "._- " for letter in new.name):
        raise BadQuestionError("A name starts with a letter or digit, and has only those, spaces and . _ -")
    issuer = services.attestations.issuers.add(
        scope, new.name, new.iss or new.name, new.vouches_for, new.public_keys
    )
    return JsonReply(_view(issuer, scope, services), 201)


@router.patch("/issuers/{name}", response_model=IssuerView, dependencies=needs("govern"))
def change_issuer(name: Name, change: IssuerFacts, scope: OwnScope, services: Served) -> Response:
    issuer = services.attestations.issuers.set_facts(scope, name, change.vouches_for)
    return JsonReply(_view(issuer, scope, services))


@router.delete("/issuers/{name}", status_code=204, dependencies=needs("govern"))
def remove_issuer(name: Name, scope: OwnScope, services: Served) -> None:
    """What it has vouched for so far stays verified."""
    services.attestations.issuers.remove(scope, name)


@router.post("/issuers/{name}/keys", response_model=IssuerView, dependencies=needs("govern"))
def add_issuer_keys(name: Name, new: IssuerKeys, scope: OwnScope, services: Served) -> Response:
    """A key that the issuer has or had is passed over."""
    issuer = services.attestations.issuers.add_keys(scope, name, new.public_keys)
    return JsonReply(_view(issuer, scope, services))


@router.delete("/issuers/{name}/keys/{key_id}", response_model=IssuerView, dependencies=needs("govern"))
def revoke_issuer_key(name: Name, key_id: Name, scope: OwnScope, services: Served) -> Response:
    """Its tokens are refused from now on. What it has vouched for so far stays verified."""
    issuer = services.attestations.issuers.revoke_key(scope, name, key_id)
    return JsonReply(_view(issuer, scope, services))
