"""A project's log in the record store. Every append is one transaction that ends with a signed checkpoint."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, dataclass, fields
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


@dataclass(frozen=True, slots=True)
class Head:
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
        self._last_written: dict[str, Head] = {}
        self._turn = threading.Lock()

    def tag(self, use: str, project: str, data: bytes) -> bytes:
        return tag(self._secret, use, project, data)

    def head(self, project: str) -> Head:
        """As the server last wrote it, whatever has been done to the store since."""
        if project not in self._last_written:
            with self.appending(project):
                pass
        return self._last_written[project]

    def open(self, note: str) -> Checkpoint:
        return Checkpoint.open(note, self.signer.public)

    @contextmanager
    def appending(self, project: str) -> Iterator[Appender]:
        with self._turn, self._records.writing() as connection:
            stored, size = self._stored_head(connection, project), _size(connection, project)
            head = self._last_written.get(project, stored)
            log = Appender(connection, project, head or _lost_head(connection, project), size)
            signed = self.open(head.checkpoint) if head else None
            disowned = self._disown_what_is_foreign(project, log, signed)
            yield log
            log.flush()
            origin = f"{self.signer.public.name}/{project}"
            checkpoint = Checkpoint(origin, log.frontier.size, log.frontier.root(), disowned)
            note = self.signer.sign(str(checkpoint))
            signed_ns = head.signed_ns if head and note == head.checkpoint else time.time_ns()
            new = Head(note, signed_ns, log.evidence_through, log.journal_through, log.is_stopped)
            if new != stored:
                row = {"project": project, **asdict(new), "tag": self._head_tag(project, new)}
                connection.execute(replacing(heads), row)
            connection.commit()
            self._last_written[project] = new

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
    in_range = leaves.c.project == project, leaves.c.position.between(0, 2**62)
    last = connection.scalar(select(func.max(leaves.c.position)).where(*in_range))
    return 0 if last is None else int(last) + 1


def _lost_head(connection: Connection, project: str) -> Head:
    """Sealing goes on after the last row that has a seal, so that an altered one is not sealed anew."""
    sealed = salts.c.project == project, salts.c.source == "evidence", salts.c.number < time.time_ns()
    return Head(evidence_through=int(connection.scalar(select(func.max(salts.c.number)).where(*sealed)) or 0))
