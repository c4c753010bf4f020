"""Large bodies and media, each stored once for the person or trace that it belongs to."""

import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from butfor.server.model.scope import Scope
from butfor.server.store.cipher import Cipher, is_plain
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DataFolder, sync_folder, write_durably


@dataclass(frozen=True, slots=True)
class Blob:
    media_type: str
    data: bytes


class BlobStore:
    def __init__(self, folder: DataFolder, cipher: Cipher) -> None:
        self._folder = folder
        self._cipher = cipher
        self._lock = threading.Lock()
        self.deleting = threading.Lock()  # whoever holds it knows that no blob goes
        self._collecting = threading.Lock()
        self._put_lately: set[str] | None = None  # while unused blobs are being collected

    def _path(self, scope: Scope, blob_id: str) -> Path:
        return self._folder.blobs / scope.project / blob_id[:2] / blob_id

    def put(self, scope: Scope, owner: str, blob: Blob) -> str:
        """Store durably. Equal blobs share an id only within one owner, so that one person can be erased."""
        stored = "".join(blob.media_type.split()).encode() + b"\n" + blob.data
        blob_id = hashlib.sha256(f"{owner}\n".encode() + stored).hexdigest()
        path = self._path(scope, blob_id)
        with self._lock:
            if self._put_lately is not None:
                self._put_lately.add(blob_id)
        try:
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                for folder in path.parents[1], self._folder.blobs, self._folder.path:
                    sync_folder(folder)
            if not path.exists():
                write_durably(path, self._cipher.seal(zlib.compress(stored, 1)), self._folder.scratch)
        except OSError as error:
            raise StoreUnavailableError(f"A large body could not be stored: {error.strerror}") from error
        return blob_id

    def get(self, scope: Scope, blob_id: str) -> Blob | None:
        """`blob_id` must come from a stored row: it becomes part of a path."""
        try:
            stored = zlib.decompress(self._cipher.open(self._path(scope, blob_id).read_bytes()))
        except FileNotFoundError:
            return None
        media_type, _, data = stored.partition(b"\n")
        return Blob(media_type.decode(), data)

    def ids(self, scope: Scope) -> Iterator[str]:
        return (path.name for path in (self._folder.blobs / scope.project).glob("*/*"))

    def delete_unused(self, scope: Scope, in_use: Callable[[], Container[str]]) -> None:
        """`in_use` must count the rows of every blob that was put before it is called."""
        with self._collecting:  # a second would take the first's note of what is put meanwhile
            self._collect(scope, in_use)

    def _collect(self, scope: Scope, in_use: Callable[[], Container[str]]) -> None:
        put_lately: set[str] = set()
        with self._lock:
            self._put_lately = put_lately
        try:
            stored, used = list(self.ids(scope)), in_use()
            paths = [self._path(scope, blob_id) for blob_id in stored if blob_id not in used]
            for path in paths:
                with self.deleting, self._lock:
                    if path.name not in put_lately:
                        path.unlink(missing_ok=True)
        finally:
            self._put_lately = None
        for folder in {path.parent for path in paths}:
            sync_folder(folder)

    def link_all(self, target: Path) -> None:
        for folder in self._folder.blobs.glob("*/*"):
            (links := target / folder.relative_to(self._folder.blobs)).mkdir(parents=True)
            for path in folder.iterdir():
                os.link(path, links / path.name)

    def encrypt_stored(self) -> None:
        for path in self._folder.blobs.glob("*/*/*"):
            if is_plain(stored := path.read_bytes()):
                write_durably(path, self._cipher.seal(self._cipher.open(stored)), self._folder.scratch)
