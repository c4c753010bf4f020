"""Reads a log from its first leaf: whether it is the one that was signed, and what should be stored."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from sqlalchemy import BigInteger, cast, select

from butfor.proofs import merkle
from butfor.proofs.errors import ProofError
from butfor.proofs.leaves import NO_LEAF, Break, Evidence, JournalEntry, Leaf, Resealed, Sanction, parse_leaf
from butfor.proofs.notes import Checkpoint
from butfor.server.ledger.mandates import Mandates
from butfor.server.ledger.reports import Audit, Discrepancy, Notes, about_evidence, spelled
from butfor.server.ledger.stored import BATCH
from butfor.server.ledger.tree import STORED_EVERY, raw
from butfor.server.store.records import Records
from butfor.server.store.tables.ledger import leaves, nodes

GONE, REPORTED = -1, -2  # in place of a leaf's position

_PRINT_BYTES = 16
_TOO_EARLY = "expired sooner than any retention in the journal allows"
_UNSAMPLED = "was sampled out, though no sampling policy in the journal allows that"


def _fingerprint(digests: Sequence[bytes]) -> bytes:
    return sha256(b"".join(digests)).digest()[:_PRINT_BYTES]


class Expected:
    """The latest leaf of each row, in 32 bytes a row."""

    def __init__(self) -> None:
        self.numbers = array("q")  # rising
        self.positions = array("q")
        self._prints = bytearray()
        self._late: dict[int, tuple[int, bytes]] = {}

    def add(self, number: int, position: int, digests: Sequence[bytes]) -> bool:
        if self.numbers and number <= self.numbers[-1]:
            return False
        self.numbers.append(number)
        self.positions.append(position)
        self._prints += _fingerprint(digests)
        return True

    def add_late(self, number: int, position: int, digests: Sequence[bytes]) -> None:
        """Out of turn. Such rows wait, so that many are put in their places at once."""
        if not self.add(number, position, digests):
            self._late[number] = position, _fingerprint(digests)

    def place_late(self) -> None:
        numbers, positions, prints, copied = array("q"), array("q"), bytearray(), 0
        for number, (position, fingerprint) in sorted(self._late.items()):
            end = bisect_left(self.numbers, number)
            numbers += self.numbers[copied:end] + array("q", [number])
            positions += self.positions[copied:end] + array("q", [position])
            prints += self._prints[copied * _PRINT_BYTES : end * _PRINT_BYTES] + fingerprint
            copied = end
        self.numbers[:copied], self.positions[:copied] = numbers, positions
        self._prints[: copied * _PRINT_BYTES], self._late = prints, {}

    def index(self, number: int) -> int | None:
        if number in self._late:
            self.place_late()
        index = bisect_left(self.numbers, number)
        return index if index < len(self.numbers) and self.numbers[index] == number else None

    def replace(self, index: int, position: int, digests: Sequence[bytes]) -> None:
        self.positions[index] = position
        self._prints[index * _PRINT_BYTES : (index + 1) * _PRINT_BYTES] = _fingerprint(digests)

    def matches(self, index: int, digests: Sequence[bytes]) -> bool:
        return self._prints[index * _PRINT_BYTES : (index + 1) * _PRINT_BYTES] == _fingerprint(digests)


class Replay:
    def __init__(
        self,
        records: Records,
        project: str,
        signed: Checkpoint,
        mandates: Mandates,
        audit: Audit,
        notes: Notes,
    ) -> None:
        self.evidence, self.journal = Expected(), Expected()
        self._records = records
        self._project = project
        self._signed = signed
        self._mandates = mandates
        self._unasked: set[str] = set()
        self._audit = audit
        self._notes = notes
        self._frontier = merkle.Frontier()
        self._next = 0
        self._is_whole = True

    def pieces(self) -> Iterator[None]:
        while page := self._page():
            completed: dict[merkle.Place, bytes] = {}
            for position, data in page:
                self._note_gap(position)
                hashes = self._frontier.push(merkle.leaf_hash(data))
                for height in range(STORED_EVERY, len(hashes), STORED_EVERY):
                    completed[height, position >> height] = hashes[height]
                try:
                    self._apply(position, parse_leaf(data))
                except ProofError as error:
                    self._notes.of_log("altered", f"Leaf {position} of the log cannot be read. {error}")
                self._next = position + 1
                self._audit.leaves += 1
            self._compare_nodes(completed)
            yield
        self.evidence.place_late()
        self._note_gap(self._signed.size)
        if self._is_whole and self._frontier.root() != self._signed.root:
            self._notes.of_log("altered", "The log's leaves do not hash to the root that was signed.")
        if disowned := self._signed.disowned:
            message = (
                f"The server no longer vouches for leaves {disowned.start} to {disowned.stop - 1} of the log."
            )
            self._notes.of_log("altered", message)

    def _page(self) -> Sequence[Sequence[Any]]:
        chosen = select(cast(leaves.c.position, BigInteger), raw(leaves.c.leaf)).where(
            leaves.c.project == self._project, leaves.c.position.between(self._next, self._signed.size - 1)
        )
        with self._records.reading() as connection:
            return connection.execute(chosen.order_by(leaves.c.position).limit(BATCH)).all()

    def _note_gap(self, position: int) -> None:
        if position > self._next:
            self._is_whole = False
            self._notes.of_log("removed", f"Leaves {self._next} to {position - 1} of the log are missing.")

    def _compare_nodes(self, completed: dict[merkle.Place, bytes]) -> None:
        """After one difference all hashes above it differ too, so only the lowest are still compared."""
        for height in sorted({height for height, _ in completed}):
            positions = [position for its_height, position in completed if its_height == height]
            chosen = select(nodes.c.position, raw(nodes.c.hash)).where(
                nodes.c.project == self._project, nodes.c.height == height, nodes.c.position.in_(positions)
            )
            with self._records.reading() as connection:
                stored = {row[0]: row[1] for row in connection.execute(chosen)}
            is_aligned = self._frontier.size == self._next
            for position in positions if self._is_whole or (is_aligned and height == STORED_EVERY) else ():
                if stored.get(position) != completed[height, position]:
                    self._is_whole = False
                    first, last = position << height, ((position + 1) << height) - 1
                    self._notes.of_log(
                        "altered", f"Leaves {first} to {last} of the log do not match their hash."
                    )

    def _apply(self, position: int, leaf: Leaf) -> None:
        is_planted = position in self._signed.disowned and self._signed.disowned.start > 0
        is_in_order = True
        match leaf:
            case Break():
                when = spelled(leaf.time_ns)
                self._notes.of_log(
                    "altered", f"At {when} the server found the log other than it had signed it."
                )
            case _ if is_planted:
                pass
            case Evidence():
                is_in_order = self.evidence.add(leaf.time_ns, position, leaf.digests)
            case JournalEntry():
                is_in_order = self.journal.add(leaf.sequence, position, leaf.digests)
            case Resealed():
                self._apply_resealed(position, leaf)
            case Sanction():
                self._apply_sanction(leaf)
        if not is_in_order:
            self._notes.of_log("inserted", f"Leaf {position} of the log seals a row again, or out of turn.")

    def _apply_resealed(self, position: int, leaf: Resealed) -> None:
        if (index := self.evidence.index(leaf.time_ns)) is None:
            if (leaf.reason, leaf.replaces) == ("remapping", NO_LEAF):
                self.evidence.add_late(leaf.time_ns, position, leaf.digests)
                self._audit.remapping.sealed_late += 1
            return
        if self.evidence.positions[index] != leaf.replaces:
            says = f"was back in an earlier state at the {leaf.reason} of {spelled(leaf.changed_ns)}"
            self._notes.add(about_evidence("rolled_back", leaf.time_ns, (), says))
        self.evidence.replace(index, position, leaf.digests)
        if leaf.reason == "remapping":
            self._check_remapped(leaf)
            return
        getattr(self._audit, leaf.reason).reduced += 1
        if leaf.reason == "expiry" and not self._mandates.had_expired(leaf.time_ns, leaf.changed_ns, False):
            self._notes.add(about_evidence("altered", leaf.time_ns, (), _TOO_EARLY))
        if leaf.reason == "sampling":
            self._notes.add(
                about_evidence("altered", leaf.time_ns, (), "was changed in the name of sampling")
            )

    def _check_remapped(self, leaf: Resealed) -> None:
        self._audit.remapping.changed += 1
        is_replaced = leaves.c.project == self._project, leaves.c.position == leaf.replaces
        with self._records.reading() as connection:
            data = connection.scalar(select(raw(leaves.c.leaf)).where(*is_replaced))
        replaced = parse_leaf(data) if data else None
        if not isinstance(replaced, Evidence | Resealed) or replaced.digests[0] != leaf.digests[0]:
            self._notes.add(about_evidence("altered", leaf.time_ns, (), "got other facts from a remapping"))

    def _apply_sanction(self, leaf: Sanction) -> None:
        reference = leaf.reference
        asked = {"erasure": self._mandates.erasures, "remapping": self._mandates.remappings}.get(leaf.reason)
        if asked is not None and not (reference in asked or reference in self._unasked):
            self._unasked.add(reference)
            when = spelled(leaf.time_ns)
            message = f"The {leaf.reason} {reference} ran at {when}, but nobody had asked for it."
            self._notes.add(
                Discrepancy("removed" if leaf.reason == "erasure" else "altered", "evidence", message)
            )
        says = f"already differed from the log when the {leaf.reason} {leaf.reference} came to it"
        for time_ns in leaf.broken:
            index = self.evidence.index(time_ns)
            if index is None or self.evidence.positions[index] != REPORTED:
                self._notes.add(about_evidence("inserted" if index is None else "altered", time_ns, (), says))
            if index is not None:
                self.evidence.positions[index] = REPORTED
        for time_ns in leaf.gone:
            if leaf.reason == "remapping":
                self._notes.add(
                    about_evidence("removed", time_ns, (), "was removed in the name of a remapping")
                )
            elif (index := self.evidence.index(time_ns)) is not None:
                if self.evidence.positions[index] == GONE:
                    says = f"had been put back, and the {leaf.reason} {leaf.reference} removed it again"
                    self._notes.add(about_evidence("rolled_back", time_ns, (), says))
                self.evidence.positions[index] = GONE
                getattr(self._audit, leaf.reason).removed += 1
                if leaf.reason == "expiry" and not self._mandates.had_expired(time_ns, leaf.time_ns, True):
                    self._notes.add(about_evidence("removed", time_ns, (), _TOO_EARLY))
                if leaf.reason == "sampling" and not self._mandates.could_be_sampled_out(
                    time_ns, leaf.time_ns, reference
                ):
                    self._notes.add(about_evidence("removed", time_ns, (), _UNSAMPLED))
