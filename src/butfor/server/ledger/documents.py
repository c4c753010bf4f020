"""A row of evidence as the three JSON documents that are sealed, and that a bundle shows.

Stored JSON is spliced in as it is, never written anew. For a given row these bytes must never change.
"""

import zlib
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any

from msgspec import Raw, json

from butfor.contract import attributes as names
from butfor.server.store.blobs import Blob
from butfor.server.store.cipher import DamagedValueError

Row = Mapping[str, Any]
GetBlob = Callable[[str], Blob | None]

SEALED_COLUMNS = (
    *("received_ns", "record", "trace_id", "span_id", "digest", "tenant", "subject", "subject_key_id"),
    *("api_key_id", "data_class", "start_ns", "name", "ids", "blobs", "mapping_version", "mapped"),
    *("envelope", "origin", "attribute_names", "metadata", "measures", "content", "events", "extra_words"),
)

_SPAN_ENVELOPE = (
    *("parent_id", "start_ns", "end_ns", "otel_kind", "status_code", "trace_state", "dropped", "links"),
)
# Any other attribute may hold someone's words, and counts as content.
_FACT_ATTRIBUTES = (
    *(names.KIND, names.TASK_ID, names.TENANT, names.PRINCIPAL),
    *(names.ACTION_ID, names.ACTION_NAME, names.ACTION_EFFECT, names.ACTION_STAGE, names.CLAIM),
    *(names.DECISION_ID, names.DECISION_OUTCOME, names.DECISION_APPROVER),
    *(names.EXECUTION_IDEMPOTENCY_KEY, names.EXECUTION_CORRELATION_ID, names.EXECUTION_TRANSPORT),
    *(names.EXECUTION_OUTCOME, names.EXECUTION_RECEIPT),
    *(names.MEMORY_OPERATION, names.MEMORY_KEY, names.MEMORY_REVISION),
)
_OBSERVATION_FACTS = ("action_id", "source", "observed_ns", "tenant", "truncated", "calls")
_STAGES = ("propose", "normalize", "authorize", "execute", "reconcile")
_KINDS = ("action", "memory", "guardrail", "evaluation")
_MAX_NAME_CHARACTERS = 200
_NULL = Raw(b"null")

_encode = json.Encoder().encode
_value = json.Decoder(Raw).decode
_items = json.Decoder(list[Raw]).decode
_members = json.Decoder(dict[str, Raw]).decode
_name_lists = json.Decoder(tuple[list[str], list[str], list[str]]).decode

_Part = dict[str, Any]


def _spliced(column: str) -> Raw:
    return _value(column) if column else _NULL


def _attributes(keys: list[str], values: str) -> _Part:
    return dict(zip(keys, _items(values or "[]"), strict=True))


def _add_span(row: Row, facts: _Part, content: _Part, reading: _Part) -> None:
    metadata, measures, contents = _name_lists(row["attribute_names"])
    others = _attributes(metadata, row["metadata"])
    facts["span"] = place = dict(zip(_SPAN_ENVELOPE, _items(row["envelope"]), strict=True))
    facts["attributes"] = {name: others.pop(name) for name in _FACT_ATTRIBUTES if name in others}
    content["attributes"] = _attributes(contents, row["content"])
    content["other_attributes"] = others
    content["measures"] = _attributes(measures, row["measures"])
    content["status_and_events"] = _spliced(row["events"])
    content["links"], content["trace_state"] = place.pop("links"), place.pop("trace_state")
    content["origin"] = _spliced(row["origin"])
    mapped: _Part = _members(row["mapped"])
    mapped["details"] = details = _members(mapped.get("details", b"{}"))
    reading["span"] = mapped
    # Arguments can be guessed from their digest.
    content["reading"] = {
        "error": mapped.pop("error", None),
        "digest": details.pop(names.ACTION_DIGEST, None),
    }
    if names.GUARDRAIL_DIGEST in details:
        content["reading"]["guardrail_digest"] = details.pop(names.GUARDRAIL_DIGEST)


def _add_observation(row: Row, facts: _Part, content: _Part) -> None:
    envelope = _members(row["envelope"])
    facts["observation"] = {name: envelope.pop(name) for name in _OBSERVATION_FACTS if name in envelope}
    envelope.pop("records", None)
    content["records"] = _spliced(row["content"])
    content["observation"] = envelope
    unused = ("mapped", "origin", "attribute_names", "metadata", "measures", "events")
    content |= {name: row[name] for name in unused if row[name]}


def _file(blob_id: str, get_blob: GetBlob) -> _Part | None:
    try:
        blob = get_blob(blob_id) if len(blob_id) == 64 and blob_id.isalnum() else None
    except (DamagedValueError, zlib.error, UnicodeDecodeError):
        return None
    return {"media_type": blob.media_type, "sha256": sha256(blob.data).hexdigest()} if blob else None


def documents(row: Row, get_blob: GetBlob) -> tuple[bytes, ...]:
    """Facts, content and reading. Only the second takes the right to content."""
    facts = {name: row[name] for name in ("record", "trace_id", "span_id", "name", "start_ns", "tenant")}
    facts["api_key_id"] = row["api_key_id"]
    content: _Part = {}
    reading = {name: row[name] for name in ("data_class", "subject", "subject_key_id", "mapping_version")}
    reading["ids"] = row["ids"]
    try:
        if row["record"] == "observation":
            _add_observation(row, facts, content)
        else:
            _add_span(row, facts, content, reading)
    except (ValueError, RecursionError):  # no row that the server wrote, but sealing must get past it
        content = {"unreadable": {name: row[name] for name in SEALED_COLUMNS}}
    content["files"] = {blob_id: _file(blob_id, get_blob) for blob_id in row["blobs"]}
    content["checksums"] = [row["digest"], sha256(row["extra_words"].encode()).hexdigest()]
    return tuple(json.format(_encode(part), indent=-1) for part in (facts, content, reading))


def describe(row: Row) -> list[str]:
    """What the row is, its trace id, its span id and its action id."""
    what, action_id = "observation" if row["record"] == "observation" else "span", ""
    try:
        if what == "observation":
            action_id = json.decode(row["envelope"])["action_id"]
        else:
            span = json.decode(row["mapped"])
            action_id, stage = map(span["details"].get, (names.ACTION_ID, names.ACTION_STAGE))
            if stage in _STAGES:
                what = f"{stage} stage"
            elif span["kind"] in _KINDS:
                what = f"{span['kind']} span"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return [
        what,
        *(str(text or "")[:_MAX_NAME_CHARACTERS] for text in (row["trace_id"], row["span_id"], action_id)),
    ]
