"""A backup's file: a tar that begins with a manifest and ends with the SHA-256 of all that comes before."""

import hashlib
import io
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, NamedTuple, TypedDict

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

FORMAT = 1
MANIFEST = "butfor-backup.json"
PIECE_BYTES = 2**20

_CHECKSUM = "butfor-backup.sha256"
_END_BYTES = 4 * tarfile.BLOCKSIZE  # the checksum's header and text, and the two empty blocks of any tar


class Manifest(TypedDict):
    format: int
    id: str
    taken_at: str
    installation: str
    encrypted: bool
    version: str  # of Butfor
    engine_version: str
    folder_format: int
    records_revision: str
    rows: dict[str, int]  # of each table of the span store
    unreadable_parts: int  # of the span store, which are left out


class BadBackupError(Exception):
    """The message says what is wrong with it."""


class Member(NamedTuple):
    name: str
    size: int
    pieces: Iterable[bytes]


def whole(name: str, data: bytes) -> Member:
    return Member(name, len(data), [data])


def _blocks(member: Member) -> Iterator[bytes]:
    header = tarfile.TarInfo(member.name)
    header.size, header.mode = member.size, 0o600
    yield header.tobuf(tarfile.GNU_FORMAT)
    yield from member.pieces
    yield bytes(-member.size % tarfile.BLOCKSIZE)


def _end(checksum: str) -> bytes:
    return b"".join(_blocks(whole(_CHECKSUM, f"{checksum}\n".encode()))).ljust(_END_BYTES, b"\0")


def packed(members: Iterable[Member]) -> Iterator[bytes]:
    """In pieces of about PIECE_BYTES."""
    checksum, piece = hashlib.sha256(), bytearray()
    for member in members:
        for block in _blocks(member):
            checksum.update(block)
            piece += block
            if len(piece) >= PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
    yield bytes(piece) + _end(checksum.hexdigest())


def _checked(pieces: Iterable[bytes]) -> Iterator[bytes]:
    checksum, held = hashlib.sha256(), b""
    for piece in pieces:
        held += piece
        body, held = held[:-_END_BYTES], held[-_END_BYTES:]
        checksum.update(body)
        yield body
    if not held.startswith(_CHECKSUM.encode()):
        raise BadBackupError("The backup is cut short, or has something added to its end.")
    if held != _end(checksum.hexdigest()):
        raise BadBackupError("The backup is damaged: it does not match its checksum.")


class _Stream(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._left = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        while not self._left:
            if (piece := next(self._pieces, None)) is None:
                return 0
            self._left = memoryview(piece)
        room = memoryview(buffer)
        size = min(len(room), len(self._left))
        room[:size], self._left = self._left[:size], self._left[size:]
        return size


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    while piece := file.read(PIECE_BYTES):
        yield piece


class Unpacker:
    """Nothing that it gives can be trusted until `members` has ended, which raises BadBackupError."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._body = _checked(pieces)

    def members(self) -> Iterator[Member]:
        try:
            with tarfile.open(fileobj=_Stream(self._body), mode="r|", bufsize=2**16) as archive:
                while header := archive.next():
                    if header.type != tarfile.REGTYPE or header.issparse():
                        raise self.fault(f"It holds {header.name!a}, which is not a plain file.")
                    yield Member(header.name, header.size, self._contents(archive, header))
                    archive.members.clear()  # type: ignore[attr-defined]  # or memory grows with each
        except (tarfile.TarError, ValueError, OverflowError):
            raise self.fault("It cannot be read as a tar.") from None
        self._read_on()

    def fault(self, what: str) -> BadBackupError:
        """Damage or a cut is the likelier cause, and is raised in its place."""
        self._read_on()
        return BadBackupError(f"The backup is not one that Butfor made. {what}")

    def _contents(self, archive: tarfile.TarFile, header: tarfile.TarInfo) -> Iterator[bytes]:
        try:
            yield from pieces_of(archive.extractfile(header) or io.BytesIO())
        except tarfile.TarError:
            raise self.fault("It cannot be read as a tar.") from None

    def _read_on(self) -> None:
        for _ in self._body:
            pass
