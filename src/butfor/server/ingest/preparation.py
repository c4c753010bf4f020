"""Turns decoded records into rows. Nothing reaches a store before it has passed redaction and the
project's capture policy here."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import orjson
from msgspec import Raw

from butfor.redaction import might_hold_secret, redact_value
from butfor.server import dialects, otlp
from butfor.server.attestation.binding import Binding
from butfor.server.attestation.service import Attestations
from butfor.server.capture.arrivals import Arrivals
from butfor.server.capture.intake import Intake
from butfor.server.capture.service import Capture
from butfor.server.ingest.conversations import Conversations, owner_of_files
from butfor.server.ingest.erased import Erased
from butfor.server.ingest.held_files import HeldFiles
from butfor.server.ingest.media import Keep, detach_media, might_hold_media
from butfor.server.model.raw import Event, RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.store.blobs import Blob
from butfor.server.store.histories import MIN_BYTES, min_bytes_of
from butfor.server.store.rows import Outside, RowEncoder
from butfor.server.store.stores import Stores
from butfor.server.store.subjects import folded

MAX_REPEATED_ORIGIN_BYTES = 256 * 2**20
_SPANS_IN_A_SCAN = 32
_MOST_BYTES_IN_A_SCAN = 256 * 1024

Change = Callable[[Any], Any]


def _serialise_span(raw: RawSpan) -> bytes:
    texts = (raw.name, raw.attributes, raw.events, raw.links, raw.status_message, raw.trace_state)
    return orjson.dumps(texts, option=orjson.OPT_SORT_KEYS)


def _need_a_closer_look(texts: list[bytes]) -> bool:
    """A scan lets go of the interpreter's lock, which is dear to get back, so short texts share one."""
    if sum(map(len, texts)) > _MOST_BYTES_IN_A_SCAN:
        return True
    return might_hold_media(joined := b"".join(texts)) or might_hold_secret(joined)


def _change_event(event: Event, change: Change) -> None:
    event.name, event.attributes, event.body = map(change, (event.name, event.attributes, event.body))


def _change_span(raw: RawSpan, change: Change) -> None:
    raw.name, raw.attributes = change(raw.name), change(raw.attributes)
    raw.status_message, raw.trace_state = change(raw.status_message), change(raw.trace_state)
    for event in raw.events:
        _change_event(event, change)
    for link in raw.links:
        link.attributes = change(link.attributes)


class _Origins(dict[int, Raw]):
    """Redacts and serialises each origin of a request once, however many records share it."""

    def __init__(
        self, records: Sequence[RawSpan] | Sequence[RawLog], intake: Intake | None, arrivals: Arrivals
    ) -> None:
        """Each row holds a copy, so a small request could otherwise fill the memory."""
        self._intake, self._arrivals = intake, arrivals
        if sum(len(self._clean(record)) for record in records) > MAX_REPEATED_ORIGIN_BYTES:
            raise otlp.TooLarge(
                "The attributes of the resource and scope, counted once for each record, come to more than "
                f"{MAX_REPEATED_ORIGIN_BYTES >> 20} MiB. Send smaller batches, or a smaller resource."
            )

    def _clean(self, record: RawSpan | RawLog) -> Raw:
        if (known := self.get(id(origin := record.origin))) is None:
            if might_hold_secret(sent := orjson.dumps(origin)):
                origin.resource = redact_value(origin.resource)
                origin.scope_name = redact_value(origin.scope_name)
                origin.scope_version = redact_value(origin.scope_version)
                origin.scope_attributes = redact_value(origin.scope_attributes)
            self._arrivals.offer("resource", origin, record.trace_id, "", len(origin.resource), sent)
            known = self[id(origin)] = Raw(
                orjson.dumps(self._intake.origin(origin) if self._intake else origin)
            )
        return known


class Preparer:
    def __init__(self, stores: Stores, capture: Capture, attestations: Attestations, erased: Erased) -> None:
        self._stores, self._blobs = stores, stores.blobs
        self._subjects = stores.subjects
        self.capture = capture
        self._attestations = attestations
        self.erased = erased
        self._encoder = RowEncoder(dialects.MAPPING_VERSION, dialects.is_content, stores.subjects.key_id)

    def _keeping(self, scope: Scope, owner: str, outside: Outside) -> Keep:
        def keep(data: bytes, media_type: str) -> str:
            blob_id = self._blobs.put(scope, owner, Blob(media_type, data))
            if blob_id not in outside.blobs:
                outside.blobs.append(blob_id)
            return blob_id

        return keep

    def _screened(
        self, scope: Scope, spans: Sequence[RawSpan]
    ) -> Iterator[tuple[RawSpan, Binding | None, bytes, bool]]:
        """Each span, its tokens, its text, and whether that might hold media or a secret."""
        for at in range(0, len(spans), _SPANS_IN_A_SCAN):
            some = spans[at : at + _SPANS_IN_A_SCAN]
            tokens = [self._attestations.take_tokens(scope, raw) for raw in some]
            # orjson's results take several times their length, so those that are kept are copied.
            texts = [bytes(memoryview(_serialise_span(raw))) for raw in some]
            yield from zip(some, tokens, texts, repeat(_need_a_closer_look(texts)))

    def span_rows(self, scope: Scope, spans: Sequence[RawSpan]) -> list[bytes]:
        spans = self.erased.sift_spans(scope, spans)
        intake, arrivals, held = self.capture.intake(scope), self.capture.arrivals(scope), HeldFiles()
        origins = _Origins(spans, intake, arrivals)
        subject_of = lru_cache(None)(partial(self._subjects.mark, scope))
        conversations, rows = Conversations(self._stores, scope, spans), []
        for raw, tokens, serialised, is_suspect in self._screened(scope, spans):
            outside = Outside()
            if intake:
                intake.begin()
            if is_suspect and might_hold_media(serialised):
                if intake:
                    _change_span(raw, held.detacher(intake))
                else:
                    span = dialects.map_span(raw)
                    owner = owner_of_files(scope, span, subject_of(span.user_id))
                    _change_span(raw, partial(detach_media, keep=self._keeping(scope, owner, outside)))
                serialised = _serialise_span(raw)
            sent = serialised
            if is_suspect and might_hold_secret(serialised):
                _change_span(raw, redact_value)
                serialised = _serialise_span(raw)
            span = dialects.map_span(raw)
            arrivals.offer("span", raw.origin, raw.trace_id, span.kind, len(raw.attributes), sent)
            if tokens or scope.tenant:
                self._attestations.apply(scope, tokens, span)
            if intake:
                intake.span(raw, span, serialised)
                serialised = _serialise_span(raw)
            subject = subject_of(span.user_id)
            if held:
                keep = self._keeping(scope, owner_of_files(scope, span, subject), outside)
                _change_span(raw, held.keeper(serialised, keep))
                serialised = _serialise_span(raw)
            if len(serialised) > MIN_BYTES and conversations.span(
                raw, span, serialised, outside, bool(intake)
            ):
                serialised = _serialise_span(raw)
            rows.append(
                self._encoder.span(scope, raw, span, serialised, origins[id(raw.origin)], subject, outside)
            )
        conversations.store()
        if intake:
            intake.finish()
        return rows

    def log_rows(self, scope: Scope, logs: Sequence[RawLog]) -> list[bytes]:
        logs = self.erased.sift_logs(scope, logs)
        intake, arrivals, held = self.capture.intake(scope), self.capture.arrivals(scope), HeldFiles()
        origins = _Origins(logs, intake, arrivals)
        subject_of = lru_cache(None)(partial(self._subjects.mark, scope))
        conversations, rows = Conversations(self._stores, scope, logs), []
        for log in logs:
            outside, subject = Outside(), subject_of(folded(dialects.user_of_log(log)))
            keep = self._keeping(scope, log.trace_id, outside)
            serialise = partial(orjson.dumps, log.event, option=orjson.OPT_SORT_KEYS)
            if intake:
                intake.begin()
            if might_hold_media(serialise()):
                _change_event(
                    log.event, held.detacher(intake) if intake else partial(detach_media, keep=keep)
                )
            arrivals.offer(
                "log", log.origin, log.trace_id, "llm", len(log.event.attributes), sent := serialise()
            )
            if might_hold_secret(sent):
                _change_event(log.event, redact_value)
            if intake:
                intake.log(log, serialise())
            if held:
                _change_event(log.event, held.keeper(serialise(), keep))
            if len(serialised := serialise()) > min_bytes_of(log.event.name):
                conversations.log(log, subject, serialised, outside)
            rows.append(self._encoder.log(scope, log, serialise(), origins[id(log.origin)], subject, outside))
        conversations.store()
        if intake:
            intake.finish()
        return rows
