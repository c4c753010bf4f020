import base64
import gzip
import json
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2_grpc import LogsServiceStub
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import MetricsServiceStub
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from support.alerts import eventually
from support.server import RunningServer
from support.spans import TestSpan, chat, otlp_attributes, say, trace_request, unique

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
EXPORT_TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def export_one(exporter, items=3):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with provider.get_tracer("tests").start_as_current_span("checkout", attributes={"items": items}) as span:
        context = span.get_span_context()
    provider.shutdown()
    return f"/traces/{context.trace_id:032x}/spans/{context.span_id:016x}"


def grpc_channel(server):
    return grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", [("grpc.enable_http_proxy", 0)])


def log_request(span, name, attributes):
    record = {"traceId": span.trace_id, "spanId": span.span_id, "eventName": name, "timeUnixNano": "5"}
    return {
        "resourceLogs": [
            {"scopeLogs": [{"logRecords": [record | {"attributes": otlp_attributes(attributes)}]}]}
        ]
    }


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip, Compression.Deflate])
def test_the_stock_http_exporter(server, compression):
    path = export_one(HttpExporter(f"{server.url}/v1/traces", compression=compression))
    assert server.get(path)["attributes"] == {"items": 3}


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_the_stock_grpc_exporter(server, compression):
    path = export_one(GrpcExporter(f"127.0.0.1:{server.grpc_port}", insecure=True, compression=compression))
    assert server.get(path)["attributes"] == {"items": 3}


def test_grpc_takes_logs_and_metrics_and_refuses_nonsense(server):
    span = TestSpan("work")
    server.send(span)
    logs = ExportLogsServiceRequest()
    ids = {"trace_id": bytes.fromhex(span.trace_id), "span_id": bytes.fromhex(span.span_id)}
    logs.resource_logs.add().scope_logs.add().log_records.add(**ids, body={"string_value": "halfway"})
    with grpc_channel(server) as channel:
        LogsServiceStub(channel).Export(logs)
        assert (
            not MetricsServiceStub(channel).Export(ExportMetricsServiceRequest()).HasField("partial_success")
        )
        with pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary(EXPORT_TRACES)(b"\xff" * 9)
        with pytest.raises(grpc.RpcError) as too_large:
            channel.unary_unary(EXPORT_TRACES)(bytes(65 * 2**20))
        assert channel.unary_unary(EXPORT_TRACES)(b"") == b""
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert too_large.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert [event["body"] for event in server.get(span.path)["events"]] == ["halfway"]


def test_a_secret_goes_wherever_it_lies_in_a_batch(server):
    places = (0, 63, 64, 128)
    notes = ["password=hunter2-9x" if place in places else "all is well" for place in range(129)]
    spans = [TestSpan("step", {"note": note}) for note in notes]
    server.send(*spans)
    stored = [server.get(spans[place].path)["attributes"]["note"] for place in (*places, 100)]
    assert stored == ["password=[REDACTED]"] * 4 + ["all is well"]


def test_a_chunked_body(server):
    span = TestSpan("streamed")
    body = zlib.compress(json.dumps(trace_request([span])).encode())
    chunks = (body[at : at + 7] for at in range(0, len(body), 7))
    reply = server.http.post("/v1/traces", content=chunks, headers=JSON | {"Content-Encoding": "deflate"})
    assert reply.request.headers["Transfer-Encoding"] == "chunked"
    assert server.get(span.path)["name"] == "streamed"


def test_a_log_record_counts_once_and_may_come_before_its_span(server):
    span = TestSpan("chat", chat())
    details = {"gen_ai.input.messages": [say("user", word := unique("hello"))]}
    for _ in range(2):
        request = log_request(span, "gen_ai.client.inference.operation.details", details)
        assert server.http.post("/v1/logs", json=request).json() == {}
    assert server.http.get(f"/api/v1/traces/{span.trace_id}").status_code == 404
    server.send(span)
    assert server.get(span.path)["messages"] == [say("user", word)]
    assert len(server.get(span.path)["events"]) == 1
    assert server.search(word) == [span.trace_id]


def test_metrics_are_accepted(server):
    metrics = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "calls", "gauge": {}}]}]}]}
    assert server.http.post("/v1/metrics", json=metrics).json() == {}


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"\xff" * 9, PROTOBUF, 400, "not OTLP protobuf"),
        (b"plain", PROTOBUF | {"Content-Encoding": "gzip"}, 400, "not gzip"),
        (b"", PROTOBUF | {"Content-Encoding": "br"}, 415, "Content-Encoding"),
        (
            gzip.compress(bytes(65 * 2**20), 1),
            PROTOBUF | {"Content-Encoding": "gzip"},
            413,
            "once decompressed",
        ),
        (bytes(65 * 2**20), PROTOBUF, 413, "larger than"),
    ],
    ids=["nonsense", "not gzip", "brotli", "bomb", "huge"],
)
def test_a_refusal_is_a_status_in_the_encoding_of_the_request(server, body, headers, status, cause):
    reply = server.http.post("/v1/traces", content=body, headers=headers)
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/x-protobuf")
    assert cause in Status.FromString(reply.content).message


def test_other_media_types_and_methods_are_refused(server):
    reply = server.http.post("/v1/traces", content=b"{}", headers={"Content-Type": "text/plain"})
    assert (reply.status_code, "Content-Type" in reply.json()["message"]) == (415, True)
    assert server.http.get("/v1/traces").status_code == 405
    assert server.http.delete("/api/v1/runs").status_code == 405
    assert "openapi.json lists them" in server.http.get("/api/v1/runs/").json()["detail"]
    assert "/v1/traces" in server.http.post("/v1/traces/v1/traces", headers=PROTOBUF).json()["detail"]


def test_a_sender_that_hangs_up_does_no_harm(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection.sendall(f"{head}Content-Length: 999\r\n\r\n{{".encode())
    server.send(span := TestSpan("next"))
    assert server.get(span.path)["name"] == "next"
    assert "An export failed" not in server.log.read_text()


def metric(server, name):
    lines = server.http.get("/metrics").text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(name))


@pytest.mark.embedded
def test_a_full_server_takes_small_requests_and_stock_exporters_lose_nothing(server):
    refused = 'butfor_exports_refused_total{reason="overloaded"}'
    before, items = metric(server, refused), "pear " * 40_000
    head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with ThreadPoolExecutor() as senders:
        with ExitStack() as stalled:
            for _ in range(2):
                connection = stalled.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                connection.sendall(f"{head}Content-Length: {36 * 2**20}\r\n\r\n".encode())
                connection.sendall(bytes(36 * 2**20 - 1))
            eventually(lambda: metric(server, "butfor_ingest_pending_bytes") > 72 * 2**20 - 3)
            server.send(small := TestSpan("small"))
            exporters = (
                HttpExporter(f"{server.url}/v1/traces", timeout=60),
                GrpcExporter(f"127.0.0.1:{server.grpc_port}", insecure=True, timeout=60),
            )
            exports = [senders.submit(export_one, exporter, items) for exporter in exporters]
            eventually(lambda: metric(server, refused) >= before + 2)
        assert [server.get(export.result())["attributes"] for export in exports] == [{"items": items}] * 2
    assert server.get(small.path)["name"] == "small"


def test_refusals_and_senders_show_in_the_status(own_server):
    good = TestSpan("chat", chat(tokens=(5, 1), model="house-model"), scope="our.library")
    spans = [good, TestSpan("bad", trace_id="0" * 32), TestSpan("bad", trace_id="0" * 32)]
    assert (
        own_server.http.post("/v1/traces", json=trace_request(spans)).json()["partialSuccess"][
            "rejectedSpans"
        ]
        == "2"
    )
    own_server.http.post("/v1/traces", content=b"{", headers=JSON)
    status = own_server.get("/status")
    assert [refusal["count"] for refusal in status["refusals"]] == [1, 2]
    assert "trace id" in status["refusals"][1]["reason"]
    assert [(s["service"], s["emitter"], s["spans"]) for s in status["senders"]] == [
        ("shop", "our.library", 1)
    ]
    assert (status["spans"], status["unpriced_models"], status["store_error"]) == (1, ["house-model"], None)


def test_each_vendors_path_and_way_of_sending_a_key(tmp_path):
    basic = "Basic " + base64.b64encode(b"pk-lf-public:open sesame").decode()
    ways = {
        "/v1/traces": {"Authorization": "Bearer open sesame"},
        "/api/public/otel/v1/traces": {"Authorization": basic},
        "/otel/v1/traces": {"x-api-key": "open sesame"},
    }
    with RunningServer(tmp_path, admin_key="open sesame") as server:
        for path, headers in ways.items():
            request = trace_request([TestSpan("work")])
            assert server.http.post(path, json=request).status_code == 401
            assert server.http.post(path, json=request, headers={"x-api-key": "barley"}).status_code == 401
            assert server.http.post(path, json=request, headers=headers).status_code == 200
        with grpc_channel(server) as channel:
            export = LogsServiceStub(channel).Export
            export(ExportLogsServiceRequest(), metadata=[("authorization", basic)])
            with pytest.raises(grpc.RpcError) as refusal:
                export(ExportLogsServiceRequest())
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
        assert server.http.get("/api/v1/stats", headers=ways["/v1/traces"]).json() == {
            "spans": 3,
            "traces": 3,
        }


def test_an_open_server_takes_any_key(server):
    path = export_one(
        HttpExporter(f"{server.url}/api/public/otel/v1/traces", headers={"Authorization": "Basic eDp5"})
    )
    assert server.get(path)["name"] == "checkout"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "localhost.shop.example"},
        {"Host": "127.0.0.1.shop.example:4318"},
        {"Host": "shop.example@localhost"},
        {"Host": "[::1"},
        {"Origin": "https://shop.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    span = TestSpan("foreign")
    assert server.http.post("/v1/traces", json=trace_request([span]), headers=headers).status_code == 403
    for path in ("/", "/healthz", "/api/v1/stats"):
        assert server.http.get(path, headers=headers).status_code == 403
    assert server.search(span.trace_id) == []


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:4318", "[::1]:4318"])
def test_this_machine_is_served_under_any_of_its_names(server, host):
    assert (
        server.http.get("/api/v1/stats", headers={"Host": host, "Origin": f"http://{host}"}).status_code
        == 200
    )


def test_a_large_resource_on_many_spans_is_refused_and_on_few_is_stored(server):
    root = TestSpan("work", resource={"process.command_line": "word " * 200_000})
    steps = [root.child("step") for _ in range(300)]
    refusal = server.http.post("/v1/traces", json=trace_request([root, *steps]))
    assert (refusal.status_code, "smaller resource" in refusal.json()["message"]) == (413, True)
    server.send(root)
    assert server.get(root.path)["resource"] == root.resource
