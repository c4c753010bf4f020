import gzip
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.server import free_port
from support.spans import TestSpan, trace_request

from butfor import Client
from butfor.importing import Importer, upload


def line(*spans):
    return json.dumps(trace_request(spans), ensure_ascii=False)


def protobuf(*spans):
    records = [
        {
            "trace_id": bytes.fromhex(span.trace_id),
            "span_id": bytes.fromhex(span.span_id),
            "name": span.name,
            "start_time_unix_nano": span.start_ns,
        }
        for span in spans
    ]
    return ExportTraceServiceRequest(
        resource_spans=[{"scope_spans": [{"spans": records}]}]
    ).SerializeToString()


def with_length(message):
    return len(message).to_bytes(4) + message


def refusals(report):
    return {refusal["place"]: refusal["reason"] for refusal in report["refusals"]}


FORMS = {
    "json": lambda a, b: line(a, b).encode(),
    "lines": lambda a, b: f"\n{line(a)}\r\n\r\n{line(b)}".encode("utf-8-sig"),
    "indented": lambda a, b: "".join(json.dumps(trace_request([one]), indent=2) for one in (a, b)).encode(),
    "list": lambda a, b: f"[{line(a)},\n{line(b)}]".encode("utf-16"),
    "tempo": lambda a, b: line(a, b).replace("resourceSpans", "batches").encode(),
    "jaeger": lambda a, b: f'{{"result": {line(a, b)}}}'.encode(),
    "protobuf": lambda a, b: protobuf(a) + protobuf(b),
    "collector": lambda a, b: with_length(protobuf(a)) + with_length(protobuf(b)),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_spans(server, imported, form, pack):
    first, second = TestSpan("größe"), TestSpan("second")
    report = imported(pack(FORMS[form](first, second)))
    assert (report["spans"], report["refused"]) == (2, 0)
    assert [server.get(span.path)["name"] for span in (first, second)] == ["größe", "second"]


def test_protobuf_that_starts_like_json_is_still_protobuf(imported):
    body = next(body for n in range(99) if (body := protobuf(TestSpan("x" * n))).startswith(b"\n{"))
    assert imported(body)["spans"] == 1


def test_protobuf_traces_logs_and_metrics_are_told_apart(server, imported):
    span = TestSpan("step")
    log = {
        "trace_id": bytes.fromhex(span.trace_id),
        "span_id": bytes.fromhex(span.span_id),
        "event_name": "seen",
    }
    logs = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [log]}]}])
    metrics = ExportMetricsServiceRequest(
        resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "m"}]}]}]
    )
    messages = [protobuf(span), logs.SerializeToString(), metrics.SerializeToString()]
    for _ in range(2):
        report = imported(b"".join(map(with_length, messages)))
        assert (report["spans"], report["log_records"], report["skipped_metrics"]) == (1, 1, 1)
    assert [event["name"] for event in server.get(span.path)["events"]] == ["seen"]


@pytest.mark.parametrize("write", [line, protobuf])
def test_a_request_larger_than_a_batch_is_split(server, imported, monkeypatch, write):
    monkeypatch.setattr(upload, "BATCH_RECORDS", 40)
    spans = [TestSpan("step", trace_id=trace_id) for trace_id in [secrets.token_hex(16)] for _ in range(100)]
    spans[45].span_id = "0" * 16
    report = imported(write(*spans))
    [(place, reason)] = refusals(report).items()
    assert place.endswith("records 41 to 80")
    assert reason.startswith("Refused span 6 of 40: the span id")
    assert report["spans"] == len(server.get(f"/traces/{spans[0].trace_id}")["spans"]) == 99


def test_bad_lines_are_named_and_the_rest_goes_in(server, imported):
    good = [TestSpan("good") for _ in range(3)]
    lines = [line(good[0]), line(TestSpan("cut"))[:-9], line(good[1], TestSpan("bad", trace_id="0" * 32))]
    report = imported("\n".join([*lines, '{"level": "info"}', "a title", line(good[2]), line(good[0])[:-3]]))
    found = refusals(report)
    assert sorted(found) == ["f:2", "f:3", "f:4", "f:5", "f:7"]
    assert "not JSON" in found["f:2"]
    assert found["f:3"].startswith("Refused span 2 of 2: the trace id")
    assert found["f:4"].endswith("Its keys: level.")
    assert "cut short" in found["f:7"]
    assert report["spans"] == 3
    assert [server.get(span.path)["name"] for span in good] == ["good"] * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "empty"),
        (b'{"type": "summary"}', "neither OTLP nor messages"),
        (b"id,name\n1,a\n", "neither JSON nor OTLP"),
        (b"PK\x03\x04....", "zip archive"),
        (with_length(b"\x28\xb5\x2f\xfd...."), "zstd"),
        (gzip.compress(line(TestSpan("a")).encode())[:-20], "gzip data is cut short"),
        (protobuf(TestSpan("a"))[:-5], "cut short"),
        (line(TestSpan("größe")).encode("cp1252"), "Line 1 is not UTF-8"),
        (b'{"a":' * 50_000, "nests too deep"),
        (b'{"resourceSpans": 3}', '"resourceSpans" is not a list'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_the_cause(imported, content, cause):
    [reason] = refusals(imported(content)).values()
    assert cause in reason


def test_folders_and_standard_input(server, run_import, tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "a" / "b" / "one.PB").write_bytes(protobuf(TestSpan("one")))
    (tmp_path / "a" / "README.md").write_text("Traces.")
    (tmp_path / "a" / "._one.json").write_text("\0")
    result = run_import("a", "-", input=gzip.compress(line(TestSpan("two")).encode()))
    assert result.exit_code == 0
    assert result.stdout == f"Imported 2 spans from 2 files.\nSee the runs at {server.url}/\n"


def test_a_missing_file_or_server_is_an_error(run_import):
    assert "There is no file or folder nothing.json." in run_import("nothing.json").stderr
    result = run_import("-", "--url", f"127.0.0.1:{free_port()}", input=line(TestSpan("a")))
    assert (result.exit_code, "Cannot reach" in result.stderr) == (3, True)


def test_a_busy_server_is_asked_again(server, imported):
    attempts = []

    class BusyAtFirst(BaseHTTPRequestHandler):
        def do_POST(self):
            attempts.append(self.rfile.read(int(self.headers["content-length"])))
            if len(attempts) > 1:
                server.http.post(self.path, json=json.loads(attempts[-1])).raise_for_status()
            self.send_response(200 if len(attempts) > 1 else 503)
            self.send_header("retry-after", "0")
            self.end_headers()
            self.wfile.write(b"{}")

    span = TestSpan("patient")
    with HTTPServer(("127.0.0.1", 0), BusyAtFirst) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        report = imported(line(span), "--url", f"127.0.0.1:{proxy.server_port}")
        proxy.shutdown()
    assert (report["spans"], len(attempts), server.get(span.path)["name"]) == (1, 2, "patient")


@pytest.mark.parametrize("is_json", [True, False])
def test_a_large_resource_is_not_sent_again_for_each_of_its_scopes(server, tmp_path, monkeypatch, is_json):
    spans, note = [TestSpan(f"step {number}") for number in range(40)], "word " * 10_000
    if is_json:
        scopes = [trace_request([span])["resourceSpans"][0]["scopeSpans"][0] for span in spans]
        resource = {"attributes": [{"key": "note", "value": {"stringValue": note}}]}
        content = json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": scopes}]}).encode()
    else:
        each = ExportTraceServiceRequest.FromString(b"".join(map(protobuf, spans))).resource_spans
        resource = {"attributes": [{"key": "note", "value": {"string_value": note}}]}
        group = {"resource": resource, "scope_spans": [one.scope_spans[0] for one in each]}
        content = ExportTraceServiceRequest(resource_spans=[group]).SerializeToString()
    (tmp_path / "f").write_bytes(content)
    with Client(server.url) as client:
        monkeypatch.setattr(client, "send_otlp", send := Mock(wraps=client.send_otlp))
        (importer := Importer(client)).add(tmp_path / "f")
        assert (importer.finish().spans, importer.report.refused) == (40, 0)
    assert sum(len(call.args[1]) for call in send.call_args_list) < 2 * len(content)
    assert server.get(f"/traces/{spans[-1].trace_id}")["spans"][0]["name"] == "step 39"
