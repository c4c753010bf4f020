"""The bytes of the log's leaves. They are kept for good: a change takes a new type or a new version."""

from dataclasses import dataclass
from hashlib import sha256
from struct import Struct, error, pack, unpack

from butfor.proofs.errors import ProofError

VERSION = 1
SALT_BYTES = 16
EVIDENCE_PARTS = ("facts", "content", "reading")
JOURNAL_PARTS = ("entry",)
REASONS = ("erasure", "expiry", "sampling", "remapping")  # a leaf holds the place in this list
NO_LEAF = -1

_EVIDENCE = Struct(">BBq32s32s32s")
_JOURNAL = Struct(">BBqq32s")
_RESEALED = Struct(">BBq32s32s32sqqB")
_SANCTION = Struct(">BBqBII")
_BREAK = Struct(">BBq")


def salted_digest(salt: bytes, compact_json: bytes) -> bytes:
    return sha256(salt + compact_json).digest()


@dataclass(frozen=True, slots=True)
class Evidence:
    """A row of evidence, which its time of arrival names."""

    time_ns: int
    digests: tuple[bytes, ...]

    def __bytes__(self) -> bytes:
        return _EVIDENCE.pack(VERSION, 1, self.time_ns, *self.digests)


@dataclass(frozen=True, slots=True)
class JournalEntry:
    time_ns: int
    sequence: int
    digests: tuple[bytes, ...]

    def __bytes__(self) -> bytes:
        return _JOURNAL.pack(VERSION, 2, self.time_ns, self.sequence, *self.digests)


@dataclass(frozen=True, slots=True)
class Resealed:
    """A row of evidence after an erasure or expiry took something out of it, or it was mapped again."""

    time_ns: int
    digests: tuple[bytes, ...]
    replaces: int  # the index of the row's previous leaf; NO_LEAF if only a new mapping made it evidence
    changed_ns: int
    reason: str

    def __bytes__(self) -> bytes:
        change = self.replaces, self.changed_ns, REASONS.index(self.reason)
        return _RESEALED.pack(VERSION, 3, self.time_ns, *self.digests, *change)


@dataclass(frozen=True, slots=True)
class Sanction:
    """An erasure or expiry removed the rows `gone`, and found that the `broken` differed from the log.

    The rows that it changed are sealed again in the leaves that follow.
    """

    time_ns: int
    reason: str
    reference: str
    gone: tuple[int, ...]
    broken: tuple[int, ...]

    def __bytes__(self) -> bytes:
        counts = len(self.gone), len(self.broken)
        head = _SANCTION.pack(VERSION, 4, self.time_ns, REASONS.index(self.reason), *counts)
        return head + pack(f">{sum(counts)}q", *self.gone, *self.broken) + self.reference.encode()


@dataclass(frozen=True, slots=True)
class Break:
    """The server found the log other than it had signed it."""

    time_ns: int

    def __bytes__(self) -> bytes:
        return _BREAK.pack(VERSION, 5, self.time_ns)


Leaf = Evidence | JournalEntry | Resealed | Sanction | Break


def _sanction(data: bytes) -> Sanction:
    _, _, time_ns, reason, gone, broken = _SANCTION.unpack_from(data)
    end = _SANCTION.size + 8 * (gone + broken)
    rows = unpack(f">{gone + broken}q", data[_SANCTION.size : end])
    return Sanction(time_ns, REASONS[reason], data[end:].decode(), rows[:gone], rows[gone:])


def parse_leaf(data: bytes) -> Leaf:
    try:
        match data[0], data[1]:
            case 1, 1:
                fields = _EVIDENCE.unpack(data)
                return Evidence(fields[2], fields[3:])
            case 1, 2:
                fields = _JOURNAL.unpack(data)
                return JournalEntry(fields[2], fields[3], fields[4:])
            case 1, 3:
                fields = _RESEALED.unpack(data)
                return Resealed(fields[2], fields[3:6], fields[6], fields[7], REASONS[fields[8]])
            case 1, 4:
                return _sanction(data)
            case 1, 5:
                return Break(_BREAK.unpack(data)[2])
    except (error, IndexError, UnicodeDecodeError):
        raise ProofError("The leaf is malformed.") from None
    raise ProofError(f"The leaf has version {data[0]} and type {data[1]}, which this Butfor does not know.")
