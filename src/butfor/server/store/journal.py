"""What was done in a project, and by whom. Entries are only ever added, and the ledger seals each.

No entry holds content or anything that names a person outside the team: `Subjects.mark` stands for those.
"""

import hmac
import json
import secrets
import time
from collections.abc import Mapping
from typing import Any, Literal

from sqlalchemy import BigInteger, Connection, bindparam, cast, func, select

from butfor.proofs.leaves import SALT_BYTES, JournalEntry, salted_digest
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables import installation_keys, journal
from butfor.server.store.tables.ledger import heads, pending

EntryKind = Literal["access", "review", "erasure", "expiry", "audit", "evaluation", "sampling", "remapping"]

LEDGER_KEY = "ledger"
ENTRY_FIELDS = ("sequence", "at_ns", "kind", "actor", "action", "target", "facts")

# The ledger's numbers count too, so that the place of a deleted entry is not given to another.
_KEY_AND_LAST_PLACES = select(
    installation_keys.c.secret,
    *(
        select(cast(func.max(column), BigInteger))
        .where(column.table.c.project == bindparam("project"))
        .scalar_subquery()
        for column in (journal.c.sequence, pending.c.sequence, heads.c.journal_through)
    ),
).where(installation_keys.c.purpose == LEDGER_KEY)


def tag(key: bytes, use: str, project: str, data: bytes) -> bytes:
    return hmac.digest(key, f"{use}\n{project}\n".encode() + data, "sha256")


def entry_document(entry: Mapping[str, Any]) -> bytes:
    """What the ledger seals of an entry. These bytes must never change."""
    return json.dumps({name: entry[name] for name in ENTRY_FIELDS}, separators=(",", ":")).encode()


def describe_entry(entry: Mapping[str, Any]) -> list[str]:
    """What the entry is, and the trace that it judges."""
    return [
        f"{entry['kind']} entry “{entry['action']}”",
        entry["target"] if entry["kind"] == "review" else "",
    ]


def add_entry(
    connection: Connection,
    scope: Scope,
    kind: EntryKind,
    action: str,
    target: str,
    facts: Mapping[str, Any],
    at_ns: int | None = None,
) -> int:
    """Within the transaction of the change that the entry records. Gives its place, counted from 1.

    An entry whose time an audit compares with that of a removal takes it from `Peers.now_ns`.
    """
    key, *last_places = connection.execute(_KEY_AND_LAST_PLACES, {"project": scope.project}).one()
    sequence: int = max(place or 0 for place in last_places) + 1
    at_ns, place = at_ns or time.time_ns(), {"project": scope.project, "sequence": sequence}
    act = {"kind": kind, "actor": scope.actor, "action": action, "target": target, "facts": dict(facts)}
    entry = {**place, "at_ns": at_ns, **act}
    connection.execute(journal.insert(), entry)

    salt = secrets.token_bytes(SALT_BYTES)
    leaf = bytes(JournalEntry(at_ns, sequence, (salted_digest(salt, entry_document(entry)),)))
    secret = salt + json.dumps(describe_entry(entry)).encode()
    waiting = {"leaf": leaf, "secret": secret, "tag": tag(key, "entry", scope.project, leaf)}
    connection.execute(pending.insert(), place | waiting)
    return sequence


class Journal:
    def __init__(self, records: Records) -> None:
        self._records = records
        records.installation_key(LEDGER_KEY)

    def add(self, scope: Scope, kind: EntryKind, action: str, target: str, facts: Mapping[str, Any]) -> int:
        with self._records.writing() as connection:
            return add_entry(connection, scope, kind, action, target, facts)
