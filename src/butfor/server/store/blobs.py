"""Large bodies and media, each stored once for the person or trace that it belongs to."""

import hashlib
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from butfor.server.model.scope import Scope
from butfor.server.store.blob_places import FolderPlace, Place
from butfor.server.store.cipher import Cipher, is_plain
from butfor.server.store.histories import REFERENCE_MARK
from butfor.server.store.peers import Peers

_ASIDE = ".aside"
_BLOBS_A_STEP = 1000

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Blob:
    media_type: str
    data: bytes


def _key(scope: Scope, blob_id: str) -> str:
    return f"{scope.project}/{blob_id[:2]}/{blob_id}"


def _id(key: str) -> str:
    return key.rpartition("/")[2].removesuffix(_ASIDE)


class BlobStore:
    def __init__(self, place: Place, cipher: Cipher, peers: Peers) -> None:
        self.place = place
        self._cipher = cipher
        self._peers = peers
        self.deleting = peers.lock("blobs.deleting")  # whoever holds it knows that no blob goes or moves

    def put(self, scope: Scope, owner: str, blob: Blob) -> str:
        """Store durably. Equal blobs share an id only within one owner, so that one person can be erased."""
        stored = "".join(blob.media_type.split()).encode() + b"\n" + blob.data
        blob_id = hashlib.sha256(f"{owner}\n".encode() + stored).hexdigest()
        if not self.place.has(key := _key(scope, blob_id)):
            self.place.write(key, self._cipher.seal(zlib.compress(stored, 1)))
        return blob_id

    def get(self, scope: Scope, blob_id: str) -> Blob | None:
        """`blob_id` must come from a stored row: it becomes part of a path."""
        if blob_id.startswith(REFERENCE_MARK):  # a row lists its passages among its blobs
            return None
        key, read = _key(scope, blob_id), self.place.read
        if sealed := read(key) or read(key + _ASIDE) or read(key):  # it may have been put back meanwhile
            media_type, _, data = zlib.decompress(self._cipher.open(sealed)).partition(b"\n")
            return Blob(media_type.decode(), data)
        return None

    def ids(self, scope: Scope) -> Iterator[str]:
        with self.deleting:  # a listing could miss one that moves
            return iter({_id(key) for key in self.place.keys(scope.project)})

    def check(self) -> None:
        """Raises StoreUnavailableError if blobs cannot be reached."""
        self.place.has("check")

    def delete_unused(self, scope: Scope, in_use: Callable[[], Container[str]]) -> None:
        """`in_use` must count the rows of every blob that any process put before it is called.

        A `put` may just have found a blob that seems unused, and so not written it. So those are first set
        aside, where `get` finds them and `put` does not, and deleted only if they are still unused then.
        """
        with self._peers.lock(f"blobs.collecting/{scope.project}"):
            if not (keys := list(self.place.keys(scope.project))):
                return
            used = in_use()
            unused = [key for key in keys if not key.endswith(_ASIDE) and _id(key) not in used]
            self._in_steps(self.place.move, [(key, key + _ASIDE) for key in unused])
            if aside := {*unused, *(key.removesuffix(_ASIDE) for key in keys if key.endswith(_ASIDE))}:
                used = in_use()
                self._in_steps(self.place.move, [(key + _ASIDE, key) for key in aside if _id(key) in used])
                self._in_steps(self.place.delete, [key + _ASIDE for key in aside if _id(key) not in used])

    def _in_steps(self, change: Callable[[Sequence[Item]], None], items: Sequence[Item]) -> None:
        for start in range(0, len(items), _BLOBS_A_STEP):
            with self.deleting:
                self._peers.require_held()
                change(items[start : start + _BLOBS_A_STEP])

    def link_all(self, target: Path) -> None:
        """For whoever holds `deleting`."""
        assert isinstance(self.place, FolderPlace)
        for key in self.place.keys(None):
            self.place.link(key, target / key.removesuffix(_ASIDE))

    def encrypt_stored(self) -> None:
        for key in self.place.keys(None):
            if (stored := self.place.read(key)) and is_plain(stored):
                self.place.write(key, self._cipher.seal(self._cipher.open(stored)))
