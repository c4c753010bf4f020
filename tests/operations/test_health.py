import json
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from prometheus_client.parser import text_string_to_metric_families
from support.backups import command, restore
from support.projects import ADMIN_KEY, Project, server_admin
from support.removal import until
from support.server import RunningServer, refusal_to_start
from support.spans import TestSpan, trace_request

METRICS_KEY, PERSON = "a-key-for-the-scraper", "customer-7731"
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def scraped(server, key=ADMIN_KEY):
    text = server.http.get("/metrics", headers={"Authorization": f"Bearer {key}"}).raise_for_status().text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


@pytest.mark.embedded
def test_the_metrics_count_what_is_taken_and_refused_and_name_nobody(guarded_server):
    server, project = guarded_server, Project(guarded_server)
    sender, before = project.caller("ingest"), scraped(guarded_server)
    body = json.dumps(trace_request([TestSpan(PERSON, {"user.id": PERSON}) for _ in range(3)]))
    as_json = {"Content-Type": "application/json"}
    replies = [
        sender.http.post("/v1/traces", content=body, headers=as_json),
        sender.http.post("/v1/traces", content=body[:-1], headers=as_json),
        server.http.post("/v1/traces", content=body, headers=as_json),
        server.http.get(f"/{PERSON}"),
        server.http.get("/metrics"),
        project.caller("admin").http.get("/metrics"),
    ]
    assert [reply.status_code for reply in replies] == [200, 400, 401, 200, 401, 403]
    after = scraped(server)
    expected = {
        ("butfor_spans_accepted_total",): 3,
        ("butfor_accepted_bytes_total",): len(body),
        ("butfor_commit_duration_seconds_count",): 1,
        ("butfor_exports_refused_total", "malformed"): 1,
        ("butfor_exports_refused_total", "unauthenticated"): 1,
        ("butfor_requests_total", "otlp_http", "200"): 1,
        ("butfor_request_duration_seconds_count", "otlp_http"): 3,
    }
    assert {name: after[name] - before.get(name, 0) for name in expected} == expected
    assert (after["butfor_ready",], after["butfor_ingest_pending_bytes",]) == (1, 0)
    assert after["process_resident_memory_bytes",] > 0
    jobs = {job["name"] for job in project.caller("viewer").get("/status")["jobs"]}
    assert {name[1] for name in after if name[0] == "butfor_job_lag_seconds"} == jobs >= {"seal evidence"}
    assert [word for word in (PERSON, project.id, sender.key_id) if word in str(after)] == []


@pytest.mark.embedded
def test_the_manual_has_every_metric_and_its_rules_use_no_other(guarded_server):
    manual = (Path(__file__).parents[2] / "docs" / "health.md").read_text().partition("## On a cluster")[0]
    text = server_admin(guarded_server).http.get("/metrics").text
    served = set(re.findall(r"^# TYPE (butfor_\w+)", text, re.MULTILINE))
    assert {name.removesuffix("_bucket") for name in re.findall(r"butfor_\w+", manual)} == served


@contextmanager
def half_sent(server, span):
    """Gives a function that sends the rest of an export, and gives its status."""
    body = json.dumps(trace_request([span])).encode()
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        headers = f"Host: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\nExpect: 100-continue\r\n"
        headers += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        connection.sendall(f"POST /v1/traces HTTP/1.1\r\n{headers}\r\n".encode())
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

        def finish():
            connection.sendall(body)
            return int(connection.recv(12)[9:])

        yield finish


@contextmanager
def stock_exporters(server):
    """Gives the exports that each has had accepted, and those that it gave up. They retry by themselves."""
    key, stop = {"authorization": f"Bearer {ADMIN_KEY}"}, threading.Event()
    exporters = {
        "http": HttpExporter(f"{server.url}/v1/traces", headers=key, timeout=120),
        "grpc": GrpcExporter(f"127.0.0.1:{server.grpc_port}", insecure=True, headers=key, timeout=120),
    }
    outcomes, tracer = {name: [] for name in exporters}, TracerProvider().get_tracer("load")

    def send(name):
        while not stop.is_set():
            spans = [tracer.start_span(name, attributes={"user.id": PERSON}) for _ in range(5)]
            for span in spans:
                span.end()
            outcomes[name].append(exporters[name].export(spans))
        exporters[name].shutdown()

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, name) for name in exporters]
        try:
            until(lambda: min(map(len, outcomes.values())), lambda count: count >= 3)
            yield outcomes
        finally:
            stop.set()
    for one in senders:
        one.result()


@pytest.mark.embedded
def test_a_server_that_is_stopped_under_load_answers_what_it_has_and_loses_nothing(tmp_path):
    settings = {"metrics_key": METRICS_KEY, "log_format": "JSON", "slow_request_seconds": 0}
    with RunningServer(tmp_path, admin_key=ADMIN_KEY, settle_seconds=3600, **settings) as server:
        admin = server_admin(server)
        admin.request("GET", "/search", q=PERSON)
        with stock_exporters(server) as outcomes, half_sent(server, slow := TestSpan("slow")) as finish:
            server.process.terminate()
            unready = until(lambda: server.http.get("/healthz"), lambda reply: not reply.is_success, 0.01)
            assert (unready.status_code, unready.json()["detail"]) == (503, "The server is stopping.")
            refused = until(lambda: admin.request("GET", "/stats"), lambda reply: not reply.is_success, 0.01)
            late = admin.http.post("/v1/traces", json=trace_request([TestSpan("late")]))
            assert {(one.status_code, one.headers["Retry-After"]) for one in (refused, late)} == {(503, "1")}
            with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
                with pytest.raises(grpc.RpcError, match="The server is stopping") as raised:
                    channel.unary_unary(EXPORT)(b"")
                assert raised.value.code() == grpc.StatusCode.UNAVAILABLE
            assert server.http.get("/healthz?probe=live").status_code == 200
            assert scraped(server, METRICS_KEY)["butfor_ready",] == 0
            assert (finish(), server.process.wait(60)) == (200, 0)
            server.start()

        results = [result for found in outcomes.values() for result in found]
        assert set(results) == {SpanExportResult.SUCCESS}
        assert admin.get("/stats")["spans"] == 5 * len(results) + 1
        assert admin.get(slow.path)["name"] == "slow"
        assert server.http.get("/api/v1/me", headers={"X-Api-Key": METRICS_KEY}).status_code == 401

        assert command(server, "backup", tmp_path).exit_code == 0
        with half_sent(server, slow):
            server.process.terminate()
            until(lambda: server.http.get("/healthz").status_code, lambda status: status == 503, 0.01)
            server.process.terminate()
            assert server.process.wait(60) == 128 + signal.SIGTERM

    (backup,) = tmp_path.glob("butfor-*Z.tar")
    said = restore(backup, tmp_path / "restored", "--erasures", server.data_dir)
    assert f"Holds {5 * len(results) + 1:,} spans" in said

    log = server.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    told = [line.get("event") for line in lines if line["level"] != "warning"]
    assert told[:4] == ["started", "stopping", "stopped", "started"]
    assert "search" in str([line["route"] for line in lines if line.get("event") == "slow_request"])
    assert {line["reason"] for line in lines if line.get("event") == "export_refused"} == {"stopping"}
    assert [word for word in (PERSON, ADMIN_KEY, METRICS_KEY) if word in log] == []


def test_a_server_that_cannot_start_says_so_in_the_format_of_its_log(tmp_path):
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        said = json.loads(refusal_to_start(tmp_path, port=taken.getsockname()[1], log_format="json"))
    assert (said["event"], "Choose another with --port" in said["message"]) == ("cannot_start", True)
