"""Everyone who has an account. All are held in memory, so that no request waits for the disk."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec import convert, to_builtins
from sqlalchemy import select

from butfor.server.model.scope import Right, Role, Scope
from butfor.server.people.tokens import new_id
from butfor.server.store.records import Records
from butfor.server.store.tables.people import invitations, memberships, people

MAX_EMAIL_CHARACTERS = 254
MAX_NAME_CHARACTERS = 100


def normal_email(text: str) -> str:
    """Only ASCII is put in lower case: Unicode's rules would turn the Kelvin sign into another's "k"."""
    email = text.strip().encode(errors="replace").lower().decode()
    local, _, domain = email.rpartition("@")
    is_plain = email.isprintable() and not set(" <>,;").intersection(email) and "@" not in local
    if not (local and domain and is_plain and len(email) <= MAX_EMAIL_CHARACTERS):
        raise ValueError("it is not one email address, such as ada@example.com")
    return email


@dataclass(frozen=True, slots=True)
class Membership:
    role: Role
    tenant: str = ""
    withheld: tuple[Right, ...] = ()
    by_rule: bool = False  # decided anew at each sign-in through the identity provider

    def scope(self, project_id: str, person_id: str = "") -> Scope:
        return Scope(project_id, self.role, self.tenant, frozenset(self.withheld), person_id=person_id)


@dataclass(frozen=True, slots=True)
class Person:
    email: str
    name: str
    id: str = field(default_factory=new_id)
    password_hash: str | None = None
    issuer: str | None = None
    subject: str | None = None
    manages_server: bool = False
    reset_digest: str | None = None
    reset_expires_ns: int | None = None
    created_ns: int = field(default_factory=time.time_ns)
    signed_in_ns: int | None = None
    disabled_ns: int | None = None
    removed_ns: int | None = None  # the row stays, since the access log names it
    memberships: dict[str, Membership] = field(default_factory=dict)

    def scope(self, project_id: str) -> Scope | None:
        if self.manages_server:
            return Scope(project_id, "admin", person_id=self.id, manages_server=True)
        membership = self.memberships.get(project_id)
        return membership.scope(project_id, self.id) if membership else None


class Directory:
    def __init__(self, records: Records) -> None:
        self._records = records
        # Held from reading a person to saving them, or to starting their session.
        self.changing = records.peers.lock("people")
        self._load()
        records.peers.on_change(people, self._load)  # memberships are only ever written with their person

    def _load(self) -> None:
        held: Mapping[str, dict[str, Membership]] = defaultdict(dict)
        with self._records.reading() as connection:
            for row in connection.execute(select(memberships).order_by(memberships.c.project)):
                held[row.person_id][row.project] = convert(row, Membership, from_attributes=True)
            present = select(people).where(people.c.removed_ns.is_(None)).order_by(people.c.created_ns)
            rows = connection.execute(present).mappings()
            self._by_id = {row["id"]: Person(**row, memberships=held[row["id"]]) for row in rows}

    def get(self, person_id: str) -> Person | None:
        return self._by_id.get(person_id)

    def all(self) -> list[Person]:
        return list(self._by_id.values())

    def with_email(self, email: str) -> Person | None:
        return next((person for person in self.all() if person.email == email), None)

    def save(self, person: Person, spent_invitations: Collection[str] = ()) -> Person:
        row = to_builtins(person)
        held = [{"project": id, "person_id": person.id, **one} for id, one in row.pop("memberships").items()]
        with self._records.writing() as connection:
            if not connection.execute(people.update().where(people.c.id == person.id).values(row)).rowcount:
                connection.execute(people.insert().values(row))
            connection.execute(memberships.delete().where(memberships.c.person_id == person.id))
            if held:
                connection.execute(memberships.insert(), held)
            connection.execute(invitations.delete().where(invitations.c.id.in_(spent_invitations)))
        if person.removed_ns:
            self._by_id.pop(person.id, None)
        else:
            self._by_id[person.id] = person
        return person
