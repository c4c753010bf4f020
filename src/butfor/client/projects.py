"""Projects and API keys from Python, as `Client.projects` and `Client.keys`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, TypedDict, cast

from butfor.client.arguments import given, listed
from butfor.client.section import Section

KeyState = Literal["active", "expired", "revoked"]


class Project(TypedDict):
    id: str
    name: str
    created_at: str


class ApiKey(TypedDict):
    id: str
    project: str
    name: str
    hint: str
    role: str
    tenant: str | None
    without: list[str]
    rights: list[str]
    state: KeyState
    created_at: str
    created_by: str
    created_by_name: str
    expires_at: str | None
    revoked_at: str | None
    last_used_at: str | None


class NewApiKey(ApiKey):
    key: str


class Projects(Section):
    def all(self) -> list[Project]:
        """Every project for the server's admin key, and for any other key its own."""
        return self._list("projects")

    def create(self, name: str) -> Project:
        return cast(Project, self._reply("POST", "projects", json={"name": name}))

    def rename(self, project_id: str, name: str) -> Project:
        return cast(Project, self._reply("PATCH", "projects", project_id, json={"name": name}))


class Keys(Section):
    """Those of the client's project."""

    def all(self, state: KeyState | None = None, *, limit: int | None = None) -> Iterator[ApiKey]:
        """Newest first."""
        return self._items(*self._path(), limit=limit, state=state)

    def create(
        self,
        role: str,
        *,
        name: str | None = None,
        tenant: str | None = None,
        without: Sequence[str] = (),
        expires_at: datetime | None = None,
    ) -> NewApiKey:
        """The reply's `key` is not shown again. `without` withholds rights of the role."""
        body = given(
            role=role, name=name, tenant=tenant, without=listed(without) or None, expires_at=expires_at
        )
        return cast(NewApiKey, self._reply("POST", *self._path(), json=body))

    def revoke(self, key_id: str) -> None:
        self._reply("DELETE", *self._path(), key_id)

    def _path(self) -> tuple[str, ...]:
        return "projects", self._get("me")["project"]["id"], "keys"
