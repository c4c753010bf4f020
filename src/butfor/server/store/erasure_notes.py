"""What was asked of each erasure, in a form that only a backup made before it can read.

The record store holds one secret. An erasure encrypts its note under that secret and replaces the secret with
its hash. An earlier backup has an earlier secret, and hashes its way forward. The server cannot go back.
"""

import hmac
import secrets
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection, select

from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables import installation_keys
from butfor.server.store.tables.backups import erasure_notes

_PURPOSE = "erasure notes"
_NONCE_BYTES = 12
_OURS = installation_keys.c.purpose == _PURPOSE


@dataclass(frozen=True, slots=True)
class Ratchet:
    step: int
    secret: bytes

    def at(self, step: int) -> "Ratchet":
        """A step that has passed gives this one."""
        secret = self.secret
        for _ in range(step - self.step):
            secret = hmac.digest(secret, b"next", "sha256")
        return Ratchet(max(step, self.step), secret)

    def seal(self, note: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, note, None)

    def open(self, sealed: bytes) -> bytes | None:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            return None

    @property
    def _cipher(self) -> AESGCM:
        return AESGCM(hmac.digest(self.secret, b"note", "sha256"))


def begin_ratchet(records: Records) -> None:
    """At each start, so that every backup has one."""
    with records.writing() as connection:
        if not connection.scalar(select(installation_keys.c.id).where(_OURS)):
            first = {"purpose": _PURPOSE, "id": "0", "secret": secrets.token_bytes(32)}
            connection.execute(installation_keys.insert(), first)


def read_ratchet(connection: Connection) -> Ratchet:
    step, secret = connection.execute(select(*installation_keys.c["id", "secret"]).where(_OURS)).one()
    return Ratchet(int(step), secret)


def save_ratchet(connection: Connection, ratchet: Ratchet) -> None:
    values = {"id": str(ratchet.step), "secret": ratchet.secret}
    connection.execute(installation_keys.update().where(_OURS), values)


def add_note(connection: Connection, scope: Scope, erasure_id: str, note: bytes) -> None:
    """In the transaction that records the erasure, whose purge takes the old secret off the disk."""
    ratchet = read_ratchet(connection)
    row = {"project": scope.project, "erasure": erasure_id, "step": ratchet.step, "note": ratchet.seal(note)}
    connection.execute(erasure_notes.insert(), row)
    save_ratchet(connection, ratchet.at(ratchet.step + 1))
