"""What ties a stored row to its leaf: the salts. Without them a leaf's digests say nothing of anyone."""

import json
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import BigInteger, Connection, cast, select

from butfor.proofs.leaves import EVIDENCE_PARTS, JOURNAL_PARTS, SALT_BYTES, salted_digest
from butfor.server.ledger.documents import Row, describe
from butfor.server.ledger.log import replacing
from butfor.server.ledger.tree import raw
from butfor.server.store.cipher import Cipher, DamagedValueError
from butfor.server.store.tables.ledger import salts

Source = Literal["evidence", "journal"]

PARTS: dict[Source, tuple[str, ...]] = {"evidence": EVIDENCE_PARTS, "journal": JOURNAL_PARTS}


@dataclass(frozen=True, slots=True)
class Seal:
    source: Source
    position: int  # of the leaf
    secret: bytes  # a salt for each part, then a description of the row in case it is lost

    @property
    def salts(self) -> list[bytes]:
        return _salts(self.secret, len(PARTS[self.source]))

    @property
    def description(self) -> list[str]:
        try:
            return [str(text) for text in json.loads(self.secret[SALT_BYTES * len(PARTS[self.source]) :])]
        except (ValueError, TypeError, RecursionError):
            return []

    def digests(self, documents: Sequence[bytes]) -> tuple[bytes, ...]:
        return tuple(map(salted_digest, self.salts, documents))


def _salts(secret: bytes, count: int) -> list[bytes]:
    return [
        secret[first : first + SALT_BYTES].ljust(SALT_BYTES)
        for first in range(0, count * SALT_BYTES, SALT_BYTES)
    ]


def new_seal(row: Row, documents: Sequence[bytes], salted: bytes = b"") -> tuple[bytes, tuple[bytes, ...]]:
    """Its secret, and the digests for its leaf. The salts are new unless they are given."""
    secret = (salted or secrets.token_bytes(SALT_BYTES * len(documents))) + json.dumps(describe(row)).encode()
    return secret, tuple(map(salted_digest, _salts(secret, len(documents)), documents))


def opened(cipher: Cipher, sealed: bytes) -> bytes:
    """Empty for what no longer decrypts, which then matches nothing."""
    try:
        return cipher.open(sealed)
    except DamagedValueError:
        return b""


class Seals:
    def __init__(self, connection: Connection, cipher: Cipher, project: str, source: Source) -> None:
        self._connection = connection
        self._cipher = cipher
        self._project = project
        self._source = source

    def _among(self, numbers: Collection[int]) -> tuple[Any, ...]:
        return salts.c.project == self._project, salts.c.source == self._source, salts.c.number.in_(numbers)

    def of(self, numbers: Collection[int]) -> dict[int, Seal]:
        chosen = select(salts.c.number, cast(salts.c.position, BigInteger), raw(salts.c.secret))
        return {
            number: Seal(self._source, position, opened(self._cipher, secret))
            for number, position, secret in self._connection.execute(chosen.where(*self._among(numbers)))
        }

    def put(self, seals: Sequence[tuple[int, int, bytes]]) -> None:
        """Each is the row's number, the leaf's position and the secret."""
        place = {"project": self._project, "source": self._source}
        if rows := [place | {"number": n, "position": p, "secret": secret} for n, p, secret in seals]:
            self._connection.execute(replacing(salts), rows)

    def destroy(self, numbers: Collection[int]) -> None:
        self._connection.execute(salts.delete().where(*self._among(numbers)))
