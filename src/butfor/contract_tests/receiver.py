"""A temporary OTLP receiver on loopback, and a user's command run against it."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx

from butfor.contract_tests.model import ContractError
from butfor.contract_tests.recording import Recording
from butfor.server import otlp

_HOST = "127.0.0.1"
_SIGNALS = ("traces", "logs", "metrics")
_SERVICES = ("trace.v1.TraceService", "logs.v1.LogsService", "metrics.v1.MetricsService")
_PIECE_BYTES = 2**16
_PROMPTS = "/api/v1/prompts/"
_PROMPT_HEADERS = ("authorization", "butfor-project")


class _Intake:
    def __init__(self, prompts_from: str | None) -> None:
        self.recording = Recording()
        self.prompts_from = prompts_from
        self.faults: list[str] = []
        self._lock = threading.Lock()

    def take(self, signal: str, body: bytes, encoding: otlp.Encoding) -> None:
        if signal == "metrics":
            return
        try:
            with self._lock:
                rejections = self.recording.add(signal, body, encoding)
        except (otlp.Malformed, otlp.TooLarge) as error:
            self.faults.append(str(error))
        else:
            self.faults += (f"A record is refused, as {one.reason}." for one in rejections[:1])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, intake: _Intake, *arguments: Any) -> None:
        self._intake = intake
        super().__init__(*arguments)

    def log_message(self, format: str, *arguments: Any) -> None:
        if getattr(self, "requestline", "").startswith("PRI "):
            self._intake.faults.append("It speaks gRPC. Add --grpc.")

    def _reply(self, status: int, body: bytes = b"", content_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _pieces(self, size: int) -> Iterator[bytes]:
        while size > 0 and (piece := self.rfile.read(min(size, _PIECE_BYTES))):
            size -= len(piece)
            yield piece

    def _body(self) -> Iterator[bytes]:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            yield from self._pieces(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(_PIECE_BYTES).partition(b";")[0], 16):
            yield from self._pieces(size)
            self.rfile.readline(_PIECE_BYTES)
        self.rfile.readline(_PIECE_BYTES)

    def do_POST(self) -> None:
        signal = self.path.partition("?")[0].rstrip("/").rpartition("/")[2] or "traces"
        is_json = "json" in self.headers.get("Content-Type", "")
        encoding = otlp.Encoding.JSON if is_json else otlp.Encoding.PROTOBUF
        try:
            inflater = otlp.Inflater(self.headers.get("Content-Encoding", ""), otlp.MAX_BODY_BYTES)
            for piece in self._body():
                inflater.feed(piece)
            body = inflater.finish()
        except (otlp.Malformed, otlp.TooLarge, otlp.Unsupported, ValueError) as error:
            self._intake.faults.append(str(error))
            self.close_connection = True
            self._reply(HTTPStatus.BAD_REQUEST)
            return
        if signal in _SIGNALS:
            self._intake.take(signal, body, encoding)
        self._reply(HTTPStatus.OK, b"{}" if is_json else b"", encoding.value)

    def do_GET(self) -> None:
        """The SDK fetches prompts from where it sends spans, so those requests are passed on."""
        if not (server := self._intake.prompts_from) or not self.path.startswith(_PROMPTS):
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        headers = {name: self.headers[name] for name in _PROMPT_HEADERS if name in self.headers}
        try:
            reply = httpx.get(server.rstrip("/") + self.path, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL):
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE)
        else:
            self._reply(reply.status_code, reply.content, reply.headers.get("content-type", "text/plain"))


@contextmanager
def _over_http(intake: _Intake, port: int) -> Iterator[str]:
    try:
        server = ThreadingHTTPServer((_HOST, port), partial(_Handler, intake))
    except OSError as error:
        raise ContractError(f"Port {port} cannot be listened on: {error.strerror}.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{_HOST}:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def _over_grpc(intake: _Intake, port: int) -> Iterator[str]:
    try:
        import grpc
    except ImportError:
        raise ContractError("--grpc needs a package that is not installed: pip install grpcio.") from None

    def export(signal: str, body: bytes, _: object) -> bytes:
        intake.take(signal, body, otlp.Encoding.PROTOBUF)
        return b""

    options = [("grpc.max_receive_message_length", otlp.MAX_BODY_BYTES), ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(1), options=options)
    for signal, service in zip(_SIGNALS, _SERVICES, strict=True):
        handler: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
            partial(export, signal)
        )
        name = f"opentelemetry.proto.collector.{service}"
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, {"Export": handler})])
    try:
        port = server.add_insecure_port(f"{_HOST}:{port}")
    except RuntimeError:
        raise ContractError(f"Port {port} cannot be listened on.") from None
    server.start()
    try:
        yield f"http://{_HOST}:{port}"
    finally:
        server.stop(None).wait()


def _environment(http: str, grpc: str | None, spool: str) -> dict[str, str]:
    """Settings for another backend would outrank these, or hand over its credentials."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_EXPORTER_OTLP_")}
    return kept | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": grpc or http,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc" if grpc else "http/protobuf",
        "OTEL_TRACES_SAMPLER": "always_on",
        "BUTFOR_URL": http,
        "BUTFOR_SPOOL_DIR": spool,
    }


def run_command(
    command: Sequence[str], *, port: int = 0, grpc: bool = False, prompts_from: str | None = None
) -> Recording:
    """What the command sends until it ends. Its output goes to standard error."""
    intake = _Intake(prompts_from)
    with ExitStack() as stack:
        environment = _environment(
            stack.enter_context(_over_http(intake, 0 if grpc else port)),
            stack.enter_context(_over_grpc(intake, port)) if grpc else None,
            stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
        )
        try:
            status = subprocess.run(command, env=environment, stdout=sys.__stderr__, check=False).returncode
        except OSError as error:
            raise ContractError(f"{command[0]} cannot be run: {error.strerror}.") from None
    if intake.faults:
        raise ContractError(f"What the command sent cannot be read. {intake.faults[0]}")
    if status:
        raise ContractError(f"The command ended with status {status}, so its run is not one to go by.")
    return intake.recording
