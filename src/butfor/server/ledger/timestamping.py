"""Has an RFC 3161 authority vouch for the time of each project's checkpoints."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from butfor.contract.integers import MAX_INT64
from butfor.proofs.errors import ProofError
from butfor.server.ledger.log import Logs, replacing
from butfor.server.ledger.reports import Timestamping
from butfor.server.ledger.settings import LedgerSettings
from butfor.server.ledger.tree import raw
from butfor.server.store.obstacles import Obstacles
from butfor.server.store.records import Records
from butfor.server.store.tables.ledger import timestamps

logger = logging.getLogger(__name__)

_REPLY_SECONDS = 5
_RETRY_SECONDS = 30
_MAX_REPLY_BYTES = 2**20
_ASKING = "asking the authority"


@dataclass(frozen=True, slots=True)
class Timestamp:
    size: int
    checkpoint: bytes
    reply: bytes


class Timestamper:
    def __init__(self, records: Records, logs: Logs, settings: LedgerSettings) -> None:
        self._records = records
        self._logs = logs
        self._settings = settings
        self._authorities = settings.timestamp_certificate and settings.timestamp_certificate.read_bytes()
        self._due: dict[str, float] = {}
        self._obstacles = Obstacles(records.peers, "timestamps")
        self._retry_at = 0.0

    def stamp_if_due(self, project: str) -> None:
        if time.monotonic() >= self._due.get(project, 0):
            note = self._logs.head(project).checkpoint
            self.stamp(project, note, self._logs.open(note).size - 1)

    def stamp(self, project: str, note: str, position: int) -> None:
        """Unless that leaf has a timestamp. An authority that fails is left alone for a while."""
        if not self._settings.timestamp_url or time.monotonic() < self._retry_at:
            return
        if position < 0 or self.covering(project, [position]):
            return
        size = self._logs.open(note).size
        try:
            reply = self._ask(note.encode())
        except ProofError as error:
            if self._obstacles.of(_ASKING) != str(error):
                logger.warning("A checkpoint has no timestamp yet. %s", error)
            self._obstacles.note(_ASKING, str(error))
            self._retry_at = time.monotonic() + min(_RETRY_SECONDS, self._settings.timestamp_seconds)
            return
        row = {"project": project, "size": size, "checkpoint": note.encode(), "reply": reply}
        with self._records.writing() as connection:
            connection.execute(replacing(timestamps), row)
        self._obstacles.clear(_ASKING)
        self._due[project] = time.monotonic() + self._settings.timestamp_seconds

    def _ask(self, note: bytes) -> bytes:
        import httpx
        from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

        from butfor.connecting import client_for
        from butfor.proofs.timestamps import parse_authorities, stamped_at

        request = TimestampRequestBuilder(note, HashAlgorithm.SHA256).build()
        url, headers = (
            httpx.URL(str(self._settings.timestamp_url)),
            {"Content-Type": "application/timestamp-query"},
        )
        reply, deadline = b"", time.monotonic() + _REPLY_SECONDS
        try:
            with (
                client_for(url, timeout=_REPLY_SECONDS) as client,
                client.stream("POST", url, content=request.as_bytes(), headers=headers) as response,
            ):
                if not response.is_success:
                    raise ProofError(f"The authority answered with HTTP status {response.status_code}.")
                for chunk in response.iter_bytes():
                    if len(reply := reply + chunk) > _MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise ProofError("The authority's reply is too long or too slow.")
        except httpx.HTTPError as error:
            raise ProofError(f"The authority cannot be reached ({type(error).__name__}).") from None
        stamped_at(
            reply, note, parse_authorities(self._authorities) if self._authorities else (), request.nonce
        )
        return reply

    def covering(self, project: str, positions: Collection[int]) -> list[Timestamp]:
        """The earliest timestamp of each of the leaves that has one, oldest first."""
        found: list[Timestamp] = []
        chosen = select(timestamps.c.size, raw(timestamps.c.checkpoint), raw(timestamps.c.reply))
        chosen = chosen.where(timestamps.c.project == project).order_by(timestamps.c.size).limit(1)
        with self._records.reading() as connection:
            for position in sorted(positions):
                if not found or found[-1].size <= position:
                    row = connection.execute(
                        chosen.where(timestamps.c.size.between(position + 1, MAX_INT64))
                    ).first()
                    if not row:
                        break
                    found.append(Timestamp(*row))
        return found

    def health(self, project: str) -> Timestamping | None:
        if not (url := self._settings.timestamp_url):
            return None
        from butfor.proofs.timestamps import stamped_at

        chosen = select(raw(timestamps.c.checkpoint), raw(timestamps.c.reply))
        chosen = chosen.where(timestamps.c.project == project).order_by(timestamps.c.size.desc()).limit(1)
        size, at = 0, None
        with self._records.reading() as connection, suppress(ProofError):
            for note, reply in connection.execute(chosen):
                size, at = self._logs.open(note.decode(errors="replace")).size, stamped_at(reply, note)
        return Timestamping(url.host or "", bool(self._authorities), size, at, self._obstacles.of(_ASKING))
