"""How a span or a log record becomes a row of the table `spans`, and comes back."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any

import re2
from msgspec import Raw, json

from butfor.contract import attributes as names
from butfor.server.model.raw import Attributes, Event, Link, Origin, RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store.histories import Columns
from butfor.server.store.words import all_words, words_beyond_ascii

COLUMNS = (
    *("received_ns", "project", "subject_key_id", "api_key_id", "mapping_version"),
    *("record", "trace_id", "span_id", "digest", "tenant", "subject", "data_class", "start_ns", "name"),
    *("ids", "blobs", "mapped", "envelope", "origin"),
    *("attribute_names", "metadata", "measures", "content", "events", "extra_words"),
)
RAW_COLUMNS = "envelope, origin, attribute_names, metadata, measures, content, events"

MAX_ID_LENGTH = 512
LINK_TAG, RESPONSE_TAG = "\x01link:", "\x01response:"  # no search text holds a control character
IS_SPAN, IS_OBSERVATION = "record = 'span'", "record = 'observation'"

_EVIDENCE_KINDS = frozenset({"action", "memory", "guardrail", "evaluation"})
_ID_DETAILS = (
    names.ACTION_ID,
    names.DECISION_ID,
    names.EXECUTION_CORRELATION_ID,
    names.EXECUTION_IDEMPOTENCY_KEY,
    names.EXECUTION_RECEIPT,
    names.MEMORY_KEY,
)
# These stay out of the word index, or order 1042 would find every call that used 1042 tokens.
_MEASURE_WORD = re2.compile(
    r"(?:token|usage|[_.]count|cost|duration|latency|\.port|time|timeout|timestamp)s?(?:$|[^a-z])"
)
_LONGEST_MEASURE_NAME = 200

_Pick = Callable[[Attributes], tuple[Any, ...]]

_encode = json.Encoder().encode
decode_span = json.Decoder(Span).decode


def id_token(value: str) -> str:
    return value[:MAX_ID_LENGTH].lower()


def memory_tag(operation: str, key: str, revision: str = "") -> str:
    return f"\x01memory:{operation}:{revision}\x01{key}"


@lru_cache(8192)
def _names_a_measure(key: str) -> bool:
    return not key.endswith(("_id", ".id")) and _MEASURE_WORD.search(key) is not None


def _picker(keys: list[str]) -> _Pick:
    """`itemgetter` is the quickest, but gives a tuple only for two keys or more."""
    if len(keys) > 1:
        return itemgetter(*keys)
    return (lambda attributes: (attributes[keys[0]],)) if keys else (lambda _: ())


def words_among(measures: Sequence[Any]) -> str:
    """A cost centre is text, whatever its name suggests. Counts in JSON or in a repr are not."""
    texts = [value for value in measures if type(value) is str and value[:1].isalpha() and "=" not in value]
    return " " + all_words(_encode(texts)) if texts else ""


@dataclass(slots=True)
class Outside:
    """What one row keeps in the blob store, and how it gives up its history."""

    blobs: list[str] = field(default_factory=list)
    words: str = ""
    split: Callable[[Columns], tuple[Columns, list[str]]] | None = None

    def without_history(self, *columns: Any) -> list[Raw]:
        assert self.split
        left, references = self.split(Columns(*map(_encode, columns)))
        self.blobs += references
        return list(map(Raw, left))


class RowEncoder:
    """Rows lack their opening bracket and time of arrival, which the writer puts in front."""

    def __init__(
        self, mapping_version: int, is_content: Callable[[str, frozenset[str]], bool], subject_key_id: str
    ) -> None:
        self._mapping_version = mapping_version
        self._is_content = is_content
        self._subject_key_id = subject_key_id
        self._cached_layout = lru_cache(4096)(self._layout)

    def _layout(self, keys: tuple[str, ...]) -> tuple[Raw, _Pick, _Pick, _Pick]:
        metadata: list[str] = []
        measures: list[str] = []
        content: list[str] = []
        among = frozenset(keys)
        for key in keys:
            is_measure = _names_a_measure(key[-_LONGEST_MEASURE_NAME:])
            (content if self._is_content(key, among) else measures if is_measure else metadata).append(key)
        all_names = Raw(_encode([metadata, measures, content]))
        return all_names, _picker(metadata), _picker(measures), _picker(content)

    def attribute_columns(self, attributes: Attributes) -> tuple[Any, ...]:
        layout = self._cached_layout if len(attributes) <= 128 else self._layout
        all_names, metadata, measures, content = layout(tuple(attributes))
        return all_names, metadata(attributes), measures(attributes), content(attributes)

    def span(
        self,
        scope: Scope,
        raw: RawSpan,
        span: Span,
        serialised: bytes,
        origin: Raw,
        subject: str,
        outside: Outside,
    ) -> bytes:
        """`serialised` is all of the span's text as JSON, with sorted keys."""
        place = (raw.parent_id, raw.start_ns, raw.end_ns, raw.otel_kind, raw.status_code)
        envelope = _encode((*place, raw.trace_state, raw.dropped, raw.links))
        digest = zlib.crc32(envelope, zlib.crc32(serialised))
        events: Any = [raw.status_message]
        for event in raw.events:
            events.append((event.name, event.time_ns, event.attributes))
        all_names, metadata, measures, content = self.attribute_columns(raw.attributes)
        if outside.split:
            all_names, content, events = outside.without_history(all_names, content, events)
            serialised = _encode((raw.name, Raw(envelope), all_names, metadata, measures, content, events))
        row = (
            *(scope.project, self._subject_key_id, scope.key_id, self._mapping_version),
            *("span", raw.trace_id, raw.span_id, digest, span.tenant, subject),
            *("evidence" if is_evidence(span) else "trace", raw.start_ns, raw.name),
            *(ids_of(span), outside.blobs, span, Raw(envelope), origin),
            *(all_names, metadata, measures, content),
            *(events, words_beyond_ascii(serialised) + words_among(measures) + outside.words),
        )
        return _encode(row)[1:]

    def log(
        self, scope: Scope, log: RawLog, serialised: bytes, origin: Raw, subject: str, outside: Outside
    ) -> bytes:
        event = log.event
        all_names, metadata, measures, content = self.attribute_columns(event.attributes)
        body: Any = [event.body]
        digest = zlib.crc32(serialised)
        if outside.split:
            all_names, content, body = outside.without_history(all_names, content, body)
            serialised = _encode((event.name, all_names, metadata, measures, content, body))
        row: tuple[Any, ...] = (
            *(scope.project, self._subject_key_id, scope.key_id, self._mapping_version),
            *("log", log.trace_id, log.span_id, digest, scope.tenant, subject),
            *("trace", event.time_ns, event.name),
            *([], outside.blobs, "", [log.severity], origin),
            *(all_names, metadata, measures, content),
            *(body, words_beyond_ascii(serialised) + words_among(measures) + outside.words),
        )
        return _encode(row)[1:]


def is_evidence(span: Span) -> bool:
    return span.kind in _EVIDENCE_KINDS or names.ACTION_ID in span.details


def ids_of(span: Span) -> list[str]:
    ids = [span.task_id, span.session_id, span.user_id, span.tenant, span.principal, span.tool_call_id]
    if span.keys:
        ids += span.keys.values()
    if span.details:
        ids += [span.details.get(name, "") for name in _ID_DETAILS]
        if key := span.details.get(names.MEMORY_KEY):
            operation = span.details.get(names.MEMORY_OPERATION, "")
            revision = span.details.get(names.MEMORY_REVISION, "")
            ids += memory_tag(operation, key), memory_tag(operation, key, revision)
    if span.trust:
        ids += span.trust.issuer_key_ids
    if span.response_id:
        ids.append(RESPONSE_TAG + span.response_id)
    if span.links:
        ids += {LINK_TAG + link.trace_id for link in span.links}
    return [value[:MAX_ID_LENGTH].lower() for value in ids if value]


def attributes_of(all_names: list[list[str]], *groups: list[Any]) -> Attributes:
    attributes: Attributes = {}
    for group_names, values in zip(all_names, groups, strict=True):
        attributes.update(zip(group_names, values, strict=True))
    return attributes


def decode_raw_span(trace_id: str, span_id: str, name: str, raw_columns: Sequence[str]) -> RawSpan:
    envelope, origin, all_names, metadata, measures, content, events = map(json.decode, raw_columns)
    parent_id, start_ns, end_ns, otel_kind, status_code, trace_state, dropped, links = envelope
    return RawSpan(
        trace_id,
        span_id,
        parent_id,
        name,
        start_ns,
        end_ns,
        attributes=attributes_of(all_names, metadata, measures, content),
        origin=Origin(**origin),
        otel_kind=otel_kind,
        status_code=status_code,
        status_message=events[0],
        events=[Event(*event) for event in events[1:]],
        links=[Link(**link) for link in links],
        trace_state=trace_state,
        dropped=dropped,
    )


def decode_log(name: str, time_ns: int, raw_columns: Sequence[str]) -> Event:
    _, _, all_names, metadata, measures, content, (body,) = map(json.decode, raw_columns)
    return Event(name, time_ns, attributes_of(all_names, metadata, measures, content), body)
