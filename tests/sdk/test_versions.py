"""What one release sends or hands out, and another reads: the contract's version, and tokens."""

from decimal import Decimal

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub
from support.spans import TestSpan, otlp_attributes, trace_request

import butfor

VERSION = "butfor.contract.version"
NEWER = f"{VERSION} is above 1, the latest that this server reads. Upgrade it"

# Made by the first release. It must never be made anew.
FIRST_TOKEN = (
    "bf1.eyJ0cmFjZSI6eyJ0cmFjZXBhcmVudCI6IjAwLTBkZDAxNGMxNzBkMWNmNTAyYTY3MTMwOTdkNmQzNWRkLTZiNTZlMGI4ZWQw"
    "MzJmYmItMDMifSwiY29udGV4dCI6eyJidXRmb3IudGFzay5pZCI6IlQtNyIsInVzZXIuaWQiOiJ1LTE3IiwiYnV0Zm9yLmtleS5v"
    "cmRlciI6IkEtMSJ9LCJhY3Rpb24iOnsiaWQiOiJhY3QtNTVjZGE3Nzk1NTE1NDQzYzhmNGNkNmY1OTZiYWI5ZDMiLCJuYW1lIjoi"
    "cGF5IiwiYXJndW1lbnRzIjp7Im9yZGVyIjoiQS0xIiwiYW1vdW50IjoiMTIuNTAifSwiZGlnZXN0Ijoic2hhMjU2OjUxOGZkNTAz"
    "YzZhMjJkNGFhOTNkNTEwMDUzOWMxMjk4ZmNiZmJkODQyN2YwZmZkODBmM2MzYjJhNGU4YmJhZTAiLCJzYWx0IjoiOTZlMzYzYzVl"
    "MGU2MGExNzMwODNiNzA5Y2I5YTMzOTIiLCJrZXkiOiJhY3QtNTVjZGE3Nzk1NTE1NDQzYzhmNGNkNmY1OTZiYWI5ZDMiLCJkZWNp"
    "c2lvbiI6eyJpZCI6ImRlYy0yNDRlYjk4NDYxNzU0OTAzODFiZjQwY2RjMGIyZTRhYSIsIm91dGNvbWUiOiJlc2NhbGF0ZSJ9fX0"
)


def stating(version):
    return TestSpan("run", resource={"service.name": "shop", VERSION: version})


def is_stored(server, span):
    return server.http.get(f"/api/v1{span.path}").status_code == 200


def refusals(server):
    return {one["reason"]: one["example"] for one in server.get("/status")["refusals"]}


def test_the_sdk_states_its_version_whatever_the_mask_does():
    with butfor.record_spans(mask=lambda name, value: None) as spans:
        butfor.step("any").end()
    [sent] = ExportTraceServiceRequest.FromString(butfor.otlp_body(spans)).resource_spans
    assert {pair.key: pair.value.int_value for pair in sent.resource.attributes} == {VERSION: 1}


@pytest.mark.parametrize("version", [1, "1", 1.0])
def test_version_1_is_stored_as_none_is(server, version):
    server.send(span := stating(version))
    assert server.get(span.path)["resource"] == {"service.name": "shop"}


@pytest.mark.parametrize("path", ["/v1/traces", "/api/v1/trajectories"])
@pytest.mark.parametrize("place", ["resource", "scope"])
def test_a_request_of_a_newer_contract_is_refused_whole(server, path, place):
    request = trace_request([span := TestSpan("run")])
    [group] = request["resourceSpans"]
    header = group["resource"] if place == "resource" else group["scopeSpans"][0]["scope"]
    header["attributes"] = otlp_attributes({VERSION: "2"})
    reply = server.http.post(path, json=request)
    assert (reply.status_code, NEWER in reply.text, is_stored(server, span)) == (422, True, False)


def test_over_grpc_that_is_a_failed_precondition(server):
    resource = {"attributes": [{"key": VERSION, "value": {"int_value": 2}}]}
    scopes = [{"spans": [{"trace_id": b"t" * 16, "span_id": b"s" * 8}]}]
    request = ExportTraceServiceRequest(resource_spans=[{"resource": resource, "scope_spans": scopes}])
    with (
        grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel,
        pytest.raises(grpc.RpcError, match=NEWER) as refusal,
    ):
        TraceServiceStub(channel).Export(request, timeout=30)
    assert refusal.value.code() == grpc.StatusCode.FAILED_PRECONDITION


@pytest.mark.parametrize(
    ("version", "cause"),
    [(2, NEWER), *((bad, f"{VERSION} is not a whole number from 1 up") for bad in ("v1", 0, 1.5, True))],
)
def test_in_a_collectors_request_it_costs_no_other_sender(server, version, cause):
    spans = [stating(version), TestSpan("run")]
    reply = server.http.post("/v1/traces", json=trace_request(spans)).raise_for_status().json()
    message = f"Refused span 1 of 2: in its resource, {cause}."
    assert reply == {"partialSuccess": {"rejectedSpans": "1", "errorMessage": message}}
    assert [is_stored(server, span) for span in spans] == [False, True]
    assert f"A record was refused: in its resource, {cause}" in refusals(server)


def test_a_later_sdk_is_told_why_and_keeps_its_evidence(programs, server):
    later = "from butfor.contract import attributes; attributes.LATEST_VERSION = 2\n"
    pays = "butfor.init(); butfor.guardrail('pii', keys={'order': ORDER}).end()\n"
    assert programs.run(later, pays, "print(butfor.flush())") == "False"
    assert f"(HTTP 422: The spans are of a newer contract: {NEWER}). Only evidence waits" in programs.log
    assert (len(programs.spooled()), server.search(programs.order)) == (1, [])
    assert NEWER in refusals(server)["A request was of a newer contract than this server reads"]
    programs.run("butfor.init(); butfor.step('after a rollback', keys={'order': ORDER}).end()")
    assert (len(programs.spooled()), len(server.search(programs.order))) == (1, 1)


def test_a_library_of_a_newer_contract_is_named_and_holds_up_no_other_span(programs, server):
    programs.run("""
        from opentelemetry import trace
        from butfor.sdk.export import sender
        sender.INTERVAL_SECONDS = 60  # so that the flushes alone make the batches
        butfor.init()
        butfor.flush()
        later = trace.get_tracer("later", attributes={"butfor.contract.version": 2})
        later.start_span("alone").end()
        butfor.flush()
        later.start_span("among others").end()
        butfor.step("old", keys={"order": ORDER}).end()
        butfor.flush()
    """)
    assert f"cannot read spans (HTTP 422: The spans are of a newer contract: {NEWER})" in programs.log
    assert f"left spans out. Refused span 1 of 2: in its scope, {NEWER}." in programs.log
    assert (len(server.search(programs.order)), programs.spooled()) == (1, [])


@butfor.action(policy=lambda _: butfor.Decision.escalate(), withhold=["iban"])
def pay(order: str, amount: Decimal, iban: str, idempotency_key: str):
    return order, amount, idempotency_key


def test_a_token_of_the_first_release_is_resumed(butfor_spans):
    with pay.resume(FIRST_TOKEN, iban="DE89370400440532013000") as run:
        assert (run.allowed, run.proposal.task_id, run.proposal.user) == (False, "T-7", "u-17")
        run.approve(approver="maria")
        assert run.execute() == ("A-1", Decimal("12.50"), "act-55cda7795515443c8f4cd6f596bab9d3")


def test_a_token_of_a_later_format_is_refused_as_such():
    with pytest.raises(butfor.BadTokenError, match="A later release"), pay.resume("bf2" + FIRST_TOKEN[3:]):
        pass
