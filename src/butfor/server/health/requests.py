"""Counts and times requests, and knows which a stopping server still has to answer."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from prometheus_client import Counter, Histogram

logger = logging.getLogger(__name__)

Kind = Literal["otlp_http", "otlp_grpc", "api", "page"]

STOPPING = "The server is stopping. Send the request again shortly."

_GLANCE_SECONDS = 0.02
_ANSWERED = Counter("butfor_requests", "Requests that were answered.", ["kind", "status"])
_SECONDS = Histogram(
    "butfor_request_duration_seconds",
    "From a request's headers to the start of its reply.",
    ["kind"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)


@dataclass(frozen=True, slots=True)
class Answer:
    kind: Kind
    route: str  # its name, since a path or a query may name a person
    status: int
    seconds: float


class Requests:
    """Lives on the event loop."""

    def __init__(self, slow_seconds: float) -> None:
        self.in_flight = 0
        self.are_refused = False
        self._slow_seconds = slow_seconds

    @contextmanager
    def in_hand(self) -> Iterator[None]:
        is_taken = not self.are_refused
        self.in_flight += is_taken
        try:
            yield
        finally:
            self.in_flight -= is_taken

    def note(self, answer: Answer) -> None:
        _ANSWERED.labels(answer.kind, answer.status).inc()
        _SECONDS.labels(answer.kind).observe(answer.seconds)
        is_slow = answer.seconds >= self._slow_seconds
        if is_slow or logger.isEnabledFor(logging.DEBUG):
            fields = {"kind": answer.kind, "route": answer.route, "status": answer.status}
            fields["seconds"] = round(answer.seconds, 3)
            if is_slow:
                logger.warning("A request was slow.", extra={"event": "slow_request", **fields})
            else:
                logger.debug("A request was answered.", extra={"event": "request", **fields})

    async def drain(self, seconds: float) -> None:
        """Refuses new ones, and waits for the rest."""
        self.are_refused = True
        deadline = time.monotonic() + seconds
        while self.in_flight and time.monotonic() < deadline:
            await asyncio.sleep(_GLANCE_SECONDS)
