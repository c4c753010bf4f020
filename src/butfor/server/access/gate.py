"""From the key or the session that a request presents to its scope."""

import base64
import hmac
from collections.abc import Callable, Mapping

from butfor.contract.feedback import key_digest, token_key_id
from butfor.server.access.errors import UnauthenticatedError
from butfor.server.access.service import Access
from butfor.server.model.scope import Scope
from butfor.server.store.records import DEFAULT_PROJECT

PROJECT_HEADER = "butfor-project"
ADMIN_KEY_ID = "admin"
ADMIN_KEY_SCOPE = Scope(DEFAULT_PROJECT, "admin", key_id=ADMIN_KEY_ID, manages_server=True)

_OPEN_SCOPE = Scope(DEFAULT_PROJECT, "admin", manages_server=True)

SessionReader = Callable[[Mapping[str, str], str | None], Scope | None]


def presented_key(headers: Mapping[str, str]) -> str | None:
    """Header names are in lower case. Langfuse's clients send Basic public:secret, LangSmith's x-api-key."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).decode().partition(":")[2]
        except ValueError:
            return None
    return headers.get("x-api-key")


class Gate:
    """With no admin key the server is open: any key, or none, gives the one project."""

    def __init__(self, admin_key: str | None, access: Access, scope_of_session: SessionReader) -> None:
        self.is_open = not admin_key
        self._admin_key = (admin_key or "").encode()
        self._admin_digest = key_digest(admin_key or "")
        self._access = access
        self._scope_of_session = scope_of_session

    def scope(self, headers: Mapping[str, str]) -> Scope:
        project = headers.get(PROJECT_HEADER, "").strip()
        if self.is_open:
            return self._access.in_project(_OPEN_SCOPE, project)
        if key := presented_key(headers):
            return self._access.in_project(self.scope_of_key(key), project)
        if scope := self._scope_of_session(headers, project):
            return scope
        raise UnauthenticatedError(
            "This server needs a key. Set BUTFOR_KEY, or send it as Authorization: Bearer KEY."
        )

    def signer(self, kid: str) -> tuple[str, Scope] | None:
        """The digest and the scope of the key that a feedback token names. Raises EndedKeyError."""
        if self.is_open:
            return self._admin_digest, _OPEN_SCOPE
        if hmac.compare_digest(kid.encode(errors="replace"), token_key_id(self._admin_digest).encode()):
            return self._admin_digest, ADMIN_KEY_SCOPE
        key = self._access.keys.signer(kid)
        return (key.digest, self._access.keys.use(key)) if key else None

    def scope_of_key(self, key: str) -> Scope:
        if key and hmac.compare_digest(key.encode(errors="replace"), self._admin_key):
            return ADMIN_KEY_SCOPE
        if key.isascii() and (scope := self._access.keys.scope_of(key)):
            return scope
        raise UnauthenticatedError("The key is not valid. Check that it is whole and was made here.")
