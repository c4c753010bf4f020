import copy
import json
from base64 import b64encode

import pytest
from support.mapped import CAPTURES, captured_spans

from butfor.server.capture.budgets import Admissions
from butfor.server.capture.door import Door
from butfor.server.capture.policy import Policy
from butfor.server.capture.rules import Rules
from butfor.server.capture.scrubbing import Keyring
from butfor.server.dialects import map_span, read_content
from butfor.server.dialects.contract import EVIDENCE
from butfor.server.forwarding.content import Sifter
from butfor.server.model.raw import Event, Link, Origin, RawLog, RawSpan
from butfor.server.otlp.to_protobuf import logs_request, trace_request
from butfor.server.store.sent_rows import SentRow

POLICY = Policy(patterns=[{"name": "customer", "pattern": r"C-\d{6}"}])
RULES = Rules(Keyring(b"secret", "default"), POLICY.masking_all(), 3)
TRACE, SPAN, BLOB = "ab" * 16, "cd" * 8, "e" * 64


def sifted(how, record, blobs=()):
    row = SentRow(
        1, copy.deepcopy(record), map_span(record) if isinstance(record, RawSpan) else None, list(blobs)
    )
    getattr(Sifter(Door(RULES, Admissions({}))), how)(row)
    return row.record


def on_the_wire(record):
    return (trace_request if isinstance(record, RawSpan) else logs_request)([record]).SerializeToString()


def everywhere(word):
    """A span and a log record that have the word in each place where a sender can put one."""
    named = (
        *(
            "input.value",
            "gen_ai.input.messages",
            "exception.message",
            "url.full",
            "db.query.text",
            *EVIDENCE,
        ),
        *("customer.name", "butfor.own", "butfor.claimed.own", "logfire.msg_template", "hidden_params", word),
        *("butfor.capture.taken", "butfor.content.reference.input.value", "http.request.header.cookie"),
    )
    attributes = dict.fromkeys(named, word) | {"list": [word], "map": {word: word}, "event.name": word}
    attributes |= {"gen_ai.response.id": f"about {word}", "butfor.execution.receipt": f"paid to {word}"}
    plain = {name: value for name, value in attributes.items() if name != "event.name"}
    origin = Origin(plain, "library", "1", plain)
    events = [Event("exception", 1, attributes | {"exception.type": "KeyError"}), Event(word, 1, attributes)]
    links = [Link(TRACE, SPAN, plain)]
    span = RawSpan(TRACE, SPAN, "", "step", 1, 2, plain, origin, 1, 2, word, events, links, f"a={word}")
    return span, RawLog(TRACE, SPAN, Event(word, 1, attributes, {"text": word}), origin)


@pytest.mark.parametrize("word", ["Dana", "dana", "4711081542", "Dana Scully", "ダナ"])
def test_without_content_no_word_leaves_by_any_place(word):
    span, log = (sifted("empty", record) for record in everywhere(word))

    assert word.encode() not in on_the_wire(span) + on_the_wire(log)
    assert (span.name, span.status_code, len(span.links)) == ("step", 2, 1)
    assert [(one.name, one.attributes["exception.type"]) for one in span.events] == [
        ("exception", "KeyError")
    ]
    assert {"errors:dropped", "messages:dropped"} <= set(span.attributes["butfor.capture.taken"].split(","))
    assert span.attributes["butfor.action.expected"] == "[REDACTED by policy]"  # or anything would confirm it


def test_without_content_unknown_numbers_stay_behind_and_ids_lose_their_personal_data():
    sent = {"salary": 81234, "user.id": "dana@example.com", "http.response.status_code": 500}
    span = sifted("empty", RawSpan(TRACE, SPAN, "", "mail dana@example.com", 1, 2, sent, Origin()))

    assert span.attributes.keys() == {"user.id", "http.response.status_code", "butfor.capture.taken"}
    assert span.attributes["user.id"].startswith("pii_email_") and span.name.endswith(
        span.attributes["user.id"]
    )


def test_without_content_the_frameworks_spans_keep_their_shape_and_usage():
    spans = [span for capture in CAPTURES for span in captured_spans(capture)]
    for raw in spans:
        before = map_span(raw)
        after = map_span(bare := sifted("empty", raw))
        content = read_content(bare, after)
        assert not (content.input_messages or content.output_messages or content.documents or content.output)
        assert (bare.name, after.service, after.kind, after.tokens) == (
            raw.name,
            before.service,
            before.kind,
            before.tokens,
        )


@pytest.mark.parametrize(
    "word", ["dana@example.com", "+44 20 7946 0958", "DE89370400440532013000", "C-123456"]
)
def test_masking_reaches_every_place_and_leaves_the_rest(word):
    span, log = everywhere(word)
    span.attributes["output.value"] = json.dumps({"reply": f"I wrote to {word} today"})

    span, log = sifted("mask", span), sifted("mask", log)

    assert word.encode() not in on_the_wire(span) + on_the_wire(log)
    assert span.attributes["output.value"].startswith('{"reply": "I wrote to [REDACTED by policy: ')


def test_masking_drops_files_and_adds_to_what_the_capture_policy_noted():
    small = b64encode(b"to: dana@example.com").decode()
    sent = {"input.value": f"See butfor-media:{BLOB} and data:text/plain;base64,{small}"}
    sent |= {"butfor.capture.policy": "2", "butfor.capture.taken": "documents:digested"}

    span = sifted("mask", RawSpan(TRACE, SPAN, "", "step", 1, 2, sent, Origin()), blobs=[BLOB])

    assert small not in span.attributes["input.value"] and BLOB not in span.attributes["input.value"]
    assert span.attributes["butfor.capture.taken"] == "documents:digested,media:dropped"
    assert span.attributes["butfor.capture.policy"] == "2"
