"""Takes one export request, from any transport, to a durable commit or a clear refusal."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus

from butfor.server import otlp
from butfor.server.access.errors import ForbiddenError
from butfor.server.ingest import counts
from butfor.server.ingest.preparation import Preparer
from butfor.server.ingest.rates import Rates, TooFastError
from butfor.server.ingest.refusals import Refusals
from butfor.server.model.scope import Scope
from butfor.server.otlp.replies import Signal
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.writer import SpanWriter

MAX_PENDING_BYTES = 96 * 2**20
COMMIT_SECONDS = 8  # exporters give up after 10
SILENCE_SECONDS = 30
_SMALL_BYTES = 128 * 1024


class OverloadedError(Exception):
    pass


class RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


_REFUSALS: dict[type[Exception], tuple[counts.Reason, HTTPStatus, str]] = {
    otlp.Malformed: ("malformed", HTTPStatus.BAD_REQUEST, "A request could not be read"),
    otlp.TooLarge: ("too_large", HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "A request was over a limit"),
    otlp.Unsupported: ("unsupported", HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "A request had an unknown encoding"),
    ForbiddenError: ("forbidden", HTTPStatus.FORBIDDEN, "A key that may not send spans sent some"),
    # Not 429, after which Python's exporters up to 1.44 drop the batch.
    TooFastError: (
        "rate_limited",
        HTTPStatus.SERVICE_UNAVAILABLE,
        "A sender was asked to retry: its key was over the rate limit",
    ),
    OverloadedError: (
        "overloaded",
        HTTPStatus.SERVICE_UNAVAILABLE,
        "A sender was asked to retry: too much was waiting",
    ),
    StoreUnavailableError: (
        "store_failed",
        HTTPStatus.SERVICE_UNAVAILABLE,
        "A sender was asked to retry: the store failed",
    ),
}


@dataclass(frozen=True, slots=True)
class Export:
    signal: Signal
    encoding: otlp.Encoding | None  # None for a media type that OTLP does not have
    chunks: AsyncIterable[bytes]
    compression: str = ""


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes | None:
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            return await anext(chunks, None)
    except TimeoutError:
        raise otlp.Malformed(f"The body stopped arriving for {SILENCE_SECONDS} seconds.") from None


class Receiver:
    """Lives on the event loop. Decoding holds the interpreter's lock, so more threads would not speed it."""

    def __init__(self, preparer: Preparer, writer: SpanWriter, rates: Rates) -> None:
        self.rates = rates
        self.refusals = Refusals()
        self.refusal_log = counts.RefusalLog()
        self.pending_bytes = 0
        self._preparer = preparer
        self._writer = writer
        # Small requests have a lane of their own, so that they never wait behind large ones.
        self._small_lane = ThreadPoolExecutor(1, "butfor-small-requests")
        self._large_lane = ThreadPoolExecutor(1, "butfor-large-requests")

    async def receive(self, scope: Scope, export: Export) -> list[otlp.Rejection]:
        """Returns once all but the rejected records are durable and readable. Raises RefusedError."""
        try:
            rejections = await self._receive(scope, export)
        except tuple(_REFUSALS) as error:
            code, status, reason = next(_REFUSALS[one] for one in _REFUSALS if isinstance(error, one))
            self.refusal_log.export(code, scope)
            self.refusals.note(scope, reason, str(error))
            raise RefusedError(status, str(error)) from error
        examples = {rejection.reason: rejection.example for rejection in rejections}
        for reason, count in Counter(rejection.reason for rejection in rejections).items():
            self.refusals.note(scope, f"A record was refused: {reason}", examples[reason], count)
            self.refusal_log.records(reason, scope, count)
        return rejections

    async def _receive(self, scope: Scope, export: Export) -> list[otlp.Rejection]:
        if not scope.may("ingest"):
            raise ForbiddenError(f"A key with the role {scope.role} may not send spans. Use an ingest key.")
        self.rates.admit(scope)
        if export.encoding is None:
            raise otlp.Unsupported("Content-Type must be application/x-protobuf or application/json.")
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            self.pending_bytes += size - held
            held = size
            if self.pending_bytes > MAX_PENDING_BYTES:
                raise OverloadedError("The server is busy. Send the request again shortly.")

        try:
            inflater = otlp.Inflater(export.compression, otlp.MAX_BODY_BYTES)
            chunks = aiter(export.chunks)
            while (chunk := await _next_chunk(chunks)) is not None:
                inflater.feed(chunk)
                hold(inflater.size)
            self.rates.charge(scope, held)
            with self._writer.underway():
                lane = self._small_lane if held <= _SMALL_BYTES else self._large_lane
                prepared = lane.submit(self._prepare, scope, export.signal, export.encoding, inflater)
                del inflater
                self._writer.expected += 1
                try:
                    rows, rejections = await asyncio.wrap_future(prepared)
                finally:
                    self._writer.expected -= 1
                if rows:
                    await self._commit(scope, rows)
                    counts.ACCEPTED[export.signal].inc(len(rows))
                    counts.ACCEPTED_BYTES.inc(held)
            return rejections
        finally:
            self.pending_bytes -= held

    def _prepare(
        self, scope: Scope, signal: Signal, encoding: otlp.Encoding, inflater: otlp.Inflater
    ) -> tuple[list[bytes], list[otlp.Rejection]]:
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
