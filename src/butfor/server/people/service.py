"""The ways to sign in, each of which ends in a session, and from a session to its scope."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from butfor.server.access.errors import (
    EndedKeyError,
    ForbiddenError,
    UnauthenticatedError,
    UnknownProjectError,
)
from butfor.server.access.gate import ADMIN_KEY_ID, ADMIN_KEY_SCOPE, Gate
from butfor.server.access.service import Access
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.people import admission, passwords
from butfor.server.people.attempts import Attempts
from butfor.server.people.cookies import Cookies
from butfor.server.people.directory import Directory, Person
from butfor.server.people.errors import UnknownError
from butfor.server.people.invitations import Invitation, Invitations
from butfor.server.people.log import SignInLog
from butfor.server.people.provider import Identity, Provider
from butfor.server.people.sessions import Method, Session, Sessions, Visitor
from butfor.server.people.settings import SignInSettings
from butfor.server.people.team import Team
from butfor.server.people.tokens import digest_of
from butfor.server.store.stores import Stores

logger = logging.getLogger(__name__)

_NO_PROJECT = "You are not a member of any project. Ask an admin for an invitation."
_DISABLED = "Your account is disabled. Who manages the server can enable it."


@dataclass(frozen=True, slots=True)
class Link:
    """An invitation, or else a reset of the person's password."""

    email: str
    person: Person | None
    invitation: Invitation | None


@dataclass(slots=True)
class _Attempt:
    """Whom the log names if it fails."""

    person: Person | None = None
    key: Scope | None = None


class SignIn:
    def __init__(self, stores: Stores, settings: SignInSettings, access: Access, admin_key: str) -> None:
        self.settings = settings
        self.directory = Directory(stores.records)
        self.sessions = Sessions(stores.records, settings.session_hours, admin_key)
        self.cookies = Cookies(stores.records.installation_key("sign-in"))
        self.provider = Provider(settings) if settings.oidc_issuer else None
        self.attempts = Attempts(stores.records)
        self.log = SignInLog(access)
        self._access = access
        self._invitations = Invitations(stores.records)
        self.team = Team(self.directory, self._invitations, self.sessions, access.keys, self.log)

    def session_of(self, headers: Mapping[str, str]) -> Session | None:
        token = self.cookies.session_token(headers)
        return self.sessions.find(token) if token else None

    def scope_of_session(self, headers: Mapping[str, str], project: str | None) -> Scope | None:
        """In the project that the request names; else in the browser's last one, or the first."""
        if not (session := self.session_of(headers)):
            return None
        remembered = self.cookies.project(headers)
        if session.method == "key":
            scope = self._scope_of_key(session.holder_id)
            if not project and scope.manages_server:
                with suppress(UnknownProjectError):
                    return self._access.in_project(scope, remembered)
            return self._access.in_project(scope, project)
        person = self.directory.get(session.holder_id)
        if not person or person.disabled_ns:
            return None
        if not (scopes := {scope.project: scope for scope in self.log.scopes_of(person)}):
            raise UnauthenticatedError(_NO_PROJECT)
        if project and project not in scopes:
            raise UnknownProjectError(project)
        return scopes.get(project or remembered) or next(iter(scopes.values()))

    def with_password(self, email: str, password: str, visitor: Visitor) -> str:
        """This and the other ways give the new session's token."""
        self.require_passwords()
        with self._attempt("password", visitor, email) as attempt:
            person = attempt.person = self.directory.with_email(email)
            stored = person.password_hash if person else None
            if not (passwords.matches(password, stored) and person and stored):
                raise UnauthenticatedError("The email address or the password is wrong.")
            person = replace(person, password_hash=passwords.kept_current(password, stored))
            return self._start(person, "password", visitor)

    def with_key(self, gate: Gate, key: str, visitor: Visitor) -> str:
        with self._attempt("key", visitor) as attempt:
            scope = attempt.key = gate.scope_of_key(key)
            if not (scope.may("traces") or scope.may("audit") or scope.may("govern")):
                raise ForbiddenError(f"A key with the role {scope.role} is for a program, and opens no page.")
            self.log.done(self._scopes_of_key(scope), "sign_in", visitor.address, method="key")
            return self.sessions.start("key", scope.key_id, visitor)

    def with_identity(self, identity: Identity, visitor: Visitor) -> str:
        with self._attempt("provider", visitor) as attempt:
            known = attempt.person = admission.known_as(identity, self.directory)
            person = admission.linked(identity, known, self.directory)
            projects = {project.id for project in self._access.projects.all()}
            ruled = admission.by_rules(identity, self.settings.oidc_rules)
            if missing := sorted(ruled.keys() - projects):
                logger.warning("BUTFOR_OIDC_RULES names the project %s, which does not exist.", missing[0])
            held = {project: one for project, one in ruled.items() if project in projects}
            held |= {project: one for project, one in person.memberships.items() if not one.by_rule}
            person = replace(person, memberships=held)
            if known:
                self._follow_provider(known, person, visitor)
            invited = self._invitations.to(identity.email)
            return self._start(person, "provider", visitor, *invited)

    def link(self, token: str, visitor: Visitor) -> Link:
        self.attempts.require_some_left(visitor.address)
        if invitation := self._invitations.with_token(token):
            return Link(invitation.email, self.directory.with_email(invitation.email), invitation)
        digest, now = digest_of(token), time.time_ns()
        for person in self.directory.all():
            if person.reset_digest == digest and now < (person.reset_expires_ns or 0):
                return Link(person.email, person, None)
        self.attempts.count_failure(visitor.address)
        raise UnknownError("This link has been used, has expired or was withdrawn. Ask for a new one.")

    def with_link(self, token: str, name: str, password: str, visitor: Visitor) -> str:
        """Someone who has an account needs its password too: else to invite them would be to become them."""
        self.require_passwords()
        link = self.link(token, visitor)
        with self._attempt("password", visitor, link.email if link.invitation else "") as attempt:
            link = self.link(token, visitor)  # another request may have spent it meanwhile
            person = attempt.person = link.person
            if link.invitation and person:
                if not passwords.matches(password, person.password_hash):
                    raise UnauthenticatedError("The password is wrong.")
                return self._start(person, "password", visitor, link.invitation)
            passwords.require_fit(password, link.email)
            person = person or Person(link.email, name or link.email.partition("@")[0])
            person = replace(
                person, password_hash=passwords.hashed(password), reset_digest=None, reset_expires_ns=None
            )
            if link.invitation:
                return self._start(person, "password", visitor, link.invitation)
            self.log.done(self.log.scopes_of(person), "set_password", visitor.address, person.id)
            return self._start(self.directory.save(person), "password", visitor)

    def sign_out(self, session: Session, visitor: Visitor) -> None:
        self.sessions.end([session])
        with suppress(UnauthenticatedError):
            if session.method == "key":
                scopes = self._scopes_of_key(self._scope_of_key(session.holder_id))
                self.log.done(scopes, "sign_out", visitor.address)
            elif person := self.directory.get(session.holder_id):
                self.log.done(self.log.scopes_of(person), "sign_out", visitor.address)

    def person_of(self, scope: Scope) -> Person:
        if person := self.directory.get(scope.person_id):
            return person
        raise ConflictError("This is for a person's own account, and you are not signed in as a person.")

    def rename(self, scope: Scope, name: str) -> None:
        with self.directory.changing:
            self.directory.save(replace(self.person_of(scope), name=name))

    def change_password(
        self, scope: Scope, old: str, new: str, visitor: Visitor, keep: Session | None
    ) -> None:
        self.require_passwords()
        email = self.person_of(scope).email
        passwords.require_fit(new, email)
        with self._turn(visitor, email):
            person = self.person_of(scope)
            if not passwords.matches(old, person.password_hash):
                self.attempts.count_failure(visitor.address, email)
                raise ForbiddenError("The present password is wrong.")
            self.sessions.end_all(person.id, but=keep)
            self.directory.save(replace(person, password_hash=passwords.hashed(new)))

    def require_passwords(self) -> None:
        if not self.settings.passwords:
            raise ConflictError(
                "This server takes no passwords. People sign in through its identity provider."
            )

    @contextmanager
    def _turn(self, visitor: Visitor, email: str) -> Iterator[None]:
        """One at a time: so that the limits hold exactly and hashing takes bounded memory."""
        self.attempts.require_some_left(visitor.address, email)
        with self.attempts.place_in_line(), self.directory.changing:
            self.attempts.require_some_left(visitor.address, email)
            yield

    @contextmanager
    def _attempt(self, method: Method, visitor: Visitor, email: str = "") -> Iterator[_Attempt]:
        attempt = _Attempt()
        with self._turn(visitor, email):
            try:
                yield attempt
            except (UnauthenticatedError, ForbiddenError) as error:
                self.attempts.count_failure(visitor.address, email)
                key = error.scope if isinstance(error, EndedKeyError) else attempt.key
                self.log.refused(key or attempt.person, visitor.address, method, str(error))
                raise

    def _start(self, person: Person, method: Method, visitor: Visitor, *accepted: Invitation) -> str:
        if person.disabled_ns:
            raise ForbiddenError(_DISABLED)
        for invitation in accepted:
            person = invitation.accepted_by(person)
        if not (scopes := self.log.scopes_of(person)):
            raise ForbiddenError(_NO_PROJECT)
        for invitation in accepted:
            entered = [
                one for one in scopes if invitation.manages_server or one.project == invitation.project
            ]
            self.log.done(entered, "accept_invitation", visitor.address, invitation.id)
        self.log.done(scopes, "sign_in", visitor.address, method=method)
        self.directory.save(replace(person, signed_in_ns=time.time_ns()), [one.id for one in accepted])
        return self.sessions.start(method, person.id, visitor)

    def _follow_provider(self, known: Person, person: Person, visitor: Visitor) -> None:
        """Also when the sign-in is then refused: a role that no rule gives any more is gone."""
        if (known.issuer, known.subject) != (person.issuer, person.subject):
            self.log.done(self.log.scopes_of(known), "link_identity", visitor.address, person.id)
            self.sessions.end_all(person.id)
        lost = [scope for scope in self.log.scopes_of(known) if not person.scope(scope.project)]
        self.log.done(lost, "lose_role", visitor.address, person.id)
        if person != known:
            made = [one for one in self._invitations.concerning(known) if one.email != known.email]
            spent = [one.id for one in made if known.scope(one.project) != person.scope(one.project)]
            self.directory.save(person, spent)

    def _scope_of_key(self, key_id: str) -> Scope:
        if key_id == ADMIN_KEY_ID:
            return ADMIN_KEY_SCOPE
        if not (key := self._access.keys.get(key_id)):
            raise UnauthenticatedError("The key that you signed in with is not valid.")
        return self._access.keys.use(key)

    def _scopes_of_key(self, scope: Scope) -> list[Scope]:
        return [replace(scope, project=project.id) for project in self._access.projects.visible_to(scope)]
