"""What leaves as OTLP is what came, less secrets."""

import copy
import json
import random
from base64 import b64encode

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.mapped import GOLDEN
from support.parts import preparer_for

from butfor.server.model.raw import Event, Link, Origin, RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.otlp import Encoding, decode_logs, decode_traces
from butfor.server.otlp.to_protobuf import as_json, logs_request, trace_request
from butfor.server.store.sent_rows import SentRows

PROJECT = Scope("default", "admin")
TRACE, SPAN = "ab" * 16, "cd" * 8
PICTURE = b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(6000)).decode()


def through_the_store(stores, spans, logs=(), scope=PROJECT):
    trace_ids, preparer = {one.trace_id for one in (*spans, *logs)}, preparer_for(stores)
    rows = preparer.span_rows(scope, copy.deepcopy(spans)) + preparer.log_rows(scope, copy.deepcopy(logs))
    stores.writer.write(scope, rows).result()
    found = [row.record for row in SentRows(stores.engine, stores.blobs).of_traces(PROJECT, trace_ids)]
    return (
        trace_request(one for one in found if isinstance(one, RawSpan)),
        logs_request(one for one in found if isinstance(one, RawLog)),
    )


def typed(pairs):
    return {pair.key: pair.value for pair in pairs}


def spans_in(request):
    """Read from the protobuf itself, so that no fault of the decoder hides one of the encoder."""
    return {
        (span.trace_id, span.span_id): (
            (span.parent_span_id, span.name, span.kind, span.trace_state),
            (span.start_time_unix_nano, span.end_time_unix_nano, span.status.code, span.status.message),
            typed(span.attributes),
            [(event.name, event.time_unix_nano, typed(event.attributes)) for event in span.events],
            [(link.trace_id, link.span_id, typed(link.attributes)) for link in span.links],
            (typed(group.resource.attributes), scope.scope.name, scope.scope.version),
        )
        for group in request.resource_spans
        for scope in group.scope_spans
        for span in scope.spans
    }


def logs_in(request):
    return [
        (log.trace_id, log.span_id, log.severity_number, log.body, typed(log.attributes), scope.scope.name)
        for group in request.resource_logs
        for scope in group.scope_logs
        for log in scope.log_records
    ]


def test_what_the_frameworks_sent_comes_out_the_same(stores):
    sent, sent_logs = ExportTraceServiceRequest(), ExportLogsServiceRequest()
    for path in sorted(GOLDEN.glob("*/*.pb")):
        (sent if path.name.startswith("traces") else sent_logs).MergeFromString(path.read_bytes())
    spans = decode_traces(sent.SerializeToString(), Encoding.PROTOBUF).records
    logs = decode_logs(sent_logs.SerializeToString(), Encoding.PROTOBUF).records

    traces, logs_again = through_the_store(stores, spans, logs)

    expected, found = spans_in(sent), spans_in(traces)
    assert len(expected) > 500 and found.keys() == expected.keys()
    differing = [key for key in expected if found[key] != expected[key]]
    assert all("[REDACTED" in str(found[key]) for key in differing) and len(differing) < 10
    expected_logs, found_logs = logs_in(sent_logs), logs_in(logs_again)
    assert len(found_logs) == len(expected_logs) > 20
    for log, again in zip(expected_logs, found_logs, strict=True):
        assert again == log


VALUES = {
    "text": "naïve \U0001f600\n\0",
    "empty": "",
    "digits": "12",
    "zero": 0,
    "least": -(2**63),
    "whole.double": 2.0,
    "large.double": 1e300,
    "no": False,
    "nothing": None,
    "list": [1, 1.0, True, "", [], {}, None],
    "map": {"deep": {"er": [{"x": 0.1}]}},
    "long": "word " * 20_000,
    "input.value": json.dumps(
        [{"url": f"data:image/png;base64,{PICTURE}"}, {"type": "blob", "data": PICTURE}]
    ),
    "picture": {"inline_data": {"mime_type": "image/png", "data": PICTURE}},
    "foreign": "butfor-media:" + "0" * 64,
}


@pytest.mark.parametrize("encoding", Encoding)
def test_every_type_large_values_and_files_survive(stores, encoding):
    trace_id = f"{len(encoding.value):032x}"
    origin = Origin({"service.name": "shop", "ratio": 1.0}, "library", "1.2", {"flag": True})
    span = RawSpan(
        *(trace_id, SPAN, "ef" * 8, "step", 1, 2, VALUES, origin, 3, 2, "It broke"),
        *([Event("exception", 5, VALUES)], [Link(TRACE, SPAN, {"n": 1.0})], "vendor=1", 7),
    )
    log = RawLog(trace_id, SPAN, Event("gen_ai.choice", 9, VALUES, ["word " * 20_000]), origin, 17)

    requests = through_the_store(stores, [span, span], [log, log])

    traces, logs = (
        as_json(one) if encoding is Encoding.JSON else one.SerializeToString() for one in requests
    )
    ([span_again], [log_again]) = decode_traces(traces, encoding).records, decode_logs(logs, encoding).records
    assert (span_again, log_again) == (span, log)
    for attributes in span_again.attributes, span_again.events[0].attributes, log_again.event.attributes:
        assert json.dumps(attributes, sort_keys=True) == json.dumps(VALUES, sort_keys=True)  # 1 is not 1.0


def test_no_token_or_secret_leaves_and_the_tenant_of_the_key_does(stores):
    token, key = "eyJhbGciOiJFZERTQSJ9.eyJpc3MiOiJ4In0." + "c2ln" * 20, "sk-proj-" + "Zq3x" * 12
    carried = {"butfor.attestation.identity": token, "butfor.attestation.decision": token}
    attributes = carried | {"butfor.tenant": "other", "note": f"use {key}"}
    span = RawSpan(
        TRACE, SPAN, "", "step", 1, 2, attributes, Origin(carried), events=[Event("e", 1, carried)]
    )

    traces, _ = through_the_store(stores, [span], scope=Scope("default", "ingest", tenant="acme"))

    sent = traces.SerializeToString()
    assert not any(text.encode() in sent for text in (token[:30], key, "butfor.attestation"))
    [again] = decode_traces(sent, Encoding.PROTOBUF).records
    assert (again.attributes["butfor.tenant"], again.attributes["butfor.claimed.tenant"]) == ("acme", "other")
