"""From the key that a request presents to its scope."""

import base64
import hmac
from collections.abc import Mapping

from butfor.server.model.scope import Scope
from butfor.server.store.records import DEFAULT_PROJECT


class UnauthenticatedError(Exception):
    pass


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

    def __init__(self, admin_key: str | None) -> None:
        self._admin_key = admin_key

    def scope(self, headers: Mapping[str, str]) -> Scope:
        if not self._admin_key:
            return Scope(DEFAULT_PROJECT, "admin")
        if not (key := presented_key(headers)):
            raise UnauthenticatedError("This server needs a key. Send it as Authorization: Bearer KEY.")
        if not hmac.compare_digest(key.encode(), self._admin_key.encode()):
            raise UnauthenticatedError("The key is not valid.")
        return Scope(DEFAULT_PROJECT, "admin", key_id="admin")
