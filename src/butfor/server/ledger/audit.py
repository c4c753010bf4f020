"""Compares all that a project stores with its log."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from butfor.proofs.errors import ProofError
from butfor.proofs.leaves import Evidence, Resealed
from butfor.proofs.timestamps import stamped_at
from butfor.server.ledger.documents import Row, describe
from butfor.server.ledger.log import Logs
from butfor.server.ledger.mandates import Mandates
from butfor.server.ledger.replay import GONE, REPORTED, Expected, Replay
from butfor.server.ledger.reports import Audit, Discrepancy, Harm, Notes, about_entry, about_evidence
from butfor.server.ledger.reviews import compare_reviews
from butfor.server.ledger.sealing import Sealer
from butfor.server.ledger.seals import Seal, Seals, Source
from butfor.server.ledger.stored import BATCH, EARLIEST, LATEST, Stored
from butfor.server.ledger.tree import Tree, raw
from butfor.server.model.scope import Scope
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.journal import describe_entry, entry_document
from butfor.server.store.stores import Stores
from butfor.server.store.tables.ledger import timestamps

_PART_NAMES = ("its facts", "its content", "what Butfor read from it")


@dataclass(frozen=True, slots=True)
class _Subject:
    """One of the two kinds of thing that are sealed."""

    source: Source
    store: str
    expected: Expected
    through: int  # all up to this number should be sealed
    between: Callable[[int, int], Iterable[Row]]
    number: str
    documents: Callable[[Row], Sequence[bytes]]
    describe: Callable[[Row], Sequence[str]]
    about: Callable[[Harm, int, Sequence[str], str], Discrepancy]


class Auditor:
    """No erasure or expiry may run meanwhile. New rows may arrive, and are left to the next audit."""

    def __init__(self, stores: Stores, logs: Logs, sealer: Sealer, scope: Scope, audit: Audit) -> None:
        self._stores = stores
        self._logs = logs
        self._sealer = sealer
        self._scope = scope
        self._audit = audit
        self._notes = Notes(audit)
        self._stored = Stored(stores, scope)
        self._missing_in_a_row = 0

    def pieces(self) -> Iterator[None]:
        stored, project = self._stored, self._scope.project
        last_entry = stored.last_entry()
        yield from self._sealer.pieces(self._scope)
        with self._logs.appending(project):  # which notices leaves that were added or cut off
            pass
        head = self._logs.head(project)
        self._audit.checkpoint, self._signed = head.checkpoint, self._logs.open(head.checkpoint)
        replay = Replay(
            self._stores.records, project, self._signed, Mandates(stored), self._audit, self._notes
        )
        yield from replay.pieces()
        evidence = _Subject(
            source="evidence",
            store="span store",
            expected=replay.evidence,
            through=head.evidence_through,
            between=stored.evidence_between,
            number="received_ns",
            documents=stored.documents,
            describe=describe,
            about=about_evidence,
        )
        entries = _Subject(
            source="journal",
            store="journal",
            expected=replay.journal,
            through=max(last_entry, head.journal_through),
            between=stored.entries_between,
            number="sequence",
            documents=lambda entry: [entry_document(entry)],
            describe=describe_entry,
            about=about_entry,
        )
        yield from self._compare(evidence)
        yield from self._compare(entries)
        yield from self._find_disguised(replay.evidence)
        for found in compare_reviews(self._stores.records, project):
            self._notes.add(found)
        yield from self._check_timestamps()

    def _compare(self, subject: _Subject) -> Iterator[None]:
        numbers, after = subject.expected.numbers, EARLIEST
        self._missing_in_a_row = 0
        for first in range(0, len(numbers), BATCH):
            indexes = range(first, min(first + BATCH, len(numbers)))
            self._compare_batch(subject, indexes, after, numbers[indexes[-1]])
            after = numbers[indexes[-1]]
            yield
        self._compare_batch(subject, range(0), after, subject.through)
        if self._missing_in_a_row > 1:
            message = (
                f"The last {self._missing_in_a_row:,} sealed rows of the {subject.store} are all gone, "
                "as after putting back an older copy of it."
            )
            self._notes.add(Discrepancy("rolled_back", subject.source, message))

    def _compare_batch(self, subject: _Subject, indexes: range, after: int, through: int) -> None:
        expected = subject.expected
        unseen = {expected.numbers[index]: index for index in indexes}
        with self._stores.records.reading() as connection:
            cipher = self._stores.keyring.cipher
            seals = Seals(connection, cipher, self._scope.project, subject.source).of(unseen)
        lost: tuple[Harm, str] = "removed", "is in the log, but no longer stored"
        try:
            for row in subject.between(after, through):
                number = row[subject.number]
                if harm := self._harm(subject, row, unseen.pop(number, None), seals.get(number)):
                    seal = seals.get(number)
                    description = (seal and seal.description) or subject.describe(row)
                    self._notes.add(subject.about(harm[0], number, description, harm[1]))
                self._audit.evidence += subject.source == "evidence"
                self._audit.journal_entries += subject.source == "journal"
        except StoreUnavailableError as error:
            lost = "altered", "can no longer be read"
            self._note_unreadable(subject.source, subject.store, error)
        for index in indexes:
            if expected.positions[index] < 0:
                continue
            if (number := expected.numbers[index]) in unseen:
                description = seals[number].description if number in seals else ()
                self._notes.add(subject.about(lost[0], number, description, lost[1]))
            is_missing = number in unseen and lost[0] == "removed"
            self._missing_in_a_row = self._missing_in_a_row + 1 if is_missing else 0

    def _note_unreadable(self, source: Source, store: str, error: Exception) -> None:
        self._notes.add(Discrepancy("altered", source, f"Part of the {store} cannot be read. {error}."))

    def _harm(
        self, subject: _Subject, row: Row, index: int | None, seal: Seal | None
    ) -> tuple[Harm, str] | None:
        if index is None:
            is_copy = subject.expected.index(row[subject.number]) is not None
            return (
                "inserted",
                "is stored twice, and in the log once" if is_copy else "is stored, but not in the log",
            )
        if (position := subject.expected.positions[index]) == REPORTED:
            return None
        if position == GONE:
            return "rolled_back", "was erased or had expired, and is stored again"
        if not (seal and seal.secret):
            return "altered", "has lost its salt, and cannot be checked"
        digests = seal.digests(subject.documents(row))
        if subject.expected.matches(index, digests):
            return None
        with self._stores.records.reading() as connection:
            tree = Tree(connection, self._scope.project)
            proven = tree.signed_leaves([position, seal.position], self._signed)
        sealed = {
            at: one.leaf.digests for at, one in proven.items() if isinstance(one.leaf, Evidence | Resealed)
        }
        if sealed.get(seal.position) == digests:
            return "rolled_back", "is again as it was before an erasure or expiry"
        parts = [
            name
            for name, old, new in zip(_PART_NAMES, sealed.get(position, ()), digests, strict=False)
            if old != new
        ]
        return "altered", "differs from the log" + (f" in {' and '.join(parts)}" if parts else "")

    def _find_disguised(self, expected: Expected) -> Iterator[None]:
        try:
            for row in self._stored.evidence_in_disguise():
                is_known = expected.index(row["received_ns"]) is not None
                harm: Harm = "altered" if is_known else "inserted"
                says = "reads as evidence, but is marked as something that is not sealed"
                self._notes.add(about_evidence(harm, row["received_ns"], describe(row), says))
                yield
        except StoreUnavailableError as error:
            self._note_unreadable("evidence", "span store", error)

    def _check_timestamps(self) -> Iterator[None]:
        chosen = select(timestamps.c.size, raw(timestamps.c.checkpoint), raw(timestamps.c.reply))
        chosen = chosen.where(timestamps.c.project == self._scope.project).order_by(timestamps.c.size)
        after = EARLIEST
        while True:
            with self._stores.records.reading() as connection:
                page = connection.execute(
                    chosen.where(timestamps.c.size.between(after, LATEST)).limit(BATCH)
                ).all()
                tree = Tree(connection, self._scope.project)
                for size, note, reply in page:
                    self._check_timestamp(tree, size, note, reply)
            if len(page) < BATCH:
                return
            after = page[-1][0] + 1
            yield

    def _check_timestamp(self, tree: Tree, size: int, note: bytes, reply: bytes) -> None:
        try:
            at, stamped = stamped_at(reply, note), self._logs.open(note.decode(errors="replace"))
        except ProofError as error:
            self._notes.of_log("altered", f"The timestamp of the first {size} leaves is damaged. {error}")
            return
        self._audit.timestamps += 1
        if tree.frontier(stamped.size).root() != stamped.root:
            when = f"{at:%Y-%m-%d %H:%M:%S} UTC"
            message = f"The log does not begin with the {size} leaves that were timestamped at {when}."
            self._notes.of_log("rolled_back", message)
