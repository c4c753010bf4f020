"""The issuers that a project trusts, as `Client.issuers`."""

from collections.abc import Sequence
from typing import TypedDict, cast

from butfor.client.arguments import listed
from butfor.client.section import Section


class TokenCount(TypedDict):
    spans: int
    last_at: str
    last_trace_id: str


class IssuerKey(TypedDict):
    id: str
    type: str
    kid: str | None
    jwk: dict[str, str]
    added_at: str
    revoked_at: str | None
    accepted: TokenCount | None


class Issuer(TypedDict):
    name: str
    iss: str
    audience: str
    vouches_for: list[str]
    keys: list[IssuerKey]
    created_at: str


class RefusedTokens(TypedDict):
    kind: str
    code: str
    issuer: str | None
    reason: str
    count: TokenCount


class IssuerList(TypedDict):
    audience: str
    items: list[Issuer]
    refused: list[RefusedTokens]


class Issuers(Section):
    """`public_keys` is a JWK, a JWKS or PEM. An issuer vouches for tenant, principal or decisions."""

    def all(self) -> IssuerList:
        """With the project's audience, and the tokens that were refused since the server started."""
        return cast(IssuerList, self._get("issuers"))

    def add(
        self, name: str, public_keys: str, *, vouches_for: Sequence[str], iss: str | None = None
    ) -> Issuer:
        """`iss` is the claim by which its tokens name it: by default its name."""
        body = {"name": name, "iss": iss, "vouches_for": listed(vouches_for), "public_keys": public_keys}
        return cast(Issuer, self._reply("POST", "issuers", json=body))

    def change(self, name: str, *, vouches_for: Sequence[str]) -> Issuer:
        return cast(Issuer, self._reply("PATCH", "issuers", name, json={"vouches_for": listed(vouches_for)}))

    def remove(self, name: str) -> None:
        self._reply("DELETE", "issuers", name)

    def add_keys(self, name: str, public_keys: str) -> Issuer:
        return cast(Issuer, self._reply("POST", "issuers", name, "keys", json={"public_keys": public_keys}))

    def revoke_key(self, name: str, key_id: str) -> Issuer:
        return cast(Issuer, self._reply("DELETE", "issuers", name, "keys", key_id))
