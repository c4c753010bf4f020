"""One attempt at a real receiver that answers in each of the ways that backends do."""

import json
from contextlib import closing

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from support.otlp_backend import OtlpBackend

from butfor.server.forwarding.delivery import PATIENCE, Delivery, HeldUpError
from butfor.server.forwarding.model import BackendRow
from butfor.server.forwarding.transports import transport_to
from butfor.server.model.raw import Event, Origin, RawLog, RawSpan
from butfor.server.store.sent_rows import SentRow

KEY = "Bearer swordfish-0123"
PROTOBUF, JSON = {"content-type": "application/x-protobuf"}, {"content-type": "application/json"}
Code = grpc.StatusCode


def span(name, **attributes):
    return RawSpan("ab" * 16, "cd" * 8, "", name, 1, 2, attributes, Origin())


def spans(count):
    return [span(f"s{number}") for number in range(count)]


LOG = RawLog("", "", Event("", 1, {}, "words"), Origin())


def attempt(backend, records, failures=0):
    """The tally, the places of the rows that are dealt with, and the answer that held up the rest."""
    row = BackendRow("id", "name", backend.url, 0, backend.protocol, {"authorization": KEY})
    with closing(transport_to(row, 30)) as transport:
        done = set()
        delivery = Delivery(
            transport, done, failures, lambda: span("test"), lambda row: row.record.attributes.clear()
        )
        try:
            delivery.deliver([SentRow(place, record, None, []) for place, record in enumerate(records)])
        except HeldUpError as error:
            return delivery.tally, done, error.answer
    return delivery.tally, done, None


def asking_for(seconds):
    status = Status()
    status.details.add().Pack(RetryInfo(retry_delay={"seconds": seconds}))
    return [("grpc-status-details-bin", status.SerializeToString())]


@pytest.mark.parametrize(
    ("protocol", "answer", "says", "retry_seconds"),
    [
        ("http", (429, {"retry-after": "7"}, b""), "429", 7),
        ("http", (503, {}, b""), "503", None),
        ("http", (500, {}, b""), "500", None),
        ("http", (401, JSON, json.dumps({"error": f"bad key {KEY[7:]}"}).encode()), "bad key [header]", None),
        ("http", (403, {}, b""), "Check the key", None),
        ("http", (404, {}, b""), "Check its address", None),
        ("http", (415, {}, b""), "415", None),
        ("http", (307, {"location": "/v1/logs"}, b""), "not followed", None),
        ("http", (200, {"content-type": "text/html"}, b"<p>Sign in"), "a web page", None),
        ("http", (400, PROTOBUF, Status(message="No project id").SerializeToString()), "No project id", None),
        ("http", (413, {}, b""), "413", None),
        ("grpc", (Code.UNAVAILABLE, "", []), "UNAVAILABLE", None),
        ("grpc", (Code.RESOURCE_EXHAUSTED, "Slow down", asking_for(9)), "Slow down", 9),
        ("grpc", (Code.RESOURCE_EXHAUSTED, "Over quota", []), "Over quota", None),
        ("grpc", (Code.UNAUTHENTICATED, f"{KEY} is unknown", []), "[header] is unknown", None),
        ("grpc", (Code.INVALID_ARGUMENT, "No tenant", []), "No tenant", None),
    ],
)
def test_a_backend_that_takes_nothing_costs_nothing(protocol, answer, says, retry_seconds):
    with OtlpBackend(protocol, lambda *_: answer) as backend:
        tally, done, held = attempt(backend, [*spans(100), LOG], PATIENCE)

    assert (tally.sent, tally.refused, done) == (0, 0, set())
    assert says in held.sentence and "swordfish" not in held.sentence
    assert held.retry_seconds == retry_seconds
    assert backend.requests <= 25 and not backend.logs


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_nothing_is_lost_to_a_backend_that_is_down(protocol):
    with OtlpBackend(protocol, is_down=True) as backend:
        tally, done, held = attempt(backend, spans(3), PATIENCE)
    assert (tally.refused, done, held.kind in ("broken", "busy")) == (0, set(), True)


@pytest.mark.parametrize(
    ("protocol", "refusal", "failures"),
    [
        ("http", (400, {}, b""), 0),
        ("http", (500, {}, b""), PATIENCE),
        ("grpc", (Code.INVALID_ARGUMENT, "", []), 0),
        ("grpc", (Code.INTERNAL, "", []), PATIENCE),
    ],
)
def test_only_the_poisonous_spans_are_given_up(protocol, refusal, failures):
    def answer(records, headers):
        assert headers["authorization"] == KEY
        return refusal if any(getattr(one, "name", "") in ("s0", "s17") for one in records) else None

    with OtlpBackend(protocol, answer) as backend:
        tally, done, held = attempt(backend, [*spans(40), LOG], failures)

    assert (tally.sent, tally.refused, len(done), held) == (39, 2, 41, None)
    assert [name for name in backend.names if name != "test"] == [
        f"s{n}" for n in range(40) if n not in (0, 17)
    ]
    assert len(backend.logs) == 1 and "refused a record" in tally.loss


def test_a_span_that_was_refused_in_a_bad_moment_is_not_given_up():
    with OtlpBackend(answer=lambda *_: (400, {}, b"") if backend.requests <= 4 else None) as backend:
        tally, _, held = attempt(backend, spans(4))
    assert (tally.sent, tally.refused, held) == (4, 0, None)


def test_spans_under_suspicion_are_not_given_up_when_the_backend_goes_down():
    def answer(records, _):
        """It is up only for the tests before and after the search for records at fault."""
        return None if records[0].name == "test" and len(backend.spans) < 2 else (500, {}, b"")

    with OtlpBackend(answer=answer) as backend:
        tally, done, held = attempt(backend, spans(4), PATIENCE)
    assert (tally.refused, done, held and held.kind) == (0, set(), "broken")


def test_too_large_a_batch_is_split_and_too_large_a_span_goes_without_its_content():
    records = [span(f"s{n}", text="x" * size) for n, size in enumerate((3 * 2**20, 3 * 2**20, 5 * 2**20, 1))]
    with OtlpBackend("grpc") as backend:  # which takes 4 MiB
        tally, _, held = attempt(backend, records)

    assert (tally.sent, tally.trimmed, tally.refused, held) == (4, 1, 0, None)
    assert [len(one.attributes.get("text", "")) for one in backend.spans] == [3 * 2**20, 3 * 2**20, 0, 1]


@pytest.mark.parametrize(
    "reply",
    [
        (JSON, b'{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "Too old"}}'),
        (
            PROTOBUF,
            ExportTraceServiceResponse(
                partial_success={"rejected_spans": 2, "error_message": "Too old"}
            ).SerializeToString(),
        ),
    ],
)
def test_a_partial_success_is_counted_and_not_sent_again(reply):
    with OtlpBackend(answer=lambda *_: (200, *reply)) as backend:
        tally, done, held = attempt(backend, spans(5))
    assert (tally.sent, tally.refused, len(done), held, backend.requests) == (3, 2, 5, None, 1)
    assert "Too old" in tally.loss


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_log_records_do_not_hold_up_a_backend_for_traces_alone(protocol):
    with OtlpBackend(protocol, takes_logs=False) as backend:
        tally, done, held = attempt(backend, [LOG, *spans(2)])
    assert (backend.names, tally.refused, len(done), held) == (["s0", "s1"], 1, 3, None)
    assert "no log records" in tally.loss


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_a_missing_file_of_authorities_is_named(protocol, monkeypatch, tmp_path):
    with OtlpBackend(protocol) as backend:
        backend.url = backend.url.replace("http:", "https:")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        _, done, held = attempt(backend, spans(1))
    assert (done, held.sentence) == (set(), "The file that SSL_CERT_FILE names cannot be read.")


def test_log_records_wait_while_the_path_is_wrong():
    with OtlpBackend() as backend:
        backend.url += "/wrong"
        tally, done, held = attempt(backend, [LOG])
    assert (tally.refused, done, held.kind) == (0, set(), "missing")


def test_spans_that_went_are_done_although_the_log_records_must_wait():
    busy = 503, {}, b""
    with OtlpBackend(answer=lambda records, _: busy if records == [LOG] else None) as backend:
        tally, done, held = attempt(backend, [LOG, *spans(2)])
    assert (tally.sent, done, held.kind) == (2, {1, 2}, "busy")
