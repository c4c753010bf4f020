"""People from Python, as `Client.people`."""

from collections.abc import Iterator, Sequence
from typing import TypedDict, cast

from butfor.client.arguments import given, listed
from butfor.client.section import Section


class ProjectName(TypedDict):
    id: str
    name: str


class Account(TypedDict):
    id: str
    email: str
    name: str
    has_password: bool
    uses_provider: bool


class Me(TypedDict):
    open: bool
    person: Account | None
    key_id: str | None
    key_name: str | None
    manages_server: bool
    role: str
    rights: list[str]
    tenant: str | None
    project: ProjectName
    projects: list[ProjectName]


class Member(TypedDict):
    id: str
    email: str
    name: str
    role: str
    tenant: str | None
    without: list[str]
    by_rule: bool
    manages_server: bool
    disabled: bool
    signed_in_at: str | None


class Person(Account):
    roles: dict[str, str]
    manages_server: bool
    disabled: bool
    created_at: str
    signed_in_at: str | None


class Invitation(TypedDict):
    id: str
    email: str
    role: str
    tenant: str | None
    without: list[str]
    manages_server: bool
    created_at: str
    created_by: str
    expires_at: str


class NewInvitation(Invitation):
    link: str


class PasswordReset(TypedDict):
    link: str
    expires_at: str


class People(Section):
    """Members and invitations are those of the client's project. Accounts take the server's admin key."""

    def me(self) -> Me:
        """What the client's key may do, and where."""
        return cast(Me, self._get("me"))

    def members(self, *, limit: int | None = None) -> Iterator[Member]:
        return self._items("members", limit=limit)

    def set_role(
        self, person_id: str, role: str, *, tenant: str | None = None, without: Sequence[str] = ()
    ) -> Member:
        """It replaces the tenant and the withheld rights too."""
        body = given(role=role, tenant=tenant, without=listed(without))
        return cast(Member, self._reply("PUT", "members", person_id, json=body))

    def remove_member(self, person_id: str) -> None:
        self._reply("DELETE", "members", person_id)

    def invitations(self, *, limit: int | None = None) -> Iterator[Invitation]:
        return self._items("invitations", limit=limit)

    def invite(
        self,
        email: str,
        role: str,
        *,
        tenant: str | None = None,
        without: Sequence[str] = (),
        manages_server: bool = False,
    ) -> NewInvitation:
        """No mail is sent. Pass on the reply's `link`, which is not shown again."""
        body = given(
            email=email, role=role, tenant=tenant, without=listed(without), manages_server=manages_server
        )
        return cast(NewInvitation, self._reply("POST", "invitations", json=body))

    def withdraw_invitation(self, invitation_id: str) -> None:
        self._reply("DELETE", "invitations", invitation_id)

    def accounts(self, *, limit: int | None = None) -> Iterator[Person]:
        """Everyone on the server."""
        return self._items("people", limit=limit)

    def change_account(
        self, person_id: str, *, disabled: bool | None = None, manages_server: bool | None = None
    ) -> Person:
        body = given(disabled=disabled, manages_server=manages_server)
        return cast(Person, self._reply("PATCH", "people", person_id, json=body))

    def remove_account(self, person_id: str) -> None:
        self._reply("DELETE", "people", person_id)

    def reset_password(self, person_id: str) -> PasswordReset:
        """The old password and the person's sessions end at once. Pass on the reply's `link`."""
        return cast(PasswordReset, self._reply("POST", "people", person_id, "password-reset"))
