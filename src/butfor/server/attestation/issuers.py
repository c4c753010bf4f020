"""The issuers of each project. They are kept in memory too, since ingest asks for them."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

from butfor.contract.attestations import Fact
from butfor.server.model.scope import Scope
from butfor.server.store.by_project import ByProject
from butfor.server.store.records import Records
from butfor.server.store.tables.attestation import issuers

MAX_ISSUERS = 100


class IssuerError(Exception):
    """The message says what is wrong with a change, and what to do."""


class UnknownIssuerError(IssuerError):
    pass


@dataclass(frozen=True, slots=True)
class PublicKey:
    id: str
    jwk: dict[str, Any]
    added_ns: int
    revoked_ns: int | None = None  # it stays listed, since the record names it


@dataclass(frozen=True, slots=True)
class Issuer:
    name: str
    iss: str
    vouches_for: list[Fact]
    public_keys: list[PublicKey]
    created_ns: int


@dataclass(frozen=True, slots=True, eq=False)
class Trusted:
    """What a project trusts at one time. A change makes a new one, so it serves as a key for caches."""

    audience: str
    by_iss: Mapping[str, Issuer]
    has_decider: bool


def _in_order(facts: Collection[Fact]) -> list[Fact]:
    return [fact for fact in get_args(Fact) if fact in facts]


def _with_keys(held: Sequence[PublicKey], text: str) -> list[PublicKey]:
    from butfor.contract.issuer_keys import MAX_KEYS, BadKeyError, key_id, read_public_keys

    try:
        given = [PublicKey(key_id(key), key, time.time_ns()) for key in read_public_keys(text)]
    except BadKeyError as error:
        raise IssuerError(str(error)) from None
    if {key.id for key in given} <= {key.id for key in held if key.revoked_ns}:
        raise IssuerError("That key was revoked, and cannot be trusted again. Make a new pair.")
    known = {key.id for key in held}
    keys = [*held, *(key for key in given if key.id not in known)]
    if sum(not key.revoked_ns for key in keys) > MAX_KEYS:
        raise IssuerError(f"An issuer can have {MAX_KEYS} keys. Revoke those that it no longer signs with.")
    return keys


class Issuers:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._installation = records.installation_key("audience").id
        self._changing = records.peers.lock("issuers")
        self._trusted = ByProject(records.peers, issuers, self._read)

    def trusted(self, scope: Scope) -> Trusted:
        return self._trusted.of(scope)

    def _read(self, scope: Scope) -> Trusted:
        rows = self._records.rows(scope, issuers)
        by_iss = {
            row.iss: Issuer(
                row.name,
                row.iss,
                row.vouches_for,
                [PublicKey(**key) for key in row.public_keys],
                row.created_ns,
            )
            for row in rows
        }
        has_decider = any("decisions" in row.vouches_for for row in rows)
        return Trusted(f"butfor:{self._installation}:{scope.project}", by_iss, has_decider)

    def named(self, scope: Scope, name: str) -> Issuer:
        for issuer in self.trusted(scope).by_iss.values():
            if issuer.name == name:
                return issuer
        raise UnknownIssuerError(f"This project has no issuer named {name}.")

    def add(self, scope: Scope, name: str, iss: str, vouches_for: Collection[Fact], keys: str) -> Issuer:
        issuer = Issuer(name, iss, _in_order(vouches_for), _with_keys([], keys), time.time_ns())
        with self._changing:
            others = self.trusted(scope).by_iss
            if iss in others:
                raise IssuerError(f"The issuer {others[iss].name} has that iss. Add the key to it instead.")
            if any(other.name == name for other in others.values()):
                raise IssuerError(f"There is an issuer named {name} already.")
            if len(others) >= MAX_ISSUERS:
                raise IssuerError(f"A project can have {MAX_ISSUERS} issuers.")
            return self._put(scope, issuer)

    def set_facts(self, scope: Scope, name: str, vouches_for: Collection[Fact]) -> Issuer:
        with self._changing:
            return self._put(scope, replace(self.named(scope, name), vouches_for=_in_order(vouches_for)))

    def add_keys(self, scope: Scope, name: str, keys: str) -> Issuer:
        with self._changing:
            issuer = self.named(scope, name)
            return self._put(scope, replace(issuer, public_keys=_with_keys(issuer.public_keys, keys)))

    def revoke_key(self, scope: Scope, name: str, key_id: str) -> Issuer:
        with self._changing:
            issuer = self.named(scope, name)
            if not any(key.id == key_id for key in issuer.public_keys):
                raise UnknownIssuerError(f"The issuer {name} has no key with the id {key_id}.")
            keys = [
                replace(key, revoked_ns=key.revoked_ns or time.time_ns()) if key.id == key_id else key
                for key in issuer.public_keys
            ]
            return self._put(scope, replace(issuer, public_keys=keys))

    def remove(self, scope: Scope, name: str) -> None:
        with self._changing:
            self._records.delete(scope, issuers, issuers.c.name == self.named(scope, name).name)
            self._trusted.forget(scope)

    def _put(self, scope: Scope, issuer: Issuer) -> Issuer:
        self._records.put(scope, issuers, asdict(issuer))
        self._trusted.forget(scope)
        return issuer
