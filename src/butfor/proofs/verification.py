"""Checks a bundle with nothing but the ledger's public key."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from butfor.proofs import bundle, merkle
from butfor.proofs.errors import ProofError
from butfor.proofs.leaves import (
    EVIDENCE_PARTS,
    JOURNAL_PARTS,
    NO_LEAF,
    SALT_BYTES,
    Evidence,
    JournalEntry,
    Resealed,
    parse_leaf,
    salted_digest,
)
from butfor.proofs.notes import Checkpoint, PublicKey, from_base64
from butfor.proofs.timestamps import Authorities, stamped_at

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)


@dataclass(frozen=True, slots=True)
class Record:
    file: str
    name: str
    received_at: datetime
    index: int
    reduced_by: str | None  # "erasure" or "expiry", if one has taken something out of it
    timestamped_at: datetime | None
    mapped_again: bool = False
    sealed_late: bool = False  # not on arrival, but when a new mapping made it evidence


@dataclass(slots=True)
class Verification:
    problems: list[str] = field(default_factory=list)
    project: str = ""
    trace_ids: list[str] = field(default_factory=list)
    made_at: str = ""
    has_content: bool = False
    is_cut: bool = False  # the task has more traces than are read as one
    leaves: int = 0
    was_log_tampered_with: bool = False  # elsewhere than at these records
    records: list[Record] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # what a file manager has put beside the bundle's files

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except ProofError as error:
            self.problems.append(f"{name}: {error}")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.problems.append(f"{name}: It is malformed.")


def _without_white_space(valid_json: bytes) -> bytes:
    """JSON holds no control character, so two of them can stand for the escapes that hide a string's end."""
    pieces = valid_json.replace(b"\\\\", b"\0").replace(b'\\"', b"\1").split(b'"')
    pieces[::2] = [between_strings.translate(None, b" \t\r\n") for between_strings in pieces[::2]]
    return b'"'.join(pieces).replace(b"\1", b'\\"').replace(b"\0", b"\\\\")


def members(data: bytes) -> dict[str, bytes]:
    """The members of a JSON object, each spelled as it is there, less the white space between tokens."""
    _SKIPPER.decode(data.decode())
    text = _without_white_space(data).decode()
    found: dict[str, bytes] = {}
    end = 0
    while text[end] in "{,":
        name, colon = _SKIPPER.raw_decode(text, end + 1)
        _, end = _SKIPPER.raw_decode(text, colon + 1)
        if name in found:
            raise ProofError(f"It has “{name}” twice.")
        found[name] = text[colon + 1 : end].encode()
    return found


def _text(files: Mapping[str, bytes], name: str) -> str:
    if name not in files:
        raise ProofError("It was removed.")
    return files[name].decode()


def verify(files: Mapping[str, bytes], key: PublicKey, authorities: Authorities = ()) -> Verification:
    """The manifest shows any change to the files. The proofs show that the log holds what they say."""
    result = Verification()
    with result.checking(bundle.MANIFEST):
        _check_manifest(files, key, result)
    if result.problems:
        return result
    with result.checking(bundle.CHECKPOINT):
        signed = Checkpoint.open(_text(files, bundle.CHECKPOINT), key, "It")
        if signed.origin != f"{key.name}/{result.project}":
            raise ProofError("It is of another project's log.")
        result.leaves, result.was_log_tampered_with = signed.size, bool(signed.disowned)
    if result.problems:
        return result
    stamps: dict[int, datetime] = {}
    for name in files:
        if name.startswith(bundle.TIMESTAMPS) and name.endswith(".tsr"):
            with result.checking(name):
                stamps |= _check_timestamp(files, name.removesuffix(".tsr"), key, signed, authorities)
    _check_evidence(files, signed, stamps, result)
    if authorities and not result.problems and (bare := [r for r in result.records if not r.timestamped_at]):
        result.problems += [f"{record.file}: It has no timestamp." for record in bare]
    return result


def _check_manifest(files: Mapping[str, bytes], key: PublicKey, result: Verification) -> None:
    heading, _, document = key.open(_text(files, bundle.MANIFEST), "It").partition("\n")
    if heading != bundle.HEADING:
        raise ProofError(f"It does not begin with “{bundle.HEADING}”.")
    if files[bundle.MANIFEST].rpartition(b"\n\n")[2].count(b"\n") != 1:
        raise ProofError("A line was added after it was signed.")
    manifest = json.loads(document)
    for name in ("project", "trace_ids", "made_at", "has_content", "is_cut"):
        setattr(result, name, manifest[name])
    listed = manifest["files"]
    for name in sorted((listed.keys() | files.keys()) - {bundle.MANIFEST}):
        if name not in files:
            result.problems.append(f"{name}: It was removed.")
        elif name not in listed:
            result.problems.append(f"{name}: It was added.")
        elif sha256(files[name]).hexdigest() != listed[name]:
            result.problems.append(f"{name}: It was changed.")


def _check_timestamp(
    files: Mapping[str, bytes], stem: str, key: PublicKey, signed: Checkpoint, authorities: Authorities
) -> dict[int, datetime]:
    old = Checkpoint.open(_text(files, f"{stem}.txt"), key, "Its checkpoint")
    path = [from_base64(hashed) for hashed in json.loads(_text(files, f"{stem}.json"))["consistency"]]
    if not merkle.is_consistent(old.size, old.root, path, signed.size, signed.root):
        raise ProofError("The log does not begin with the leaves that were timestamped.")
    return {old.size: stamped_at(files[f"{stem}.tsr"], files[f"{stem}.txt"], authorities)}


class _Attachments:
    """The large values and media of a bundle. Each must be sealed by one of its records."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.unsealed = {name for name in files if name.startswith(bundle.FILES)}
        self._by_id = {
            name.removeprefix(bundle.FILES).partition(".")[0]: (name, sha256(files[name]).hexdigest())
            for name in sorted(self.unsealed)
        }

    def check(self, blob_id: str, sealed: Mapping[str, str] | None) -> None:
        name, digest = self._by_id.get(blob_id, ("", None))
        if digest != (sealed and sealed["sha256"]):
            raise ProofError(f"The log sealed another file {blob_id}.")
        self.unsealed.discard(name)


def _check_evidence(
    files: Mapping[str, bytes], signed: Checkpoint, stamps: Mapping[int, datetime], result: Verification
) -> None:
    attachments = _Attachments(files)
    first_with: dict[int, str] = {}
    for name in sorted(name for name in files if name.startswith(bundle.EVIDENCE)):
        with result.checking(name):
            record = _check_record(name, members(files[name]), signed, stamps, attachments)
            if (
                first := first_with.setdefault(record.index, name)
            ) != name:  # it would read as a second attempt
                raise ProofError(f"It is a copy of {first}.")
            result.records.append(record)
    if not result.problems:
        result.problems += [f"{name}: No record seals it." for name in sorted(attachments.unsealed)]


def _check_record(
    file: str,
    parts: dict[str, bytes],
    signed: Checkpoint,
    stamps: Mapping[int, datetime],
    attachments: _Attachments,
) -> Record:
    proof, received_at = json.loads(parts.pop("proof")), json.loads(parts.pop("received_at"))
    index, data, path = proof["index"], from_base64(proof["leaf"]), [*map(from_base64, proof["path"])]
    is_placed = type(index) is int and index not in signed.disowned
    if not (is_placed and merkle.is_included(data, index, path, signed.size, signed.root)):
        raise ProofError("Its leaf is not in the log.")
    if not isinstance(leaf := parse_leaf(data), Evidence | Resealed | JournalEntry):
        raise ProofError("Its leaf seals no record.")
    names = JOURNAL_PARTS if isinstance(leaf, JournalEntry) else EVIDENCE_PARTS
    if parts.keys() - {"content"} != set(names) - {"content"} or not parts.keys() <= set(names):
        raise ProofError("It has other parts than its leaf seals.")
    for name, digest in zip(names, leaf.digests, strict=True):
        if name in parts:
            salt = from_base64(proof["salts"][name])
            if len(salt) != SALT_BYTES or salted_digest(salt, parts[name]) != digest:
                raise ProofError(f"The log sealed other {name}.")
    at = _EPOCH + timedelta(microseconds=leaf.time_ns // 1000)
    if datetime.fromisoformat(received_at) != at:
        raise ProofError("The log has another time of arrival.")
    content: dict[str, Any] = _SKIPPER.decode(parts.get("content", b"{}").decode())
    for blob_id, sealed in content.get("files", {}).items():
        attachments.check(blob_id, sealed)
    first = _SKIPPER.decode(parts[names[0]].decode())
    name = first["facts"].get("outcome", "cleared") if isinstance(leaf, JournalEntry) else first["name"]
    timestamped_at = min((moment for size, moment in stamps.items() if index < size), default=None)
    if isinstance(leaf, Resealed) and leaf.reason == "remapping":
        return Record(file, name, at, index, None, timestamped_at, True, leaf.replaces == NO_LEAF)
    return Record(file, name, at, index, leaf.reason if isinstance(leaf, Resealed) else None, timestamped_at)
