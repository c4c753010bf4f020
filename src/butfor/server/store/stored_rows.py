"""Whole rows as they lie in the table `spans`, for those who rewrite them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, fields
from typing import ClassVar

from msgspec import json

from butfor.server.model.scope import Scope
from butfor.server.store import rows
from butfor.server.store.batches import in_batches
from butfor.server.store.blobs import Blob
from butfor.server.store.engine import Engine
from butfor.server.store.histories import REFERENCE_MARK, Columns, Splitter, referred_to
from butfor.server.store.outlines import among
from butfor.server.store.passages import with_histories
from butfor.server.store.query import Query
from butfor.server.store.words import all_words, words_beyond_ascii

_ROWS_A_READ = 500
_ROWS_A_SCAN = 100_000
_JSON_COLUMNS = (
    "mapped",
    "envelope",
    "origin",
    "attribute_names",
    "metadata",
    "measures",
    "content",
    "events",
)


Rewrite = tuple[int, dict[str, str | list[str]]]  # a row's time of arrival, and its columns that change


@dataclass(slots=True)
class StoredRow:
    JSON_COLUMNS: ClassVar = _JSON_COLUMNS

    received_ns: int
    record: str
    trace_id: str
    span_id: str
    tenant: str
    subject: str
    name: str
    ids: list[str]
    blobs: list[str]
    mapped: str
    envelope: str
    origin: str
    attribute_names: str
    metadata: str
    measures: str
    content: str
    events: str
    extra_words: str

    def rewrite_of(self, stored: "StoredRow") -> Rewrite:
        differing = [name for name in _COLUMNS if getattr(self, name) != getattr(stored, name)]
        if referred_to(stored.blobs):  # these were read with their history, which is not how they lie
            differing += Columns._fields
        return self.received_ns, {name: getattr(self, name) for name in differing}

    def derive_again(self, get_blob: Callable[[str], Blob | None], splitter: Splitter | None = None) -> None:
        """Bring its list of files, and the columns that serve search, in line with the others.

        Without a splitter, a history that it shared becomes its own.
        """
        shared = referred_to(self.blobs)
        naming = (self.name + "".join(getattr(self, column) for column in _JSON_COLUMNS)).encode()
        blobs = {}
        for blob_id in reversed(self.blobs):  # a large value comes after the media that it names
            if blob_id.encode() in naming and (blob := get_blob(blob_id)):
                blobs[blob_id] = blob
                naming += blob.data
        self.blobs = list(reversed(blobs))
        if shared and splitter:
            whole = Columns(self.attribute_names.encode(), self.content.encode(), self.events.encode())
            left, references = splitter.split(
                shared[0][0], self.name if self.record == "log" else None, whole
            )
            self.attribute_names, self.content, self.events = (column.decode() for column in left)
            self.blobs += references
        texts = (self.envelope, self.attribute_names, self.metadata, self.measures, self.content, self.events)
        self.extra_words = words_beyond_ascii(json.encode(self.name) + "".join(texts).encode())
        if self.measures:
            self.extra_words += rows.words_among(json.decode(self.measures))
        for blob in blobs.values():
            if blob.media_type == "application/json" and _is_utf8(blob.data):
                self.extra_words += " " + all_words(blob.data)
        if self.mapped:
            self.ids = rows.ids_of(rows.decode_span(self.mapped))


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data


_COLUMNS = [column.name for column in fields(StoredRow)]
_TEXT = f"concatWithSeparator(' ', tenant, name, {', '.join(_JSON_COLUMNS)})"


class StoredRows:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def at(self, scope: Scope, arrivals: Collection[int]) -> Iterator[StoredRow]:
        for batch in in_batches(sorted(arrivals), _ROWS_A_READ):
            query = Query(self._engine, scope)
            found = query.rows(f"SELECT {', '.join(_COLUMNS)} {query.spans(among(batch))}")
            yield from (StoredRow(*row) for row in with_histories(self._engine, scope, _COLUMNS, found))

    def matching(self, scope: Scope, pattern: str) -> Iterator[dict[int, str]]:
        """Reads the whole project. Each step gives the rows that have the pattern, and their user ids."""
        after_ns = 0
        while True:
            query = Query(self._engine, scope)
            later = f"received_ns > {query.integer(after_ns)}"
            step = f"SELECT received_ns {query.spans(later)} ORDER BY received_ns LIMIT {_ROWS_A_SCAN}"
            ((count, after_ns),) = query.rows(f"SELECT count(), max(received_ns) FROM ({step})")
            source = query.spans(
                later, f"received_ns <= {query.integer(after_ns)}", f"match({_TEXT}, {query.text(pattern)})"
            )
            found = query.rows(f"SELECT received_ns, JSONExtractString(mapped, 'user_id') {source}")
            yield {row[0]: row[1] for row in found}
            if count < _ROWS_A_SCAN:
                return

    def derived_matching(self, scope: Scope, table: str, pattern: str) -> dict[str, str]:
        """By trace, the text of those rows of a derived table that the pattern is in, replaced ones too."""
        found = self._engine.rows(
            f"SELECT trace_id, groupArray(text) "
            f"FROM (SELECT trace_id, toJSONString(tuple(*)) AS text FROM {table} "
            "WHERE project = {project:String}) WHERE match(text, {pattern:String}) GROUP BY trace_id",
            {"project": scope.project, "pattern": pattern},
        )
        return {trace_id: " ".join(texts) for trace_id, texts in found}

    def referring_to(self, scope: Scope, blob_ids: Collection[str]) -> set[int]:
        found: set[int] = set()
        for batch in in_batches(blob_ids, _ROWS_A_READ):
            query = Query(self._engine, scope)
            source = query.spans(query.carries(batch))
            found.update(row[0] for row in query.rows(f"SELECT received_ns {source}"))
        return found

    def blobs_in_use(self, scope: Scope) -> set[str]:
        """Without the groups of passages, of which nearly every model call of a conversation has its own."""
        query = Query(self._engine, scope)
        files = f"arrayFilter(one -> NOT startsWith(one, '{REFERENCE_MARK}'), blobs)"
        return {row[0] for row in query.rows(f"SELECT DISTINCT arrayJoin({files}) {query.spans()}")}
