"""From a snapshot to a backup, and back to files.

An encrypted backup holds the manifest, the keyring, and a plain backup in encrypted pieces. The inner
checksum shows a piece that was left out or moved.
"""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import IO

import msgspec

from butfor.contract.backups import (
    FORMAT,
    MANIFEST,
    PIECE_BYTES,
    BadBackupError,
    Manifest,
    Member,
    Unpacker,
    packed,
    pieces_of,
    whole,
)
from butfor.contract.formats import too_new
from butfor.server.store import folder, formats
from butfor.server.store.cipher import Cipher, DamagedValueError
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.keyring import OperatorKeys, cipher_in
from butfor.server.store.snapshots import Snapshot
from butfor.server.store.stores import Stores

_MAX_HELD_BYTES = 4 * PIECE_BYTES
_NAME = r"[\w%][\w%.-]{0,254}"
_OF_A_FOLDER = re.compile(
    rf"butfor\.json|keyring\.json|records\.sqlite|blobs(/{_NAME}){{3}}|clickhouse/metadata/butfor\.sql"
    rf"|clickhouse(/encrypted)?/store(/{_NAME}){{3,6}}",
    re.ASCII,
)


def _files(snapshot: Snapshot) -> Iterator[Member]:
    for name, path in snapshot.files():
        with path.open("rb") as file:
            yield Member(name, path.stat().st_size, pieces_of(file))


def written(stores: Stores, snapshot: Snapshot, backup_id: str) -> Iterator[bytes]:
    cipher = stores.keyring.cipher
    manifest = Manifest(
        format=FORMAT,
        id=backup_id,
        taken_at=snapshot.taken_at.isoformat(),
        installation=stores.subjects.key_id,
        encrypted=cipher.is_on,
        version=version("butfor"),
        engine_version=version("chdb-core"),
        folder_format=formats.FORMAT,
        records_revision=formats.REVISION,
        rows=snapshot.rows,
        unreadable_parts=len(stores.engine.detached_parts()),
    )
    first = whole(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    plain = packed(chain([first], _files(snapshot)))
    if not cipher.is_on:
        return plain
    keyring = whole(folder.KEYRING, (snapshot.path / folder.KEYRING).read_bytes())
    sealed = (whole(f"encrypted/{number:08}", cipher.seal(piece)) for number, piece in enumerate(plain))
    return packed(chain([first, keyring], sealed))


class _Layer:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.unpacker = Unpacker(pieces)
        self.members = self.unpacker.members()

    def held(self, member: Member | None) -> bytes:
        if not member or member.size > _MAX_HELD_BYTES:
            raise self.unpacker.fault("A part of it is missing or too large.")
        return b"".join(member.pieces)

    def manifest(self) -> Manifest:
        text = self.held(next(self.members, None))
        try:
            if (stamp := msgspec.json.decode(text, type=formats.Stamp)).format > FORMAT:
                raise BadBackupError(too_new("The backup", stamp.format, FORMAT, stamp.version))
            manifest = msgspec.json.decode(text, type=Manifest)
            msgspec.convert(manifest["engine_version"], formats.EngineVersion)
            return manifest
        except ValueError:
            raise self.unpacker.fault("Its manifest cannot be read.") from None


class Archive:
    """Reads the file once, from its start. Everything here raises BadBackupError."""

    def __init__(self, file: IO[bytes]) -> None:
        if not (start := file.read(PIECE_BYTES)).startswith(MANIFEST.encode()):
            raise BadBackupError("That is not a Butfor backup. If it was compressed, unpack it first.")
        self._outer = _Layer(chain([start], pieces_of(file)))
        self.manifest = self._outer.manifest()
        self._require_readable()

    def _require_readable(self) -> None:
        manifest, writer = self.manifest, self.manifest["version"]
        try:
            formats.require_format("The backup's folder", formats.Stamp(manifest["folder_format"], writer))
            formats.require_revision("The backup's record store", manifest["records_revision"], writer)
            formats.require_engine("The backup", manifest["engine_version"])
        except UnusableFolderError as error:
            raise BadBackupError(str(error)) from None

    def check(self, keys: OperatorKeys) -> None:
        """With no key, an encrypted one is only compared with its checksum."""
        for _ in self._files(keys) if keys.current or not self.manifest["encrypted"] else self._outer.members:
            pass

    def unpack(self, keys: OperatorKeys, target: Path) -> None:
        """`target` is an empty folder, which the caller removes if this fails."""
        for member in self._files(keys):
            try:
                (path := target / member.name).parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    file.writelines(member.pieces)
            except (FileExistsError, NotADirectoryError):
                raise self._outer.unpacker.fault(f"It holds {member.name} twice.") from None

    def _files(self, keys: OperatorKeys) -> Iterator[Member]:
        layer, missing = self._outer, {folder.MANIFEST, folder.RECORDS, "clickhouse/metadata/butfor.sql"}
        if self.manifest["encrypted"]:
            layer = _Layer(self._decrypted(self._cipher(keys)))
            if layer.manifest() != self.manifest:
                raise layer.unpacker.fault("Its manifest has been changed.")
        for member in layer.members:
            if not _OF_A_FOLDER.fullmatch(member.name):
                raise layer.unpacker.fault(f"It holds {member.name!a:.200}, which no data folder has.")
            missing.discard(member.name)
            yield member
        if missing:
            raise layer.unpacker.fault(f"It lacks {min(missing)}.")

    def _cipher(self, keys: OperatorKeys) -> Cipher:
        if not keys.current:
            raise BadBackupError(
                "The backup is encrypted. "
                "Give its key in BUTFOR_ENCRYPTION_KEY or BUTFOR_ENCRYPTION_KEY_FILE."
            )
        try:
            if cipher := cipher_in(self._outer.held(next(self._outer.members, None)), keys):
                return cipher
        except ValueError:
            raise self._outer.unpacker.fault("Its keyring cannot be read.") from None
        self.check(OperatorKeys())  # since a damaged keyring looks the same
        raise BadBackupError(
            "The encryption key does not open the backup. It takes the key of the day that it was made."
        )

    def _decrypted(self, cipher: Cipher) -> Iterator[bytes]:
        for member in self._outer.members:
            try:
                yield cipher.open(self._outer.held(member))
            except DamagedValueError:
                raise self._outer.unpacker.fault("A piece of it does not decrypt.") from None
