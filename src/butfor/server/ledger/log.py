"""A project's log in the record store. Every append is one transaction that ends with a signed checkpoint."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, dataclass, fields, replace
from functools import cache
from hashlib import sha256
from typing import Any

from sqlalchemy import BigInteger, Connection, cast, func, select

from butfor.proofs import merkle
from butfor.proofs.errors import ProofError
from butfor.proofs.leaves import Break, Leaf
from butfor.proofs.notes import Checkpoint, Signer
from butfor.server.ledger.tree import STORED_EVERY, Tree, raw
from butfor.server.store.journal import LEDGER_KEY, tag
from butfor.server.store.records import Records
from butfor.server.store.tables.ledger import heads, leaves, nodes, salts
from butfor.server.store.upserts import insert

logger = logging.getLogger(__name__)

_LAST_POSITION = 2**62  # a row planted at the end of 64 bits would leave no room to append


@dataclass(frozen=True, slots=True)
class Head:
    """Its stored tag covers every field, so a further one must be left out of that."""

    checkpoint: str = ""  # none until the log is first opened for appending
    signed_ns: int = 0
    evidence_through: int = 0  # every row that arrived by this time has been looked at
    journal_through: int = 0
    is_stopped: bool = False  # the server stopped cleanly, with everything sealed


class Appender:
    def __init__(self, connection: Connection, project: str, head: Head, size: int) -> None:
        self.connection = connection
        self.evidence_through = head.evidence_through
        self.journal_through = head.journal_through
        self.is_stopped = head.is_stopped
        self.frontier = Tree(connection, project).frontier(size)
        self._project = project
        self._leaves: list[dict[str, Any]] = []
        self._nodes: list[dict[str, Any]] = []

    def append(self, leaf: Leaf) -> int:
        position, data = self.frontier.size, bytes(leaf)
        self._leaves.append({"project": self._project, "position": position, "leaf": data})
        completed = self.frontier.push(merkle.leaf_hash(data))
        for height in range(STORED_EVERY, len(completed), STORED_EVERY):
            place = {"height": height, "position": position >> height}
            self._nodes.append({"project": self._project, **place, "hash": completed[height]})
        return position

    def flush(self) -> None:
        for table, rows in (leaves, self._leaves), (nodes, self._nodes):
            if rows:
                self.connection.execute(replacing(table), rows)


@cache
def replacing(table: Any) -> Any:
    """An insert that no row planted in its way can stop."""
    statement = insert(table)
    values = {column.name: column for column in statement.excluded if not table.c[column.name].primary_key}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=values)


class Logs:
    """One log for each project, so that its size and its timing tell nothing of another project."""

    def __init__(self, records: Records) -> None:
        self._records = records
        key = records.installation_key(LEDGER_KEY)
        self._secret = key.secret
        self.signer = Signer(f"butfor/{key.id}", sha256(b"signing\n" + key.secret).digest())
        self._known: dict[str, Head] = {}
        self._turn = threading.Lock()

    def tag(self, use: str, project: str, data: bytes) -> bytes:
        return tag(self._secret, use, project, data)

    def head(self, project: str) -> Head:
        """As the server last wrote it, whatever has been done to the store since."""
        if project not in self._known:
            with self.appending(project):
                pass
        elif not self._records.peers.is_alone:
            with self._turn, self._records.reading() as connection:
                stored = self._stored_head(connection, project)
                self._known[project] = self._latest(connection, project, self._known[project], stored)
        return self._known[project]

    def _latest(self, connection: Connection, project: str, known: Head, stored: Head | None) -> Head:
        """Another process's head is believed if its log begins with the one that this process knows."""
        if self._records.peers.is_alone or stored is None or stored == known:
            return known
        own = self.open(known.checkpoint)
        has_grown = self.open(stored.checkpoint).size >= own.size and (
            Tree(connection, project).frontier(own.size).root() == own.root
        )
        return replace(  # in any case no row is sealed twice
            stored if has_grown else known,
            evidence_through=max(known.evidence_through, stored.evidence_through),
            journal_through=max(known.journal_through, stored.journal_through),
        )

    def open(self, note: str) -> Checkpoint:
        return Checkpoint.open(note, self.signer.public)

    @contextmanager
    def appending(self, project: str) -> Iterator[Appender]:
        with self._turn:
            with self._records.writing() as connection:
                stored, size = self._stored_head(connection, project), _size(connection, project)
                known = self._known.get(project)
                head = self._latest(connection, project, known, stored) if known else stored
                log = Appender(connection, project, head or _lost_head(connection, project), size)
                signed = self.open(head.checkpoint) if head else None
                disowned = self._disown_what_is_foreign(project, log, signed)
                yield log
                log.flush()
                if (new := self._signed(project, log, disowned, head)) != stored:
                    row = {"project": project, **asdict(new), "tag": self._head_tag(project, new)}
                    connection.execute(replacing(heads), row)
            self._known[project] = new

    def _signed(self, project: str, log: Appender, disowned: range, before: Head | None) -> Head:
        origin = f"{self.signer.public.name}/{project}"
        note = self.signer.sign(str(Checkpoint(origin, log.frontier.size, log.frontier.root(), disowned)))
        signed_ns = before.signed_ns if before and note == before.checkpoint else time.time_ns()
        return Head(note, signed_ns, log.evidence_through, log.journal_through, log.is_stopped)

    def _disown_what_is_foreign(self, project: str, log: Appender, signed: Checkpoint | None) -> range:
        """Signing on top of what another wrote would make it the server's own word."""
        size = log.frontier.size
        if (size, log.frontier.root()) == ((signed.size, signed.root) if signed else (0, merkle.EMPTY_ROOT)):
            return signed.disowned if signed else range(0)
        logger.error("The ledger of project %s is not as it was signed. Run `butfor audit`.", project)
        first = 0
        if signed and Tree(log.connection, project).frontier(signed.size).root() == signed.root:
            first = signed.disowned.start if signed.disowned else signed.size
        return range(min(first, size), log.append(Break(time.time_ns())) + 1)

    def _head_tag(self, project: str, head: Head) -> bytes:
        return self.tag("head", project, repr(astuple(head)).encode())

    def _stored_head(self, connection: Connection, project: str) -> Head | None:
        numbers = [cast(heads.c[field.name], BigInteger) for field in fields(Head)[1:]]
        chosen = select(raw(heads.c.tag), raw(heads.c.checkpoint), *numbers).where(heads.c.project == project)
        if found := connection.execute(chosen).first():
            stored_tag, note, *kept = found
            head = Head(note.decode(errors="replace"), kept[0], kept[1], kept[2], is_stopped=bool(kept[3]))
            with suppress(ProofError):
                if stored_tag == self._head_tag(project, head) and self.open(head.checkpoint):
                    return head
        return None


def _size(connection: Connection, project: str) -> int:
    in_range = leaves.c.project == project, leaves.c.position.between(0, _LAST_POSITION)
    last = connection.scalar(select(func.max(leaves.c.position)).where(*in_range))
    return 0 if last is None else int(last) + 1


def _lost_head(connection: Connection, project: str) -> Head:
    """Sealing goes on after the last row that has a seal, so that an altered one is not sealed anew."""
    sealed = salts.c.project == project, salts.c.source == "evidence", salts.c.number < time.time_ns()
    return Head(evidence_through=int(connection.scalar(select(func.max(salts.c.number)).where(*sealed)) or 0))
