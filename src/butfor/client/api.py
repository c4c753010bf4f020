"""The client's public methods: one for each thing that a program may want of the server."""

import os
from typing import Literal, NamedTuple, Self

from butfor.client.connection import Connection

DEFAULT_URL = "http://127.0.0.1:4318"


class Exported(NamedTuple):
    """How many spans or log records the server turned down, and why. The rest are stored."""

    rejected: int
    message: str


class Client:
    """`url` and `key` default to BUTFOR_URL and BUTFOR_KEY. Every method may raise `ButforError`."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        self._connection = Connection(
            (url or os.environ.get("BUTFOR_URL") or DEFAULT_URL).strip(),
            (key or os.environ.get("BUTFOR_KEY", "")).strip(),
        )

    @property
    def url(self) -> str:
        return self._connection.url

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def export(self, signal: Literal["traces", "logs"], body: bytes, content_type: str) -> Exported:
        """Send one OTLP request, as `application/x-protobuf` or `application/json`."""
        response = self._connection.request(
            "POST", f"/v1/{signal}", content=body, headers={"content-type": content_type}
        )
        if "protobuf" in response.headers.get("content-type", ""):
            from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

            # Every signal's reply has the same fields under the same numbers.
            reply = ExportTraceServiceResponse.FromString(response.content).partial_success
            return Exported(reply.rejected_spans, reply.error_message)
        partial = self._connection.json(response).get("partialSuccess") or {}
        rejected = sum(int(count) for name, count in partial.items() if name.startswith("rejected"))
        return Exported(rejected, partial.get("errorMessage", ""))
