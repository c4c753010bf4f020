"""Gathers one task's evidence with its proofs."""

import mimetypes
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Raw, json
from sqlalchemy import Connection

from butfor.proofs import bundle
from butfor.proofs.errors import ProofError
from butfor.proofs.leaves import Evidence, JournalEntry, Resealed
from butfor.proofs.merkle import is_consistent
from butfor.proofs.notes import Checkpoint, to_base64
from butfor.server.ledger.documents import Row, describe
from butfor.server.ledger.log import Logs
from butfor.server.ledger.reports import about_entry, about_evidence
from butfor.server.ledger.seals import PARTS, Seal, Seals, Source
from butfor.server.ledger.stored import BATCH, Stored
from butfor.server.ledger.timestamping import Timestamper
from butfor.server.ledger.tree import ProvenLeaf, Tree
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Task
from butfor.server.model.time import moment
from butfor.server.store.batches import in_batches
from butfor.server.store.journal import describe_entry, entry_document
from butfor.server.store.stores import Stores
from butfor.server.store.tables import journal


class UnprovableError(Exception):
    """The server signs no bundle of evidence that differs from its log."""


@dataclass(frozen=True, slots=True)
class _Item:
    row: Row
    documents: Sequence[bytes]
    seal: Seal
    leaf: Evidence | Resealed | JournalEntry
    proof: list[bytes]


def _pretty(document: Any) -> bytes:
    return json.format(json.encode(document), indent=2) + b"\n"


def _ref(row: Row) -> SpanRef:
    return SpanRef(row["trace_id"], row["span_id"])


def _identity(observation: Mapping[str, Any]) -> bytes:
    return json.encode(
        [observation.get(name) for name in ("action_id", "source", "observed_ns", "tenant", "calls")]
    )


class Bundler:
    def __init__(
        self, stores: Stores, logs: Logs, timestamper: Timestamper, scope: Scope, task: Task
    ) -> None:
        self._stores = stores
        self._logs = logs
        self._timestamper = timestamper
        self._scope = scope
        self._task = task
        self._stored = Stored(stores, scope)
        self._rows: list[Row] = []
        self._resent: set[int] = set()
        self._reviews: list[Row] = []

    def gather(self) -> list[int]:
        """Before sealing, so that all of it is in the log when it is proved. Gives the rows' arrivals."""
        task = self._task
        members = {node.span.ref for trace in task.traces for node in trace.nodes} | task.contents.keys()
        spans = self._stored.evidence_of_traces([trace.trace_id for trace in task.traces])
        wanted = {_identity(json.decode(json.encode(observation))) for observation in task.observations}
        observations = self._stored.observations_of(
            {observation.action_id for observation in task.observations}
        )
        self._rows = self._without_repeats([row for row in spans if _ref(row) in members])
        self._rows += [row for row in observations if _identity(json.decode(row["envelope"])) in wanted]
        self._rows.sort(key=lambda row: (row["start_ns"], row["received_ns"]))
        own = {trace.trace_id for trace in task.traces} - task.borrowed_from
        self._reviews = [*self._stored.entries(journal.c.kind == "review", journal.c.target.in_(own))]
        return [row["received_ns"] for row in self._rows]

    def _without_repeats(self, spans: list[Row]) -> list[Row]:
        """An exporter's retry would else read as a second attempt at the action."""
        copies: dict[SpanRef, dict[int, Row]] = {}
        for row in spans:
            copies.setdefault(_ref(row), {}).setdefault(row["digest"], row)
        self._resent = {
            row["received_ns"] for differing in copies.values() for row in [*differing.values()][1:]
        }
        return [row for differing in copies.values() for row in differing.values()]

    def _label(self, item: _Item) -> str:
        if item.seal.source == "journal":
            return "review"
        return describe(item.row)[0].split()[0] + "-resent" * (item.row["received_ns"] in self._resent)

    def files(self) -> dict[str, bytes]:
        project, note = self._scope.project, self._logs.head(self._scope.project).checkpoint
        signed = self._logs.open(note)
        with self._stores.records.reading() as connection:
            items = [
                *self._proven(connection, signed, "evidence", self._rows),
                *self._proven(connection, signed, "journal", self._reviews),
            ]
        files = {bundle.README: bundle.README_TEXT.encode(), bundle.CHECKPOINT: note.encode()}
        digits = max(len(str(len(items))), 3)
        for number, item in enumerate(items, 1):
            files[f"{bundle.EVIDENCE}{number:0{digits}}-{self._label(item)}.json"] = self._shown(item)
            if self._scope.may("content"):
                files |= self._attachments(item.row)
        files |= self._timestamps([item.seal.position for item in items], note)
        about = {
            "project": project,
            "trace_ids": [trace.trace_id for trace in self._task.traces],
            "has_content": self._scope.may("content"),
            "is_cut": self._task.is_cut,
        }
        return files | {bundle.MANIFEST: self._logs.signer.sign(bundle.manifest(about, files)).encode()}

    def _proven(
        self, connection: Connection, signed: Checkpoint, source: Source, rows: list[Row]
    ) -> Iterator[_Item]:
        key = "received_ns" if source == "evidence" else "sequence"
        tree = Tree(connection, self._scope.project)
        seals: dict[int, Seal] = {}
        proven: dict[int, ProvenLeaf] = {}
        for numbers in in_batches([row[key] for row in rows], BATCH):
            found = Seals(connection, self._stores.keyring.cipher, self._scope.project, source).of(numbers)
            seals |= found
            proven |= tree.signed_leaves([seal.position for seal in found.values()], signed)
        for row in rows:
            documents = self._stored.documents(row) if source == "evidence" else [entry_document(row)]
            seal = seals.get(row[key])
            match seal and proven.get(seal.position):
                case ProvenLeaf(
                    Evidence(number) | Resealed(number) | JournalEntry(_, number) as leaf, proof
                ) if seal and number == row[key] and leaf.digests == seal.digests(documents):
                    yield _Item(row, documents, seal, leaf, proof)
                case _:
                    about, what = (
                        (about_evidence, describe) if source == "evidence" else (about_entry, describe_entry)
                    )
                    raise UnprovableError(
                        about("altered", row[key], what(row), "does not match the ledger").message
                    )

    def _shown(self, item: _Item) -> bytes:
        parts = zip(PARTS[item.seal.source], item.documents, item.seal.salts, strict=True)
        shown = [part for part in parts if part[0] != "content" or self._scope.may("content")]
        proof = {
            "index": item.seal.position,
            "leaf": to_base64(bytes(item.leaf)),
            "salts": {name: to_base64(salt) for name, _, salt in shown},
            "path": [to_base64(hashed) for hashed in item.proof],
        }
        documents = {name: Raw(document) for name, document, _ in shown}
        return _pretty({"received_at": moment(item.leaf.time_ns), **documents, "proof": proof})

    def _attachments(self, row: Row) -> dict[str, bytes]:
        blobs = {blob_id: self._stored.get_blob(blob_id) for blob_id in row.get("blobs", ())}
        return {
            f"{bundle.FILES}{blob_id}{_extension(blob.media_type)}": blob.data
            for blob_id, blob in blobs.items()
            if blob
        }

    def _timestamps(self, positions: list[int], note: str) -> dict[str, bytes]:
        files, signed = {}, self._logs.open(note)
        self._timestamper.stamp(self._scope.project, note, max(positions, default=-1))
        for stamp in self._timestamper.covering(self._scope.project, positions):
            if stamp.size > signed.size:
                break
            try:
                old = self._logs.open(stamp.checkpoint.decode(errors="replace"))
            except ProofError as error:
                raise UnprovableError(f"A timestamp is damaged. {error}") from None
            with self._stores.records.reading() as connection:
                path = Tree(connection, self._scope.project).consistency_proof(old.size, signed.size)
            if not is_consistent(old.size, old.root, path, signed.size, signed.root):
                raise UnprovableError("The log does not begin with the leaves that were timestamped.")
            stem = f"{bundle.TIMESTAMPS}{old.size}"
            files[f"{stem}.txt"], files[f"{stem}.tsr"] = stamp.checkpoint, stamp.reply
            files[f"{stem}.json"] = _pretty({"consistency": [to_base64(hashed) for hashed in path]})
        return files


def _extension(media_type: str) -> str:
    """None that would run code when the file is opened."""
    is_inert = media_type == "application/json" or media_type.startswith(("image/", "audio/", "video/"))
    return (is_inert and "+" not in media_type and mimetypes.guess_extension(media_type)) or ".bin"
