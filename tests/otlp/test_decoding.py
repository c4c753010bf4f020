import base64
import json
from pathlib import Path

import orjson
import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from butfor.server.model.raw import Event, Link, Origin, RawLog, RawSpan
from butfor.server.otlp import (
    Encoding,
    Malformed,
    TooLarge,
    check_metrics,
    decode_logs,
    decode_traces,
    limits,
)

TRACE, SPAN, OTHER = b"\xab" * 16, b"\xcd" * 8, b"\xef" * 8
GOLDEN = Path(__file__).parents[1] / "data" / "golden"
both = pytest.mark.parametrize("encoding", Encoding)


def pairs(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def span(**fields):
    return {"trace_id": TRACE, "span_id": SPAN, "name": "good"} | fields


def request(*spans, resource=()):
    scope = {"scope": {"name": "lib", "version": "2"}, "spans": spans}
    return ExportTraceServiceRequest(
        resource_spans=[{"resource": {"attributes": resource}, "scope_spans": [scope]}]
    )


def written(message, encoding):
    return (
        message.SerializeToString()
        if encoding is Encoding.PROTOBUF
        else json.dumps(MessageToDict(message)).encode()
    )


def decode(encoding, *spans, **envelope):
    return decode_traces(written(request(*spans, **envelope), encoding), encoding)


def json_body(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def json_span(**fields):
    return {"traceId": TRACE.hex(), "spanId": SPAN.hex(), "name": "good"} | fields


def delimited(number, content):
    return bytes([number << 3 | 2]) + AnyValue(bytes_value=content).SerializeToString()[1:]


def framed(*spans):
    return delimited(1, delimited(2, b"".join(delimited(2, one) for one in spans)))


GOOD = request(span()).resource_spans[0].scope_spans[0].spans[0].SerializeToString()


@both
def test_every_field_of_a_span_is_read(encoding):
    attributes = pairs(
        text={"string_value": "é"},
        blank={"string_value": ""},
        zero={"int_value": 0},
        least={"int_value": -(2**63)},
        no={"bool_value": False},
        half={"double_value": 0.5},
        nan={"double_value": float("nan")},
        low={"double_value": float("-inf")},
        raw={"bytes_value": b"\xff\x00"},
        unset={},
        mixed={"array_value": {"values": [{"int_value": 1}, {"kvlist_value": {"values": pairs(a={})}}]}},
    )
    sent = span(
        parent_span_id=OTHER,
        start_time_unix_nano=1735689600000000001,
        end_time_unix_nano=1735689600000000003,
        kind=3,
        status={"code": 2, "message": "failed"},
        attributes=attributes,
        events=[{"name": "exception", "time_unix_nano": 5, "attributes": pairs(n={"int_value": 1})}],
        links=[{"trace_id": TRACE, "span_id": OTHER}, {"trace_id": bytes(16), "span_id": OTHER}],
        trace_state="a=b",
        dropped_attributes_count=1,
        dropped_events_count=2,
        dropped_links_count=4,
    )
    decoded = decode(encoding, sent, span(), resource=pairs(host={"string_value": "a"}))
    values = {"text": "é", "blank": "", "zero": 0, "least": -(2**63), "no": False, "half": 0.5}
    values |= {"nan": "NaN", "low": "-Infinity", "raw": "/wA=", "unset": None, "mixed": [1, {"a": None}]}
    assert decoded.records[0] == RawSpan(
        TRACE.hex(),
        SPAN.hex(),
        OTHER.hex(),
        "good",
        1735689600000000001,
        1735689600000000003,
        values,
        Origin({"host": "a"}, "lib", "2"),
        otel_kind=3,
        status_code=2,
        status_message="failed",
        events=[Event("exception", 5, {"n": 1})],
        links=[Link(TRACE.hex(), OTHER.hex())],
        trace_state="a=b",
        dropped=7,
    )
    assert decoded.records[0].origin is decoded.records[1].origin


@both
def test_log_records_fall_back_on_older_fields(encoding):
    records = [
        {"trace_id": TRACE, "span_id": SPAN, "event_name": "new", "time_unix_nano": 1, "severity_number": 9},
        {
            "trace_id": TRACE,
            "observed_time_unix_nano": 2,
            "attributes": [{"key": "event.name", "value": {"string_value": "old"}}],
            "body": {"kvlist_value": {"values": pairs(content={"string_value": "Hi"})}},
        },
    ]
    sent = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": records}]}])
    assert decode_logs(written(sent, encoding), encoding).records == [
        RawLog(TRACE.hex(), SPAN.hex(), Event("new", 1, {}), Origin(), 9),
        RawLog("", "", Event("old", 2, {"event.name": "old"}, {"content": "Hi"}), Origin()),
    ]


@pytest.mark.parametrize("snake_case", [False, True])
def test_real_payloads_read_the_same_in_both_encodings(snake_case):
    payloads = sorted(GOLDEN.glob("*/traces-*.pb"))
    assert payloads
    for payload in payloads:
        body = payload.read_bytes()
        as_json = MessageToDict(
            ExportTraceServiceRequest.FromString(body), preserving_proto_field_name=snake_case
        )
        decoded = decode_traces(body, Encoding.PROTOBUF)
        assert not decoded.rejections
        assert decode_traces(orjson.dumps(as_json), Encoding.JSON) == decoded


@both
@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"trace_id": bytes(16)}, "trace id"),
        ({"trace_id": b"short"}, "trace id"),
        ({"span_id": b""}, "span id"),
        ({"start_time_unix_nano": 2**63}, "time"),
        ({"events": [{"time_unix_nano": 2**64 - 1}]}, "time"),
    ],
)
def test_a_bad_span_costs_only_itself(encoding, fields, reason):
    decoded = decode(encoding, span(), span(name="private", **fields), span())
    assert [record.name for record in decoded.records] == ["good", "good"]
    [rejection] = decoded.rejections
    assert reason in rejection.reason
    assert rejection.example == "span 2 of 3"


@both
def test_what_is_odd_but_harmless_is_mended(encoding):
    [read] = decode(
        encoding, span(parent_span_id=bytes(8), kind=77, status={"code": 9}, end_time_unix_nano=7)
    ).records
    assert (read.parent_id, read.otel_kind, read.status_code, read.start_ns) == ("", 0, 0, 7)


@both
def test_a_secret_in_bytes_is_redacted_before_base64_hides_it(encoding):
    [read] = decode(encoding, span(attributes=pairs(raw={"bytes_value": b"password=abc"}))).records
    assert base64.b64decode(read.attributes["raw"]) == b"password=[REDACTED]"


def test_text_cut_inside_a_character_keeps_its_span():
    body = request(
        span(name="a€b", attributes=pairs(n={"int_value": 3})), resource=pairs(h={"string_value": "€"})
    )
    [read] = decode_traces(
        body.SerializeToString().replace("€".encode(), b"\xe2\x82."), Encoding.PROTOBUF
    ).records
    assert (read.name, read.attributes, read.origin.resource) == ("a\ufffd.b", {"n": 3}, {"h": "\ufffd."})


def test_a_corrupt_protobuf_span_costs_only_itself():
    decoded = decode_traces(framed(b"\xff\xff", GOOD), Encoding.PROTOBUF)
    assert (len(decoded.records), decoded.rejections[0].reason) == (1, "it is not valid protobuf")


def nested(encoding, levels):
    if encoding is Encoding.JSON:
        value = {"intValue": 1}
        for _ in range(levels):
            value = {"kvlistValue": {"values": pairs(k=value)}}
        return json_body(json_span(events=[{"attributes": pairs(k=value)}]), json_span())
    value = b"\x18\x01"
    for _ in range(levels):
        value = delimited(6, delimited(1, delimited(1, b"k") + delimited(2, value)))
    return framed(GOOD + delimited(11, delimited(3, delimited(1, b"k") + delimited(2, value))), GOOD)


@both
@pytest.mark.parametrize(("levels", "refused"), [(32, 0), (33, 1), (150, 1)])
def test_the_depth_limit_is_the_same_in_both_encodings(encoding, levels, refused):
    decoded = decode_traces(nested(encoding, levels), encoding)
    assert [rejection.reason for rejection in decoded.rejections] == [limits.TOO_DEEP] * refused
    assert len(orjson.loads(orjson.dumps(decoded.records))) == 2 - refused


def test_a_span_with_too_many_values_costs_only_itself():
    many = limits.MAX_RECORD_VALUES + 1
    for decoded in (
        decode_traces(framed(GOOD + b"\x4a\x00" * many, GOOD), Encoding.PROTOBUF),
        decode_traces(json_body(json_span(attributes=[0] * many), json_span()), Encoding.JSON),
    ):
        assert (len(decoded.records), decoded.rejections[0].reason) == (1, limits.TOO_MANY_VALUES)


def test_a_very_large_span_is_read_whole():
    [read] = decode(Encoding.PROTOBUF, span(attributes=pairs(text={"string_value": "é" * 2**20}))).records
    assert read.attributes == {"text": "é" * 2**20}


def test_requests_with_too_much_in_them_are_refused_whole():
    with pytest.raises(TooLarge, match="250,000"):
        decode_traces(delimited(1, delimited(2, b"\x12\x00" * 10**7)), Encoding.PROTOBUF)
    with pytest.raises(TooLarge, match="250,000 spans"):
        decode_traces(json_body(*[0] * 250_001), Encoding.JSON)
    with pytest.raises(TooLarge, match="3,000,000 attributes"):
        decode_traces(json_body(*[json_span(events=[0] * 490_000)] * 7), Encoding.JSON)
    with pytest.raises(TooLarge, match="JSON objects"):
        decode_traces(b"[" * 10**7, Encoding.JSON)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"intValue": 107505301260286111}, 107505301260286111),
        ({"intValue": "1e3"}, 1000),
        ({"intValue": str(2**64 + 1)}, str(2**64 + 1)),
        ({"intValue": 1e21}, 1e21),
        ({"doubleValue": "0.5"}, 0.5),
        ({"doubleValue": float("nan")}, "NaN"),
        ({"boolValue": "false"}, False),
        ({"stringValue": "cut \ud83e here 🙂"}, "cut \ufffd here 🙂"),
        ({"stringValue": None, "intValue": "1"}, 1),
        ({"bytesValue": {"0": 255, "1": 0}}, "/wA="),
        ({"arrayValue": {}}, []),
        ({"futureValue": 1}, None),
    ],
)
def test_json_values_as_senders_write_them(value, expected):
    [read] = decode_traces(json_body(json_span(attributes=pairs(a=value))), Encoding.JSON).records
    assert repr(read.attributes) == repr({"a": expected})


def test_json_with_a_byte_order_mark_upper_case_ids_and_old_names():
    sent = json_span(traceId=TRACE.hex().upper(), kind="client", status={"code": "ERROR"}, future={"a": 1})
    sent["startTimeUnixNano"] = {"low": -1, "high": 1}
    scope = {"instrumentationLibrary": {"name": "old"}, "spans": [sent]}
    body = json.dumps({"resourceSpans": [{"instrumentationLibrarySpans": [scope]}]}).encode("utf-8-sig")
    [read] = decode_traces(body, Encoding.JSON).records
    assert (read.trace_id, read.otel_kind, read.status_code) == (TRACE.hex(), 3, 2)
    assert (read.start_ns, read.origin.scope_name) == (2**33 - 1, "old")


@pytest.mark.parametrize(
    ("body", "encoding", "cause"),
    [
        (b'{"resourceSpans": [', Encoding.JSON, "line 1, column 20"),
        (b"[]", Encoding.JSON, "not a JSON object"),
        (b'{"resourceSpans": {}}', Encoding.JSON, "not a list"),
        (b'{"resourceLogs": [{}]}', Encoding.JSON, "/v1/logs"),
        (b"[" * 100_000, Encoding.JSON, "nests too deep"),
        (framed(GOOD), Encoding.JSON, "looks like protobuf"),
        (json_body(json_span()), Encoding.PROTOBUF, "looks like JSON"),
        (b"\x1f\x8b\x08", Encoding.PROTOBUF, "looks like gzip"),
        (framed(GOOD)[:-1], Encoding.PROTOBUF, "middle of a field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_request_names_the_cause(body, encoding, cause):
    with pytest.raises(Malformed, match=cause):
        decode_traces(body, encoding)


@both
def test_empty_requests_and_metrics_are_accepted(encoding):
    assert decode_traces(b"", encoding).records == []
    metrics = ExportMetricsServiceRequest(
        resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "m"}]}]}]
    )
    check_metrics(written(metrics, encoding), encoding)
    with pytest.raises(Malformed):
        check_metrics(b"\xff" * 40, encoding)


FIELDS = [
    "attributes",
    "events",
    "links",
    "status",
    "kind",
    "name",
    "startTimeUnixNano",
    "parentSpanId",
    "body",
]
INNER = ["key", "value", "values", "intValue", "doubleValue", "boolValue", "bytesValue", "arrayValue", "code"]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS + INNER), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=400, deadline=None)
@given(st.sampled_from(FIELDS + INNER), anything)
def test_no_json_in_one_span_harms_another(field, value):
    odd = json_span(**{field: value}) if field in FIELDS else json_span(attributes=pairs(a={field: value}))
    decoded = decode_traces(json_body(odd, json_span()), Encoding.JSON)
    assert len(decoded.records) + len(decoded.rejections) == 2
    assert orjson.loads(orjson.dumps(decoded.records))[-1]["name"] == "good"


@settings(max_examples=400, deadline=None)
@given(st.binary(max_size=12))
def test_no_bytes_in_one_span_harm_another(noise):
    decoded = decode_traces(framed(GOOD + noise, GOOD + delimited(9, noise), GOOD), Encoding.PROTOBUF)
    assert len(decoded.records) + len(decoded.rejections) == 3
    assert orjson.loads(orjson.dumps(decoded.records))[-1]["name"] == "good"
