"""Takes one export request, from any transport, to a durable commit or a clear refusal."""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus

from butfor.server import otlp
from butfor.server.access.errors import ForbiddenError
from butfor.server.ingest import counts
from butfor.server.ingest.preparation import Preparer
from butfor.server.ingest.rates import Rates, TooFastError
from butfor.server.ingest.refusals import Reason, Refusals
from butfor.server.ingest.room import SMALL_BYTES, OverloadedError, Place, Room
from butfor.server.model.scope import Scope
from butfor.server.otlp.replies import Signal
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.writer import SpanWriter

MAX_PENDING_BYTES = 96 * 2**20
COMMIT_SECONDS = 8  # exporters give up after 10
SILENCE_SECONDS = 30

_LONGEST_QUEUE_SECONDS = 8  # after which the sender will have left
_USUAL_COMPRESSION = 4
_LEAST_GUESS_BYTES = 8 * 2**20  # for a body of unknown length, as all are over gRPC


class RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


_REFUSALS: dict[type[Exception], tuple[Reason, HTTPStatus]] = {
    otlp.NewerContract: ("newer_contract", HTTPStatus.UNPROCESSABLE_ENTITY),
    otlp.Malformed: ("malformed", HTTPStatus.BAD_REQUEST),
    otlp.TooLarge: ("too_large", HTTPStatus.REQUEST_ENTITY_TOO_LARGE),
    otlp.Unsupported: ("unsupported", HTTPStatus.UNSUPPORTED_MEDIA_TYPE),
    ForbiddenError: ("forbidden", HTTPStatus.FORBIDDEN),
    # Not 429, after which Python's exporters up to 1.44 drop the batch.
    TooFastError: ("rate_limited", HTTPStatus.SERVICE_UNAVAILABLE),
    OverloadedError: ("overloaded", HTTPStatus.SERVICE_UNAVAILABLE),
    StoreUnavailableError: ("store_failed", HTTPStatus.SERVICE_UNAVAILABLE),
}


@dataclass(frozen=True, slots=True)
class Export:
    signal: Signal
    encoding: otlp.Encoding | None  # None for a media type that OTLP does not have
    chunks: AsyncIterable[bytes]
    compression: str = ""
    length: int | None = None  # of the body as it is sent, where the sender has said so


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes | None:
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            return await anext(chunks, None)
    except TimeoutError:
        raise otlp.Malformed(f"The body stopped arriving for {SILENCE_SECONDS} seconds.") from None


class Receiver:
    """Lives on the event loop. Decoding holds the interpreter's lock, so more threads would not speed it."""

    def __init__(self, preparer: Preparer, writer: SpanWriter, rates: Rates, refusals: Refusals) -> None:
        self.rates = rates
        self.refusals = refusals
        self.accepted_bytes = 0
        self._room = Room(MAX_PENDING_BYTES)
        self._guess_bytes = _LEAST_GUESS_BYTES
        self._preparer = preparer
        self._writer = writer
        # Small requests have a lane of their own, so that they never wait behind large ones.
        self._small_lane = ThreadPoolExecutor(1, "butfor-small-requests")
        self._large_lane = ThreadPoolExecutor(1, "butfor-large-requests")

    @property
    def pending_bytes(self) -> int:
        return self._room.arrived

    async def receive(self, scope: Scope, export: Export) -> list[otlp.Rejection]:
        """Returns once all but the rejected records are durable and readable. Raises RefusedError."""
        try:
            rejections = await self._receive(scope, export)
        except tuple(_REFUSALS) as error:
            reason, status = next(_REFUSALS[one] for one in _REFUSALS if isinstance(error, one))
            self.refusals.export(reason, scope, str(error))
            raise RefusedError(status, str(error)) from error
        self.refusals.records(scope, rejections)
        return rejections

    async def _receive(self, scope: Scope, export: Export) -> list[otlp.Rejection]:
        if not scope.may("ingest"):
            raise ForbiddenError(f"A key with the role {scope.role} may not send spans. Use an ingest key.")
        self.rates.admit(scope)
        if export.encoding is None:
            raise otlp.Unsupported("Content-Type must be application/x-protobuf or application/json.")
        inflater = otlp.Inflater(export.compression, otlp.MAX_BODY_BYTES)
        async with self._room.place(self._expected_bytes(export)) as place:
            await self._read(export, inflater, place)
            self.rates.charge(scope, size := inflater.size)
            with self._writer.underway():
                lane = self._small_lane if size <= SMALL_BYTES else self._large_lane
                begin_by = time.monotonic() + _LONGEST_QUEUE_SECONDS
                prepared = lane.submit(
                    self._prepare, scope, export.signal, export.encoding, inflater, begin_by
                )
                self._writer.expected += 1
                try:
                    rows, rejections = await asyncio.wrap_future(prepared)
                finally:
                    self._writer.expected -= 1
                if rows:
                    await self._commit(scope, rows)
                    counts.ACCEPTED[export.signal].inc(len(rows))
                    counts.ACCEPTED_BYTES.inc(size)
                    self.accepted_bytes += size
            return rejections

    def _expected_bytes(self, export: Export) -> int:
        if export.length is None:
            return self._guess_bytes
        return min(export.length * (_USUAL_COMPRESSION if export.compression else 1), otlp.MAX_BODY_BYTES)

    async def _read(self, export: Export, inflater: otlp.Inflater, place: Place) -> None:
        chunks = aiter(export.chunks)
        while (chunk := await _next_chunk(chunks)) is not None:
            inflater.feed(chunk)
            if export.length is None:
                self._guess_bytes = max(inflater.size, self._guess_bytes // 2, _LEAST_GUESS_BYTES)
            place.fill(inflater.size)
        place.book(0)

    def _prepare(
        self, scope: Scope, signal: Signal, encoding: otlp.Encoding, inflater: otlp.Inflater, begin_by: float
    ) -> tuple[list[bytes], list[otlp.Rejection]]:
        if time.monotonic() > begin_by:
            raise OverloadedError
        body = inflater.finish()
        if signal == "metrics":
            otlp.check_metrics(body, encoding)
            return [], []
        self._writer.require_room()
        if signal == "logs":
            logs = otlp.decode_logs(body, encoding)
            return self._preparer.log_rows(scope, logs.records), logs.rejections
        spans = otlp.decode_traces(body, encoding)
        return self._preparer.span_rows(scope, spans.records), spans.rejections

    async def _commit(self, scope: Scope, rows: list[bytes]) -> None:
        allowed = COMMIT_SECONDS + sum(map(len, rows)) / 2**22
        try:
            async with asyncio.timeout(allowed):
                await asyncio.wrap_future(self._writer.write(scope, rows))
        except TimeoutError:
            raise StoreUnavailableError(f"The span store did not answer in {allowed:.0f} seconds") from None

    def drain(self) -> None:
        """From another thread."""
        self._writer.drain()

    def close(self) -> None:
        self._small_lane.shutdown()
        self._large_lane.shutdown()
