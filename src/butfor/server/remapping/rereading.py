"""What today's dialects make of one stored row. What was sent never changes, only what was read from it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import orjson
from msgspec import Raw, json

from butfor.contract import attributes as names
from butfor.server import dialects
from butfor.server.dialects import contract
from butfor.server.ledger.documents import GetBlob, Row, documents
from butfor.server.model.capture import POLICY_VERSION
from butfor.server.model.raw import Attributes, RawLog, RawSpan
from butfor.server.model.removal import ERASED, EXPIRED
from butfor.server.model.span import Span
from butfor.server.store import rows
from butfor.server.store.histories import Columns, referred_to
from butfor.server.store.sent_rows import RECORD_COLUMNS, record_of
from butfor.server.store.stored_rows import StoredRow
from butfor.server.store.subjects import folded

Left = Literal["policy", "erased", "expired", "suspect"]

_OWN_WORDS = ("kind", "status", "dialect", "effect")  # whose values may be named in a tally
_DECIDED = (names.DECISION_ID, names.DECISION_OUTCOME, names.DECISION_APPROVER)
_LAYOUT = ("attribute_names", "metadata", "measures", "content")


@dataclass(slots=True)
class Rereading:
    columns: dict[str, Any] = field(default_factory=dict)  # those that change
    differences: list[str] = field(default_factory=list)  # "tokens", "kind:other:guardrail"
    left: Left | None = None


def _keep_what_was_vouched_for(old: Span, new: Span) -> None:
    """The tenant stays in any case, since it decides who may read the span."""
    new.trust, new.tenant = old.trust, old.tenant
    if old.vouched.principal:
        new.principal = old.principal
    if old.vouched.decision:
        new.details = {name: value for name, value in new.details.items() if name not in _DECIDED}
        new.details |= {name: old.details[name] for name in _DECIDED if name in old.details}


def _differences(old: Span, new: Span) -> list[str]:
    changed = (one.name for one in fields(Span) if getattr(old, one.name) != getattr(new, one.name))
    return [
        f"{name}:{getattr(old, name) or ''}:{getattr(new, name) or ''}" if name in _OWN_WORDS else name
        for name in changed
    ]


def _is_disguised(raw: RawSpan, old: Span) -> bool:
    """Under any mapping it would have been sealed on arrival. To seal it now would vouch for a forgery."""
    stated = Span(raw.trace_id, raw.span_id, raw.parent_id, raw.name, raw.start_ns, raw.end_ns)
    contract.describe(raw, stated)
    return rows.is_evidence(old) or rows.is_evidence(stated)


class Rereader:
    def __init__(self, get_blob: GetBlob, subject_of: Callable[[str], str]) -> None:
        self._get_blob, self._subject_of = get_blob, subject_of
        self._encoder = rows.RowEncoder(dialects.MAPPING_VERSION, dialects.is_content, "")

    def reread(self, row: Row) -> Rereading:
        """The dialects read the whole span on arrival, so one that has lost something stays as it is."""
        if row["expired"] or (row["mapped"] and EXPIRED in rows.decode_span(row["mapped"]).details):
            return Rereading(left="expired")
        record = record_of([row[name] for name in RECORD_COLUMNS.split(", ")], self._get_blob)
        if POLICY_VERSION in (record.attributes if isinstance(record, RawSpan) else record.event.attributes):
            return Rereading(left="policy")
        if ERASED in row["mapped"] or ERASED.encode() in orjson.dumps(record):
            return Rereading(left="erased")
        found = self._span(row, record) if isinstance(record, RawSpan) else self._log(row, record)
        if found.left:
            return found
        self._sort_attributes(row, found)
        if referred_to(row["blobs"]) and not found.columns.keys().isdisjoint(("data_class", "content")):
            self._take_history_in(row, found)
        if found.columns:
            found.columns["mapping_version"] = dialects.MAPPING_VERSION
        is_sealed = found.columns and row["data_class"] == "evidence"
        if is_sealed and documents(row, _no_blob)[0] != documents({**row, **found.columns}, _no_blob)[0]:
            return Rereading(left="suspect")
        return found

    def _span(self, row: Row, raw: RawSpan) -> Rereading:
        old, new = rows.decode_span(row["mapped"]), dialects.map_span(raw)
        if row["data_class"] != "evidence" and _is_disguised(raw, old):
            return Rereading(left="suspect")
        _keep_what_was_vouched_for(old, new)
        found = Rereading(differences=_differences(old, new))
        if found.differences:
            found.columns["mapped"] = json.encode(new).decode()
        if sorted(ids := rows.ids_of(new)) != sorted(row["ids"]):
            found.columns["ids"] = ids
            found.differences.append("ids")
        if rows.is_evidence(new) and row["data_class"] != "evidence":  # and what is sealed stays so
            found.columns["data_class"] = "evidence"
            found.differences.append("evidence")
        self._note_user(row, new.user_id, found)
        return found

    def _log(self, row: Row, log: RawLog) -> Rereading:
        self._note_user(row, folded(dialects.user_of_log(log)), found := Rereading())
        return found

    def _note_user(self, row: Row, user_id: str, found: Rereading) -> None:
        """A row whose user is no longer recognised must still be found by an erasure."""
        if user_id and (subject := self._subject_of(user_id)) != row["subject"]:
            found.columns["subject"] = subject
            found.differences.append("subject")

    def _take_history_in(self, row: Row, found: Rereading) -> None:
        """Evidence is sealed as it lies in its row, and a history is part of the sorting of attributes."""
        changed = {**row, **found.columns}
        stored = StoredRow(**{one.name: changed[one.name] for one in fields(StoredRow)})
        stored.derive_again(self._get_blob)
        found.columns |= {name: getattr(stored, name) for name in (*Columns._fields, "blobs", "extra_words")}

    def _sort_attributes(self, row: Row, found: Rereading) -> None:
        """Each value keeps its bytes, and a large one stays in its file."""
        groups = json.decode(row["attribute_names"])
        values = (json.decode(row[column], type=list[Raw]) for column in _LAYOUT[1:])
        attributes: Attributes = rows.attributes_of(groups, *values)
        columns = [json.encode(one).decode() for one in self._encoder.attribute_columns(attributes)]
        if json.decode(columns[0]) != groups:
            stored = StoredRow(**{one.name: row[one.name] for one in fields(StoredRow)})
            for name, column in zip(_LAYOUT, columns, strict=True):
                setattr(stored, name, found.columns.setdefault(name, column))
            stored.derive_again(self._get_blob)
            found.columns["extra_words"] = stored.extra_words
            found.differences.append("content")


def _no_blob(_: str) -> None:
    return None
