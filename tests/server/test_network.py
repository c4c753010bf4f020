"""A server that other machines may reach: TLS, a proxy in front, and the rate limit."""

import os
import subprocess
import sys
import time

import grpc
import httpx
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from support.projects import ADMIN_KEY, Project, server_admin
from support.server import RunningServer, refusal_to_start
from support.spans import TestSpan, trace_request

from butfor import Client
from butfor.client import ButforError

PUBLIC_URL = "https://butfor.shop.example"
NO_PROXY = [("grpc.enable_http_proxy", 0)]


def self_signed(folder, name):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=butfor"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return {"tls_cert": certificate, "tls_key": key}


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"), "server")


@pytest.fixture(scope="module")
def secure(tmp_path_factory, tls):
    limits = {"ingest_requests_per_second": 3, "ingest_mib_per_second": 1}
    folder = tmp_path_factory.mktemp("secure")
    with RunningServer(folder, admin_key=ADMIN_KEY, public_url=PUBLIC_URL, **tls, **limits) as server:
        yield server


@pytest.fixture
def project(secure):
    return Project(secure)


def export_one(exporter):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    provider.get_tracer("shop").start_span("checkout").end()
    provider.shutdown()


def test_stock_exporters_send_over_tls(secure, project, tls, monkeypatch):
    for overriding in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(overriding, raising=False)
    headers = {"authorization": f"Bearer {project.key('ingest')}"}
    trusted = grpc.ssl_channel_credentials(tls["tls_cert"].read_bytes())
    export_one(
        HttpExporter(f"{secure.url}/v1/traces", certificate_file=str(tls["tls_cert"]), headers=headers)
    )
    export_one(GrpcExporter(f"https://127.0.0.1:{secure.grpc_port}", credentials=trusted, headers=headers))
    assert project.caller("viewer").get("/stats") == {"spans": 2, "traces": 2}


def test_neither_port_answers_in_the_clear(secure):
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.1:{secure.port}/healthz", trust_env=False)
    with (
        grpc.insecure_channel(f"127.0.0.1:{secure.grpc_port}", NO_PROXY) as channel,
        pytest.raises(grpc.RpcError) as refusal,
    ):
        TraceServiceStub(channel).Export(ExportTraceServiceRequest(), timeout=10)
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE


def test_the_client_and_the_sdk_trust_only_the_authority_that_they_are_given(
    secure, project, tls, monkeypatch
):
    def failure(url):
        with pytest.raises(ButforError) as raised, Client(url, project.key("viewer")) as client:
            client.stats()
        return str(raised.value)

    assert "not trusted; OTEL_EXPORTER_OTLP_CERTIFICATE can name" in failure(secure.url)
    assert "write https://" in failure(secure.url.replace("https", "http"))
    for variable in ("OTEL_EXPORTER_OTLP_CERTIFICATE", "SSL_CERT_FILE"):
        for wrong in (tls["tls_key"], "absent.pem"):
            monkeypatch.setenv(variable, str(wrong))
            assert failure(secure.url) == f"{variable} names no readable certificate in PEM form."
        monkeypatch.delenv(variable)
    monkeypatch.setenv("SSL_CERT_FILE", str(tls["tls_cert"]))
    assert "is for another name" in failure(secure.url.replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", str(tls["tls_cert"]))
    script = "import butfor\nbutfor.init()\nwith butfor.task('refund'): pass"
    address = {"BUTFOR_URL": secure.url, "BUTFOR_KEY": project.key("ingest")}
    subprocess.run([sys.executable, "-c", script], env=os.environ | address, check=True, timeout=60)
    with Client(secure.url, project.key("viewer")) as client:
        assert client.stats() == {"spans": 1, "traces": 1}


def test_a_sender_with_a_wrong_key_shows_to_who_manages_the_server(secure, project):
    wrong = {"authorization": "Bearer bfk_mistyped"}
    assert project.caller("ingest").http.post("/v1/traces", json={}, headers=wrong).status_code == 401
    latest = server_admin(secure, project.id).get("/status")["refusals"][0]
    assert (latest["reason"], "not valid" in latest["example"]) == ("A request had no valid key", True)
    assert project.caller("admin").get("/status")["refusals"] == []
    project.caller("ingest").http.post("/v1/traces", json={}, headers={"Butfor-Project": "default"})
    (refusal,) = project.caller("admin").get("/status")["refusals"]
    assert refusal["reason"] == "A key sent spans to a project where it may not"


@pytest.mark.parametrize("role", ["verifier", "evaluator", "viewer", "developer", "auditor"])
def test_only_a_key_with_the_right_may_send(secure, project, tls, role):
    caller = project.caller(role)
    assert caller.http.post("/v1/traces", json=trace_request([TestSpan("work")])).status_code == 403
    trusted = grpc.ssl_channel_credentials(tls["tls_cert"].read_bytes())
    with (
        grpc.secure_channel(f"127.0.0.1:{secure.grpc_port}", trusted, NO_PROXY) as channel,
        pytest.raises(grpc.RpcError) as refusal,
    ):
        TraceServiceStub(channel).Export(ExportTraceServiceRequest(), metadata=[("x-api-key", caller.key)])
    assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "traces.shop.example"}, 200),
        ({"Host": "traces.shop.example", "Origin": "https://traces.shop.example"}, 200),
        ({"Host": "behind-the-proxy:4318", "Origin": PUBLIC_URL}, 200),
        ({"Origin": f"{PUBLIC_URL}.elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": ""}, 403),
    ],
)
def test_with_sign_in_any_host_name_serves_but_no_other_sites_page(project, headers, status):
    assert project.caller("viewer").http.get("/api/v1/stats", headers=headers).status_code == status


@pytest.mark.parametrize(("padding", "limit"), [(0, "3 requests a second"), (2**21, "1 MiB a second")])
def test_a_key_over_its_rate_is_told_to_wait_and_others_are_not(project, padding, limit):
    hasty, body = project.caller("ingest"), b"{}" + b" " * padding

    def post():
        return hasty.http.post("/v1/metrics", content=body, headers={"content-type": "application/json"})

    refusal = next(reply for reply in (post() for _ in range(200)) if reply.status_code != 200)
    assert (refusal.status_code, limit in refusal.json()["message"]) == (503, True)
    project.caller("ingest").send(TestSpan("another key's"))
    assert "rate limit" in project.caller("admin").get("/status")["refusals"][0]["reason"]
    time.sleep(2 * int(refusal.headers["retry-after"]))
    assert post().status_code == 200


@pytest.mark.embedded
def test_a_folder_that_had_sign_in_warns_when_it_is_served_without(tmp_path):
    with RunningServer(tmp_path, admin_key=ADMIN_KEY) as guarded:
        Project(guarded)
    assert "sign-in is off" not in guarded.log.read_text()
    with RunningServer(tmp_path) as opened:
        assert "sign-in is off" in opened.log.read_text()


def test_settings_that_would_leave_a_server_exposed_are_refused(tmp_path, tls):
    other = self_signed(tmp_path, "other")
    causes = {
        "Set BUTFOR_ADMIN_KEY": {"host": "0.0.0.0"},
        "needs 24 characters": {"host": "0.0.0.0", "admin_key": "letmein"},
        "needs both": {"tls_cert": tls["tls_cert"]},
        "is not the key of": tls | {"tls_key": other["tls_key"]},
        "holds no certificate in PEM form": tls | {"tls_cert": tls["tls_key"]},
        "seem to be swapped": {"tls_cert": tls["tls_key"], "tls_key": tls["tls_cert"]},
        "Cannot read the certificate": tls | {"tls_cert": tmp_path / "absent"},
    }
    for cause, settings in causes.items():
        assert cause in refusal_to_start(tmp_path, **settings)
