import gzip
import json
import random
import zlib

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

from butfor.server.otlp import (
    Encoding,
    Inflater,
    Malformed,
    Rejection,
    TooLarge,
    Unsupported,
    error_reply,
    export_reply,
)

BODY = random.Random(1).randbytes(40_000) + b"a" * 40_000


def inflate(encoding, body, limit=80_000, step=10**9):
    inflater = Inflater(encoding, limit)
    for at in range(0, len(body), step):
        inflater.feed(body[at : at + step])
    return inflater.finish()


COMPRESSED = {
    "": BODY,
    "GZIP": gzip.compress(BODY),
    "gzip": gzip.compress(BODY[:10]) + gzip.compress(b"") + gzip.compress(BODY[10:]),
    "deflate": zlib.compress(BODY),
    "Deflate": zlib.compress(BODY, wbits=-15),
}


@pytest.mark.parametrize("step", [1, 1000, 10**9])
@pytest.mark.parametrize("encoding", COMPRESSED)
def test_a_body_is_inflated_however_it_is_cut_into_chunks(encoding, step):
    assert inflate(encoding, COMPRESSED[encoding], step=step) == BODY


@pytest.mark.parametrize("encoding", COMPRESSED)
def test_one_byte_over_the_limit_is_refused_before_the_end(encoding):
    with pytest.raises(TooLarge, match="79,999 bytes"):
        Inflater(encoding, 79_999).feed(COMPRESSED[encoding])


@pytest.mark.parametrize(
    ("encoding", "body", "cause"),
    [
        ("gzip", COMPRESSED["gzip"][:-1], "cut short"),
        ("gzip", b"{}", "not gzip"),
        ("gzip", COMPRESSED["gzip"] + b"more", "not gzip"),
        ("deflate", COMPRESSED["deflate"] + b"more", "after its end"),
    ],
    ids=["cut", "plain", "gzip-and-more", "deflate-and-more"],
)
def test_a_damaged_body_names_the_cause(encoding, body, cause):
    with pytest.raises(Malformed, match=cause):
        inflate(encoding, body)


def test_an_unknown_compression_is_named():
    with pytest.raises(Unsupported, match="'zstd'"):
        Inflater("zstd", 1)


def test_full_success_leaves_partial_success_unset():
    assert [export_reply("traces", [], encoding) for encoding in Encoding] == [b"", b"{}"]


def test_partial_success_counts_and_groups_the_rejections():
    rejections = [
        Rejection("no id", "span 1 of 9"),
        Rejection("deep", "span 2 of 9"),
        Rejection("no id", "x"),
    ]
    message = "Refused span 1 of 9 and 1 more: no id. Refused span 2 of 9: deep."
    reply = json.loads(export_reply("traces", rejections, Encoding.JSON))
    assert reply == {"partialSuccess": {"rejectedSpans": "3", "errorMessage": message}}
    partial = ExportLogsServiceResponse.FromString(
        export_reply("logs", rejections, Encoding.PROTOBUF)
    ).partial_success
    assert (partial.rejected_log_records, partial.error_message) == (3, message)


def test_an_error_is_an_rpc_status():
    assert json.loads(error_reply("Busy.", 503, Encoding.JSON)) == {"code": 14, "message": "Busy."}
    status = Status.FromString(error_reply("Bad \ud83e.", 400, Encoding.PROTOBUF))
    assert (status.code, status.message) == (3, "Bad \ufffd.")
    assert status.details[0].type_url.endswith("google.rpc.BadRequest")
