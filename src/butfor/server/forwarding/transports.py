"""One export request, over HTTP or gRPC. Closing cuts off a request that is under way."""

import gzip
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit

from butfor.server.forwarding import answers
from butfor.server.forwarding.answers import Answer, Signal
from butfor.server.forwarding.model import BackendRow
from butfor.server.outgoing.posting import LOOPBACK, Poster, StoppingError, UnreachableError, why_unreachable

if TYPE_CHECKING:
    import grpc

_METHODS: dict[Signal, str] = {
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}
_BODY_HEADERS = {"content-type": "application/x-protobuf", "content-encoding": "gzip"}


class Transport(Protocol):
    def send(self, signal: Signal, body: bytes) -> Answer:
        """Raises StoppingError once it is closed."""

    def close(self) -> None: ...


class _Http:
    def __init__(self, backend: BackendRow, seconds: float) -> None:
        self._url, self._headers, self._seconds = backend.url, backend.headers, seconds
        self._poster = Poster("butfor-forwarding-requests")

    def send(self, signal: Signal, body: bytes) -> Answer:
        url, headers = f"{self._url}/v1/{signal}", self._headers | _BODY_HEADERS
        try:
            reply = self._poster.post(url, gzip.compress(body, 1), headers, self._seconds)
        except StoppingError:
            raise
        except UnreachableError as error:
            return Answer("broken", str(error))
        return answers.of_http(signal, reply, self._headers)

    def close(self) -> None:
        self._poster.close()


class _Grpc:
    def __init__(self, backend: BackendRow, seconds: float) -> None:
        self._url, self._headers, self._seconds = urlsplit(backend.url), backend.headers, seconds
        self._lock = threading.Lock()
        self._channel: grpc.Channel | None = None
        self._is_closed = False

    def _connect(self) -> "grpc.Channel":
        import grpc

        url, is_secure = self._url, self._url.scheme == "https"
        target = f"dns:///{url.netloc}" + ("" if url.port else ":443" if is_secure else ":80")
        options = [
            ("grpc.enable_http_proxy", int(url.hostname not in LOOPBACK)),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.service_config_disable_resolution", 1),
        ]
        if not is_secure:
            return grpc.insecure_channel(target, options, grpc.Compression.Gzip)
        authorities = Path(path).read_bytes() if (path := os.environ.get("SSL_CERT_FILE")) else None
        return grpc.secure_channel(
            target, grpc.ssl_channel_credentials(authorities), options, grpc.Compression.Gzip
        )

    def send(self, signal: Signal, body: bytes) -> Answer:
        import grpc

        with self._lock:
            if self._is_closed:
                raise StoppingError
            try:
                self._channel = self._channel or self._connect()
            except OSError as error:
                return Answer("broken", why_unreachable(error))
            export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(_METHODS[signal])
            call = export.future(body, self._seconds, tuple(self._headers.items()))
        try:
            return answers.of_success(signal, call.result(), self._headers)
        except grpc.FutureCancelledError:
            raise StoppingError from None
        except grpc.RpcError as error:
            if self._is_closed:
                raise StoppingError from None
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                self._disconnect()  # a channel would wait longer and longer by itself
            trailers = (
                value for name, value in call.trailing_metadata() or () if name.endswith("details-bin")
            )
            details = b"".join(value for value in trailers if isinstance(value, bytes))
            return answers.of_grpc(error.code().name, error.details() or "", details, self._headers)

    def _disconnect(self) -> None:
        with self._lock:
            channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def close(self) -> None:
        self._is_closed = True
        self._disconnect()


def transport_to(backend: BackendRow, seconds: float) -> Transport:
    return _Grpc(backend, seconds) if backend.protocol == "grpc" else _Http(backend, seconds)
