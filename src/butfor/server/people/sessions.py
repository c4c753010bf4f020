"""Signed-in browsers. Only the hash of a cookie is kept."""

import hmac
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from msgspec import convert, to_builtins
from sqlalchemy import select

from butfor.server.access.gate import ADMIN_KEY_ID
from butfor.server.model.time import SECOND
from butfor.server.people.tokens import digest_of, new_id, new_token
from butfor.server.store.records import Records
from butfor.server.store.tables.people import browser_sessions

Method = Literal["password", "provider", "key"]

MAX_OF_ONE_HOLDER = 100


@dataclass(frozen=True, slots=True)
class Visitor:
    address: str
    browser: str


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    digest: str
    method: Method
    holder_id: str
    address: str
    browser: str
    created_ns: int
    expires_ns: int


class Sessions:
    def __init__(self, records: Records, hours: float, admin_key: str) -> None:
        self.lifetime_seconds = hours * 3600
        self._records = records
        self._admin_key = admin_key.encode(errors="surrogateescape")
        self._changing = records.peers.lock("sessions")
        self._load()
        records.peers.on_change(browser_sessions, self._load)

    def _load(self) -> None:
        with self._records.reading() as connection:
            rows = connection.execute(select(browser_sessions).order_by(browser_sessions.c.created_ns))
            self._by_digest = {row.digest: convert(row, Session, from_attributes=True) for row in rows}

    def find(self, token: str) -> Session | None:
        session = self._by_digest.get(digest_of(token)) or self._by_digest.get(self._admin_digest(token))
        return session if session and time.time_ns() < session.expires_ns else None

    def of(self, holder_id: str) -> list[Session]:
        """Newest first."""
        now = time.time_ns()
        newest_first = reversed(list(self._by_digest.values()))
        return [one for one in newest_first if one.holder_id == holder_id and now < one.expires_ns]

    def start(self, method: Method, holder_id: str, visitor: Visitor) -> str:
        """Gives the token for the cookie."""
        token, now = new_token(), time.time_ns()
        digest = self._admin_digest(token) if holder_id == ADMIN_KEY_ID else digest_of(token)
        expires_ns = now + int(self.lifetime_seconds * SECOND)
        session = Session(
            new_id(), digest, method, holder_id, visitor.address, visitor.browser, now, expires_ns
        )
        with self._changing:
            expired = [one for one in self._by_digest.values() if one.expires_ns <= now]
            self.end(expired + self.of(holder_id)[MAX_OF_ONE_HOLDER - 1 :])
            with self._records.writing() as connection:
                connection.execute(browser_sessions.insert().values(to_builtins(session)))
            self._by_digest[digest] = session
        return token

    def end(self, sessions: Collection[Session]) -> None:
        if not sessions:
            return
        with self._changing:
            with self._records.writing() as connection:
                for session in sessions:
                    connection.execute(browser_sessions.delete().where(browser_sessions.c.id == session.id))
            for session in sessions:
                self._by_digest.pop(session.digest, None)

    def end_all(self, holder_id: str, but: Session | None = None) -> None:
        self.end([session for session in self.of(holder_id) if session != but])

    def _admin_digest(self, token: str) -> str:
        """It depends on the admin key, so a new key ends the sessions that the old one began."""
        return hmac.new(self._admin_key, token.encode(errors="replace"), "sha256").hexdigest()
