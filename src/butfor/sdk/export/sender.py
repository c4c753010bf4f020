"""Sends spans from a thread of its own. Evidence waits in the spool, and other spans in memory."""

import os
import random
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import ReadableSpan

from butfor.contract.attributes import ACTION_STAGE
from butfor.sdk import settings
from butfor.sdk.content import Aside
from butfor.sdk.export.cleaning import Cleaner
from butfor.sdk.export.outbox import Outbox
from butfor.sdk.export.spool import Entry, Spool
from butfor.sdk.export.transport import Answer, Transport
from butfor.sdk.faults import Contained, warn

MAX_WAITING_SPANS = 20_000
BATCH_SPANS = 256
BATCH_BYTES = 2**20
INTERVAL_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 15.0
EXIT_SECONDS = 3.0

# How much of the spool each may fill, so that the last of the room is kept for intents.
_INTENT_SHARE, _EVIDENCE_SHARE, _ORDINARY_SHARE = 1.0, 0.9, 0.5
_LEFT_BEHIND_NS = 10 * 10**9

# A child forked while the sending thread is inside RE2 would inherit its lock, held for good.
NO_FORK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=NO_FORK.acquire, after_in_parent=NO_FORK.release, after_in_child=NO_FORK.release
    )

_jitter = random.SystemRandom()
_starting = Contained("start its sending thread")
_encoding = Contained("encode a span")
_sending = Contained("send spans")
_saving = Contained("save unsent spans")


def _encoded(spans: Sequence[ReadableSpan]) -> list[bytes]:
    """In pieces small enough for a proxy. A span that cannot be encoded costs no other."""
    try:
        payload = encode_spans(spans).SerializeToString()
        if len(payload) <= BATCH_BYTES or len(spans) == 1:
            return [payload]
    except Exception as error:
        if len(spans) == 1:
            warn("Butfor could not encode a span.", error=error)
            return []
    return _encoded(spans[: len(spans) // 2]) + _encoded(spans[len(spans) // 2 :])


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if batch and size + entry.size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += entry.size
    if batch:
        yield batch


def _is_whole(payload: bytes, entry: Entry) -> bool:
    """A loss of power can leave a file short or full of zeros."""
    try:
        ExportTraceServiceRequest.FromString(payload)
    except Exception:
        return False
    return len(payload) == entry.size


class Sender:
    def __init__(self, url: str, key: str, cleaner: Cleaner, folder: Path, spool_bytes: int) -> None:
        self._url, self.key, self._cleaner = url, key, cleaner
        self._project = settings.project()
        self._folder, self._spool_bytes = folder, spool_bytes
        self.reset()

    def reset(self) -> None:
        """In a forked child, the waiting spans, the locks and the connection are the parent's."""
        self._spool: Spool | None = None
        self._spans: deque[tuple[ReadableSpan, Aside | None]] = deque()
        self._payloads: deque[bytes] = deque()
        self._flushes: deque[tuple[threading.Event, list[bool]]] = deque()
        self.outbox = Outbox(self._folder)
        self._wake = threading.Event()
        self._starting = threading.RLock()
        self._is_started = self._is_stopped = self._is_failing = False

    def start(self) -> None:
        if self._is_started:
            return
        with self._starting, _starting:
            if not self._is_started:
                self._spool = Spool(self._folder, self._spool_bytes)
                self._is_started = True
                threading.Thread(target=self._run, args=(self._spool,), name="butfor", daemon=True).start()
                self._stop_with_a_worker()

    def _stop_with_a_worker(self) -> None:
        """A child of multiprocessing runs no atexit, and forgets the finalizers made before it began."""
        if (util := sys.modules.get("multiprocessing.util")) is not None:

            def finalize(sender: Sender) -> None:
                util.Finalize(None, sender.stop, args=(EXIT_SECONDS,), exitpriority=-100)

            finalize(self)
            util.register_after_fork(self, finalize)

    def add(self, span: ReadableSpan, aside: Aside | None) -> None:
        if not self._is_started:
            self.start()
        waiting = len(self._spans)
        if waiting >= MAX_WAITING_SPANS:
            warn("Butfor is dropping spans, because %d are waiting to be sent.", waiting)
            return
        self._spans.append((span, aside))
        if waiting == 4 * BATCH_SPANS and not self._is_failing:
            self._wake.set()

    def add_evidence(self, span: ReadableSpan, aside: Aside | None) -> None:
        """When this returns, the span outlives the process."""
        self.start()
        cleaned = self._cleaner.clean(span, aside)
        share = _INTENT_SHARE if (span.attributes or {}).get(ACTION_STAGE) == "intent" else _EVIDENCE_SHARE
        for payload in _encoded([cleaned]):
            if not self._keep(payload, share) and len(self._payloads) < MAX_WAITING_SPANS:
                self._payloads.append(payload)

    def _keep(self, payload: bytes, share: float) -> bool:
        try:
            if self._spool is not None and self._spool.put(payload, share):
                return True
            warn("Butfor's spool in %s is full. Spans wait in memory, and may be lost.", self._folder)
        except OSError as error:
            warn("Butfor cannot write to its spool (%s). Spans wait in memory, and may be lost.", error)
        return False

    def flush(self, timeout: float) -> bool:
        if self._is_stopped:
            return False
        self.start()
        done, result = threading.Event(), list[bool]()
        self._flushes.append((done, result))
        self._wake.set()
        return done.wait(timeout) and result[0]

    def stop(self, timeout: float) -> bool:
        if self._is_stopped or not self._is_started:
            return True
        is_sent = self.flush(timeout)
        self._is_stopped = True
        self._wake.set()
        with _saving:
            has_room = all(self._keep(payload, _ORDINARY_SHARE) for payload in list(self._payloads))
            while has_room and self._spans:
                has_room = all(self._keep(payload, _ORDINARY_SHARE) for payload in self._next_payloads())
        with _saving:
            self.outbox.save()
        return is_sent

    def _run(self, spool: Spool) -> None:
        transport, pause, is_first = Transport(self._url, self.key, self._project), 0.0, True
        while True:
            self._wake.wait(pause)
            self._wake.clear()
            if self._is_stopped:
                return transport.close()
            flushes = [self._flushes.popleft() for _ in range(len(self._flushes))]
            is_sent = has_sent_feedback = False
            with _sending:
                is_sent = self._send_all(spool, transport, is_first or bool(flushes))
                has_sent_feedback = is_sent and self.outbox.send(transport)
            if not has_sent_feedback:
                with _saving:
                    self.outbox.save()
            for done, result in flushes:
                result.append(has_sent_feedback)
                done.set()
            is_first, self._is_failing = is_first and not is_sent, not is_sent
            longer = min(max(pause, INTERVAL_SECONDS) * _jitter.uniform(1.2, 2), LONGEST_PAUSE_SECONDS)
            pause = INTERVAL_SECONDS if is_sent else longer

    def _send_all(self, spool: Spool, transport: Transport, of_every_writer: bool) -> bool:
        of_the_spool = Answer.STORED
        try:
            if (of_the_spool := self._send_spool(spool, transport, of_every_writer)) is Answer.LATER:
                return False
        except OSError as error:
            warn("Butfor cannot read its spool (%s).", error)
        for _ in range(len(self._spans) // BATCH_SPANS + 1):
            if not self._send_payloads(transport):
                return False
            self._payloads.extend(self._next_payloads())
        return self._send_payloads(transport) and of_the_spool is Answer.STORED

    def _send_spool(self, spool: Spool, transport: Transport, of_every_writer: bool) -> Answer:
        """What waits for an upgrade of the server stays, and holds up nothing else."""
        left_before, of_all = time.time_ns() - _LEFT_BEHIND_NS, Answer.STORED
        due = [
            entry
            for entry in spool.entries()
            if of_every_writer or entry.writer == spool.writer or entry.written_ns < left_before
        ]
        for batch in _batches(due):
            # Protobuf messages, joined end to end, read as one that holds all their spans.
            payload = b"".join(data for entry in batch if _is_whole(data := spool.read(entry), entry))
            answer = transport.send(payload) if payload else Answer.STORED
            if answer is Answer.LATER:
                return answer
            if answer is Answer.AFTER_AN_UPGRADE:
                of_all = answer
                continue
            for entry in batch:
                spool.remove(entry)
        return of_all

    def _send_payloads(self, transport: Transport) -> bool:
        while self._payloads:
            if transport.send(self._payloads[0]) is Answer.LATER:
                return False
            self._payloads.popleft()
        return True

    def _next_payloads(self) -> list[bytes]:
        cleaned = []
        for _ in range(min(len(self._spans), BATCH_SPANS)):
            with NO_FORK, _encoding:
                cleaned.append(self._cleaner.clean(*self._spans.popleft()))
        return _encoded(cleaned) if cleaned else []
