"""OpenID Connect: the authorization code flow, with PKCE, state and nonce."""

import hmac
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from butfor.server.people.directory import MAX_NAME_CHARACTERS, normal_email
from butfor.server.people.errors import ProviderError
from butfor.server.people.settings import SignInSettings

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Identity:
    issuer: str
    subject: str
    email: str  # empty unless the provider vouches for it
    name: str
    groups: frozenset[str]


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """A name with dots is a claim of its own, as Auth0's are, or else a path, as Keycloak's are."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), Mapping) else None


def identity_in(claims: Mapping[str, Any], settings: SignInSettings) -> Identity:
    is_verified = claims.get("email_verified", settings.oidc_trust_email) in (True, "true")
    try:
        email = normal_email(str(claims.get("email"))) if is_verified else ""
    except ValueError:
        email = ""
    name = "".join(filter(str.isprintable, str(claims.get("name") or ""))).strip()[:MAX_NAME_CHARACTERS]
    groups = _claim(claims, settings.oidc_groups_claim) or []
    named = frozenset(map(str, groups if isinstance(groups, list) else [groups]))
    return Identity(claims["iss"], str(claims["sub"]), email, name, named)


@contextmanager
def _explained() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from httpx2 import HTTPError

    try:
        yield
    except (AuthlibBaseError, HTTPError, RuntimeError, ValueError) as error:
        logger.warning("Signing in through the identity provider failed: %s", repr(error))
        fault = "cannot be reached" if isinstance(error, HTTPError) else "gave an answer that is not valid"
        raise ProviderError(f"The identity provider {fault}. The server's log has the details.") from error


class Provider:
    def __init__(self, settings: SignInSettings) -> None:
        self.name = settings.oidc_name
        self._settings = settings

    @cached_property
    def _client(self) -> Any:
        from authlib.integrations.starlette_client import OAuth

        settings = self._settings
        issuer = str(settings.oidc_issuer).rstrip("/")
        return OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret and settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": list(dict.fromkeys(["openid", *settings.oidc_scopes.replace(",", " ").split()])),
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_SECONDS,
                "trust_env": issuer.startswith("https:"),  # a proxy cannot reach this machine's loopback
            },
        )

    async def begin(self, callback: str) -> tuple[str, dict[str, str]]:
        """Where to send the browser, and what only that browser may bring to `finish`."""
        with _explained():
            begun = await self._client.create_authorization_url(callback)
        return begun.pop("url"), begun | {"callback": callback}

    async def finish(self, begun: Mapping[str, str], answer: Mapping[str, str]) -> Identity:
        if not (begun and hmac.compare_digest(begun["state"].encode(), answer.get("state", "").encode())):
            raise ProviderError("This sign-in took too long, or began in another browser. Try again.")
        if not (code := answer.get("code")):
            reason = answer.get("error_description") or answer.get("error", "no reason given")
            raise ProviderError(f"The identity provider did not let you in: {reason[:200]}")
        with _explained():
            claims = await self._claims(begun, code)
        return identity_in(claims, self._settings)

    async def _claims(self, begun: Mapping[str, str], code: str) -> dict[str, Any]:
        client = self._client
        metadata = await client.load_server_metadata()
        ways = metadata.get("token_endpoint_auth_methods_supported", ())
        if client.client_secret and "client_secret_post" in ways and "client_secret_basic" not in ways:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        token = await client.fetch_access_token(
            begun["callback"], code=code, code_verifier=begun["code_verifier"]
        )
        if "id_token" not in token:
            raise ValueError("The reply holds no ID token.")
        for_us = {"aud": {"essential": True, "value": client.client_id}}
        claims = dict(await client.parse_id_token(token, begun["nonce"], for_us))
        # Some providers keep the ID token short, and tell the rest only when asked.
        wants_groups = any(rule.group for rule in self._settings.oidc_rules)
        lacks_groups = wants_groups and _claim(claims, self._settings.oidc_groups_claim) is None
        lacks_email = "email" not in claims or not (
            "email_verified" in claims or self._settings.oidc_trust_email
        )
        if metadata.get("userinfo_endpoint") and (lacks_groups or lacks_email):
            told = dict(await client.userinfo(token={**token, "userinfo": claims}))
            claims |= told | {"iss": claims["iss"]}
        return claims
