"""What admins do with people: those of a project with its members, those of the server with accounts."""

import time
from dataclasses import replace

from butfor.server.access.errors import ForbiddenError
from butfor.server.access.keys import Keys
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.people.directory import Directory, Membership, Person
from butfor.server.people.errors import UnknownError
from butfor.server.people.invitations import Invitation, Invitations
from butfor.server.people.log import SignInLog
from butfor.server.people.sessions import Sessions
from butfor.server.people.tokens import digest_of, new_token

RESET_LIFETIME_NS = 86_400 * SECOND


def require_server_admin(scope: Scope) -> None:
    if not scope.manages_server:
        raise ForbiddenError("Only who manages the server can do that, since an account spans projects.")


def _require_another(scope: Scope, person: Person) -> None:
    if person.id == scope.person_id:
        raise ConflictError("You cannot change your own access. Another admin can.")


class Team:
    def __init__(
        self, directory: Directory, invitations: Invitations, sessions: Sessions, keys: Keys, log: SignInLog
    ) -> None:
        self._directory = directory
        self._invitations = invitations
        self._sessions = sessions
        self._keys = keys
        self._log = log

    def members(self, scope: Scope) -> list[Person]:
        return [person for person in self._directory.all() if person.scope(scope.project)]

    def people(self, scope: Scope) -> list[Person]:
        require_server_admin(scope)
        return self._directory.all()

    def invitations(self, scope: Scope) -> list[Invitation]:
        return self._invitations.of_project(scope.project)

    def invite(
        self, scope: Scope, email: str, given: Membership, manages_server: bool
    ) -> tuple[Invitation, str]:
        self._require_within(scope, given)
        if manages_server:
            require_server_admin(scope)
        with self._directory.changing:
            person = self._directory.with_email(email)
            if person and person.scope(scope.project):
                raise ConflictError(f"{email} is already a member. Change their role instead.")
            return self._invitations.add(scope, email, given, manages_server)

    def withdraw(self, scope: Scope, invitation_id: str) -> None:
        with self._directory.changing:
            if not self._invitations.withdraw(scope, invitation_id):
                raise UnknownError("The project has no invitation with that id.")

    def set_member(self, scope: Scope, person_id: str, given: Membership) -> Person:
        """Who manages the server may also add someone, with no invitation."""
        self._require_within(scope, given)
        with self._directory.changing:
            person = self._member(scope, person_id)
            if person.memberships.get(scope.project) == given:
                return person
            return self._save(scope, replace(person, memberships=person.memberships | {scope.project: given}))

    def remove_member(self, scope: Scope, person_id: str) -> None:
        with self._directory.changing:
            person = self._member(scope, person_id)
            kept = {project: one for project, one in person.memberships.items() if project != scope.project}
            self._save(scope, replace(person, memberships=kept))

    def change(
        self, scope: Scope, person_id: str, disabled: bool | None, manages_server: bool | None
    ) -> Person:
        with self._directory.changing:
            before = person = self._account(scope, person_id)
            _require_another(scope, person)
            details = {}
            if disabled is not None and disabled != bool(person.disabled_ns):
                person = replace(person, disabled_ns=time.time_ns() if disabled else None, reset_digest=None)
                details["disabled"] = disabled
            if manages_server is not None and manages_server != person.manages_server:
                person = replace(person, manages_server=manages_server)
                details["manages_server"] = manages_server
            if not details:
                return person
            self._tell_other_projects(
                scope, before if before.manages_server else person, "change_person", details
            )
            if person.disabled_ns:
                self._sessions.end_all(person.id)
            loses_access = person.disabled_ns or (before.manages_server and not person.manages_server)
            spent = self._invitations.concerning(person) if loses_access else []
            return self._directory.save(person, [one.id for one in spent])

    def remove(self, scope: Scope, person_id: str) -> None:
        with self._directory.changing:
            person = self._account(scope, person_id)
            _require_another(scope, person)
            self._tell_other_projects(scope, person, "remove_person", {})
            self._sessions.end_all(person.id)
            gone = Person(person.email, person.name, person.id, created_ns=person.created_ns)
            spent = [one.id for one in self._invitations.concerning(person)]
            self._directory.save(replace(gone, removed_ns=time.time_ns()), spent)

    def reset_password(self, scope: Scope, person_id: str) -> tuple[str, int]:
        """The token of a link, and when it expires. The old password and every session end at once."""
        token, expires_ns = new_token(), time.time_ns() + RESET_LIFETIME_NS
        with self._directory.changing:
            person = self._account(scope, person_id)
            _require_another(scope, person)
            if person.disabled_ns:
                raise ConflictError(f"{person.email} is disabled. Enable the account first.")
            self._tell_other_projects(scope, person, "reset_password", {})
            self._sessions.end_all(person.id)
            self._directory.save(
                replace(
                    person, password_hash=None, reset_digest=digest_of(token), reset_expires_ns=expires_ns
                )
            )
        return token, expires_ns

    def _save(self, scope: Scope, person: Person) -> Person:
        """A link that was made before must not give back what has just been taken."""
        spent = [one.id for one in self._invitations.concerning(person) if one.project == scope.project]
        return self._directory.save(person, spent)

    def _account(self, scope: Scope, person_id: str) -> Person:
        require_server_admin(scope)
        if person := self._directory.get(person_id):
            return person
        raise UnknownError("Nobody has that id.")

    def _member(self, scope: Scope, person_id: str) -> Person:
        person = self._directory.get(person_id)
        if not person or not (scope.manages_server or person.scope(scope.project)):
            raise UnknownError("The project has no member with that id.")
        _require_another(scope, person)
        if person.manages_server:
            raise ConflictError(f"{person.email} manages the server, and so is an admin of every project.")
        return person

    def _require_within(self, scope: Scope, given: Membership) -> None:
        if beyond := sorted(given.scope(scope.project).rights - scope.rights):
            raise ForbiddenError(
                f"You cannot give a right that you lack: {', '.join(beyond)}. "
                "Choose another role, or withhold it."
            )
        if (key := self._keys.get(scope.key_id)) and key.expires_ns:
            raise ForbiddenError("A key that expires cannot give a person a role, which would outlast it.")

    def _tell_other_projects(
        self, scope: Scope, person: Person, action: str, details: dict[str, bool]
    ) -> None:
        others = [one.project for one in self._log.scopes_of(person) if one.project != scope.project]
        self._log.done([replace(scope, project=id) for id in others], action, "", person.id, **details)
