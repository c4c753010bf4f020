"""Stored spans and log records in the form in which they were sent, for passing them on."""

import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import json

from butfor.contract import attributes as names
from butfor.contract.attestations import claimed_name
from butfor.contract.shapes.values import text
from butfor.server.model.content import MEDIA_PREFIX
from butfor.server.model.raw import Origin, RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store import bodies, rows
from butfor.server.store.blobs import Blob, BlobStore
from butfor.server.store.engine import Engine
from butfor.server.store.outlines import among
from butfor.server.store.passages import with_histories
from butfor.server.store.query import Query

Record = RawSpan | RawLog

RECORD_COLUMNS = f"record, trace_id, span_id, name, start_ns, blobs, {rows.RAW_COLUMNS}"

# Under these names providers and the GenAI conventions hold bare base64. Elsewhere a file is a data URI.
_BARE_NAMES = ("data", "content", "blob", "bytes", "base64", "b64_json")
_REFERENCE = re.compile(
    rf"""(["'](?:{"|".join(_BARE_NAMES)})\\{{0,15}}["']: ?\\{{0,15}}["'])?{MEDIA_PREFIX}([0-9a-f]{{64}})"""
)


@dataclass(slots=True)
class SentRow:
    received_ns: int
    record: Record
    mapped: Span | None  # of a span
    blobs: list[str]


def record_of(columns: Sequence[Any], get_blob: Callable[[str], Blob | None]) -> Record:
    """From `RECORD_COLUMNS`. Large values are back in their places, and media are still references."""
    record, trace_id, span_id, name, start_ns, blobs, *raw_columns = columns
    if record == "span":
        raw = rows.decode_raw_span(trace_id, span_id, name, raw_columns)
        if blobs:
            bodies.bring_back(raw.attributes, raw.events, blobs, get_blob)
        return raw
    event = rows.decode_log(name, start_ns, raw_columns)
    if blobs:
        bodies.bring_back({}, [event], blobs, get_blob)
    (severity,), origin = json.decode(raw_columns[0]), Origin(**json.decode(raw_columns[1]))
    return RawLog(trace_id, span_id, event, origin, severity)


def change_values(record: Record, change: Callable[[Any], Any]) -> None:
    """Wherever a file may stand."""
    for event in record.events if isinstance(record, RawSpan) else [record.event]:
        event.attributes, event.body = change(event.attributes), change(event.body)
    if isinstance(record, RawSpan):
        record.attributes, record.status_message = change(record.attributes), change(record.status_message)
        for link in record.links:
            link.attributes = change(link.attributes)


def replace_media(value: Any, replacement: Callable[[str, bool], str | None], name: str = "") -> Any:
    """`replacement` takes a blob's id and whether bare base64 stood there. With None the reference stays."""
    if isinstance(value, dict):
        return {key: replace_media(item, replacement, key) for key, item in value.items()}
    if isinstance(value, list):
        return [replace_media(item, replacement) for item in value]
    if not isinstance(value, str) or MEDIA_PREFIX not in value:
        return value

    def replaced(found: re.Match[str]) -> str:
        is_bare = bool(found[1]) or (found[0] == value and name.rpartition(".")[2] in _BARE_NAMES)
        new = replacement(found[2], is_bare)
        return found[0] if new is None else (found[1] or "") + new

    return _REFERENCE.sub(replaced, value)


def _state_tenant(record: Record, tenant: str) -> None:
    """The tenant of a key or a token is on no attribute, and whoever gets the record has neither."""
    attributes = record.attributes if isinstance(record, RawSpan) else record.event.attributes
    said = text(attributes.get(names.TENANT)) or text(record.origin.resource.get(names.TENANT))
    if tenant and said != tenant:
        attributes |= {names.TENANT: tenant} | ({claimed_name(names.TENANT): said} if said else {})


class SentRows:
    """Nothing is withheld here, so a scope must have the rights to content and evidence."""

    def __init__(self, engine: Engine, blobs: BlobStore) -> None:
        self._engine = engine
        self._blobs = blobs

    def at(self, scope: Scope, arrivals: Collection[int]) -> Iterator[SentRow]:
        """In order of arrival. A row's large values are read when its turn comes."""
        query = Query(self._engine, scope)
        return self._rows(scope, query, among(arrivals)) if arrivals else iter(())

    def of_traces(self, scope: Scope, trace_ids: Collection[str]) -> Iterator[SentRow]:
        """The first copy of each span and log record, with its media."""
        query = Query(self._engine, scope)
        first = "LIMIT 1 BY trace_id, span_id, if(record = 'log', (start_ns, digest), (-1, 0))"
        for row in self._rows(scope, query, f"trace_id IN {query.texts(trace_ids)}", first):
            self.bring_back_media(scope, row)
            yield row

    def _rows(self, scope: Scope, query: Query, condition: str, limit: str = "") -> Iterator[SentRow]:
        if not (scope.may("content") and scope.may("evidence")):
            raise PermissionError("Whole records take the rights to content and evidence")
        source = query.spans(condition, f"NOT {rows.IS_OBSERVATION}")
        columns = f"received_ns, tenant, mapped, blobs, {RECORD_COLUMNS}"
        get_blob = partial(self._blobs.get, scope)
        found = query.rows(f"SELECT {columns} {source} ORDER BY received_ns {limit}")
        for row in with_histories(self._engine, scope, columns.split(", "), found):
            received_ns, tenant, mapped, blobs, *rest = row
            _state_tenant(record := record_of(rest, get_blob), tenant)
            yield SentRow(received_ns, record, rows.decode_span(mapped) if mapped else None, blobs)

    def bring_back_media(self, scope: Scope, row: SentRow) -> None:
        """Only the row's own blobs are read, so a sender gains nothing by writing a reference."""

        def written_out(blob_id: str, is_bare: bool) -> str | None:
            if blob_id not in row.blobs or not (blob := self._blobs.get(scope, blob_id)):
                return None
            return ("" if is_bare else f"data:{blob.media_type};base64,") + b64encode(blob.data).decode()

        if row.blobs:
            change_values(row.record, partial(replace_media, replacement=written_out))
