"""The files of a bundle, and the zip that holds them."""

import io
import json
import re
import zlib
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from butfor.contract.formats import too_new
from butfor.proofs.errors import NewerBundleError, ProofError

FORMAT = 1
HEADING = f"butfor bundle {FORMAT}"  # the first line of the manifest, in every format
README, MANIFEST, CHECKPOINT = "README.txt", "manifest.txt", "checkpoint.txt"
EVIDENCE, FILES, TIMESTAMPS = "evidence/", "files/", "timestamps/"
MAX_BYTES = 2**30

# How the files begin that the Finder and the Explorer leave in a folder or a zip.
_APPLE_DOUBLE = b"\x00\x05\x16\x07"
_FOLDER_VIEWS = {".DS_Store": b"\x00\x00\x00\x01Bud1", "Thumbs.db": b"\xd0\xcf\x11\xe0"}
# A damaged offset fails as a seek does.
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, OverflowError)

README_TEXT = f"""\
The evidence of one task, from a Butfor server

    butfor verify THIS-BUNDLE --key FILE

checks it with no server and no account. The command comes with the Python package butfor.
FILE holds the server's public key, which must reach you by another way than this.

{MANIFEST}    the hash of every other file, signed
{CHECKPOINT}  the size and the root of the project's Merkle log (RFC 9162), signed
{EVIDENCE}       a file for each span (an agent's step), observation (a lookup in another system) and review
                A span that was sent again with other content ends in -resent. The first copy stands.
    received_at     when the server received it, by the server's clock
    facts           ids, times and the attributes that hold no content
    content         all else that was sent, if whoever asked had the right to content
    reading         what the server made of it, such as who vouched for a tenant or a decision
    proof           its leaf, the salts of its digests, and the path from the leaf to the root
{FILES}          large values and media that the content refers to
{TIMESTAMPS}     earlier checkpoints with their RFC 3161 timestamps, if the server has an authority

It shows that the server logged these records and that they have not changed since.
It does not show that they are true, or that they are all that the server ever held.
"""


def manifest(about: Mapping[str, Any], files: Mapping[str, bytes]) -> str:
    hashes = {name: sha256(data).hexdigest() for name, data in files.items()}
    made_at = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return f"{HEADING}\n{json.dumps({**about, 'made_at': made_at, 'files': hashes}, indent=2)}\n"


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _is_of_a_file_manager(name: str, data: bytes) -> bool:
    last = name.rpartition("/")[2]
    start = _APPLE_DOUBLE if last.startswith("._") else _FOLDER_VIEWS.get(last)
    return start is not None and data.startswith(start)


def read(path: Path) -> tuple[dict[str, bytes], list[str]]:
    """The files of a zip or a folder, and the names of those that macOS or Windows added by itself.

    Unpacking and packing again may have put all of them into one more folder.
    """
    found = _read_folder(path) if path.is_dir() else _read_zip(path)
    files = {name: data for name, data in found.items() if not _is_of_a_file_manager(name, data)}
    manifests = [name for name in files if name.rpartition("/")[2] == MANIFEST]
    folder = min(manifests, key=len, default="").removesuffix(MANIFEST)
    _require_known_format(files.get(folder + MANIFEST, b""))
    if stray := [name for name in files if not name.startswith(folder)]:
        raise ProofError(f"{stray[0]} was added.")
    ignored = sorted(found.keys() - files.keys())
    return {name.removeprefix(folder): data for name, data in files.items()}, ignored


def _require_known_format(manifest: bytes) -> None:
    """Before its signature is checked, which a later format may make in another way."""
    heading = re.match(rb"butfor bundle (\d{1,9})\s", manifest)
    if heading and (found := int(heading[1])) > FORMAT:
        raise NewerBundleError(f"Nothing was checked. {too_new('The bundle', found, FORMAT)}")


def _require_room(size: int) -> None:
    if size > MAX_BYTES:
        raise ProofError(f"It unpacks to more than {MAX_BYTES >> 30} GiB, which no bundle does.")


def _read_folder(folder: Path) -> dict[str, bytes]:
    if not ((folder / MANIFEST).is_file() or any(folder.glob(f"*/{MANIFEST}"))):
        raise ProofError(f"{MANIFEST} is missing.")
    paths = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    _require_room(sum(path.lstat().st_size for path in paths))
    if odd := [path for path in paths if path.is_symlink() or not path.is_file()]:
        raise ProofError(f"{odd[0].relative_to(folder)} is not a plain file.")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _read_zip(path: Path) -> dict[str, bytes]:
    with path.open("rb") as file:
        try:
            return _unzipped(ZipFile(file))
        except _DAMAGE as error:
            raise ProofError(f"It is not a whole zip file ({error}).") from None


def _unzipped(archive: ZipFile) -> dict[str, bytes]:
    _require_room(sum(member.file_size for member in archive.infolist()))
    files = {}
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if name in files:
            raise ProofError(f"{name} is in it twice.")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile unpacks others with no limit
            raise ProofError(f"{name} is not compressed with Deflate. Unpack the zip, and verify its folder.")
        if member.file_size or not name.endswith("/"):
            try:
                with archive.open(member) as file:
                    files[name] = file.read(member.file_size + 1)
            except _DAMAGE as error:
                raise ProofError(
                    f"It is not a whole zip file: {name} was changed or damaged ({error})."
                ) from None
    return files
