"""A real OTLP receiver on loopback, over HTTP or gRPC, that can be stopped and told how to answer."""

import gzip
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2_grpc as logs_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as traces_grpc

from butfor.server.otlp import Encoding, decode_logs, decode_traces
from support.server import free_port


class OtlpBackend:
    """`answer(records, headers)` gives None to accept them. Else it gives (status, headers, body) for HTTP,
    or (code, message, trailers) for gRPC."""

    def __init__(self, protocol="http", answer=None, takes_logs=True, is_down=False):
        self.protocol, self.takes_logs, self.port = protocol, takes_logs, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.answer = answer or (lambda records, headers: None)
        self.spans, self.logs, self.requests = [], [], 0
        self._arrived, self._is_down = threading.Condition(), is_down

    @property
    def names(self):
        return [span.name for span in self.spans]

    def wait(self, is_done):
        with self._arrived:
            assert self._arrived.wait_for(is_done, 120), self.names

    def _take(self, is_logs, body, headers):
        records = (decode_logs if is_logs else decode_traces)(body, Encoding.PROTOBUF).records
        self.requests += 1
        refusal = self.answer(records, headers)
        with self._arrived:
            (self.logs if is_logs else self.spans).extend([] if refusal else records)
            self._arrived.notify_all()
        return refusal

    def _serve_http(self):
        backend = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = gzip.decompress(self.rfile.read(int(self.headers["content-length"])))
                answer = 404, {}, b""
                if self.path == "/v1/traces" or (self.path == "/v1/logs" and backend.takes_logs):
                    answer = backend._take(self.path == "/v1/logs", body, self.headers) or (200, {}, b"")
                self.send_response(answer[0])
                for name, value in {**answer[1], "content-length": len(answer[2])}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer[2])

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        server.handle_error = lambda *_: None  # a sender that has hung up
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return lambda: (server.shutdown(), server.server_close())

    def _serve_grpc(self):
        backend = self

        class Servicer:
            def __init__(self, reply):
                self.reply = reply

            def Export(self, request, context):  # noqa: N802
                is_logs = isinstance(request, logs.ExportLogsServiceRequest)
                headers = dict(context.invocation_metadata())
                if refusal := backend._take(is_logs, request.SerializeToString(), headers):
                    context.set_trailing_metadata(refusal[2])
                    context.abort(*refusal[:2])
                return self.reply()

        server = grpc.server(ThreadPoolExecutor(2))
        traces_grpc.add_TraceServiceServicer_to_server(Servicer(traces.ExportTraceServiceResponse), server)
        if self.takes_logs:
            logs_grpc.add_LogsServiceServicer_to_server(Servicer(logs.ExportLogsServiceResponse), server)
        server.add_insecure_port(f"127.0.0.1:{self.port}")
        server.start()
        return lambda: server.stop(None).wait()

    def _hold_port(self):
        """Connections are refused, and nothing else can take the port."""
        held = socket.socket()
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", self.port))
        return held.close

    def start(self):
        self._end()
        self._end = self._serve_grpc() if self.protocol == "grpc" else self._serve_http()

    def stop(self):
        self._end()
        self._end = self._hold_port()

    def __enter__(self):
        self._end = self._hold_port()
        if not self._is_down:
            self.start()
        return self

    def __exit__(self, *_):
        self._end()
