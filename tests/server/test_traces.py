import base64
import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
from support.cluster import RunningCluster
from support.spans import TestSpan, agent, chat, tool, unique

PNG = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(20_000)


def picture(data, media_type):
    part = {
        "type": "blob",
        "modality": "image",
        "mime_type": media_type,
        "content": base64.b64encode(data).decode(),
    }
    return chat([{"role": "user", "parts": [part]}])


def blob_files(server):
    if isinstance(server, RunningCluster):
        return set(map(Path, server.services.s3.stored(server.stores)))
    return {path for path in (server.data_dir / "blobs").rglob("*") if path.is_file()}


def test_the_first_copy_stands_and_only_a_differing_one_is_warned_of(server):
    span = TestSpan("work", {"a": 1, "b": 2})
    server.send(span)
    server.send(replace(span, attributes={"b": 2, "a": 1}))
    assert server.get(f"/traces/{span.trace_id}")["warnings"] == []
    server.send(replace(span, attributes={"a": 9}))
    assert [warning["code"] for warning in server.get(f"/traces/{span.trace_id}")["warnings"]] == [
        "differing_resend"
    ]
    assert server.get(span.path)["attributes"] == {"a": 1, "b": 2}


def test_links_show_both_ways(server):
    producer = TestSpan("enqueue")
    consumer = TestSpan("process", links=[producer])
    server.send(consumer)
    server.send(producer)
    assert server.get(consumer.path)["links"] == [
        {"trace_id": producer.trace_id, "span_id": producer.span_id}
    ]
    assert server.get(producer.path)["linked_from"] == [
        {"trace_id": consumer.trace_id, "span_id": consumer.span_id}
    ]


def test_a_call_recorded_in_two_traces_counts_once_in_lists_too(server):
    call = chat(tokens=(100, 10)) | {
        "gen_ai.response.id": unique("chatcmpl"),
        "session.id": (session := unique("s")),
    }
    outer = TestSpan("chat", call, duration_ms=900, scope="framework")
    inner = TestSpan("chat", call, start_ns=outer.start_ns + 1000, duration_ms=800, scope="client")
    for span in (inner, outer):
        server.send(span)
        assert server.get("/runs/overview", filter=f"session = {session}")["usage"]["input_tokens"] == 100
    assert (
        sum(server.get(f"/traces/{span.trace_id}")["usage"]["input_tokens"] for span in (inner, outer)) == 100
    )


def test_integers_beyond_64_bits_stay_exact(server):
    server.send(span := TestSpan("tool", tool("update_post", {"id": 2**70 + 1})))
    assert server.get(span.path)["tool"]["arguments"] == {"id": 2**70 + 1}
    (write,) = server.get(f"/traces/{span.trace_id}/explanation")["writes"]
    assert write["arguments"][0]["value"] == 2**70 + 1


def test_a_large_body_is_stored_once_for_each_person_and_comes_back_whole(server):
    text = unique("manual") + " page" * 30_000
    before = blob_files(server)
    people = [{"user.id": "ann"}] * 2 + [{"user.id": "bob"}, {"user.id": "ann", "butfor.tenant": "acme"}]
    people += [{"session.id": unique("session")}] * 2
    server.send(*(spans := [TestSpan("read", tool("read", {}, text) | ids) for ids in people]))
    assert len(blob_files(server) - before) == 4
    assert [server.get(span.path)["tool"]["result"] for span in spans] == [text] * 6


def test_a_reference_written_by_a_sender_reads_nothing(server):
    before = blob_files(server)
    server.send(TestSpan("work", {"input.value": unique("private") * 9000}))
    (stored,) = blob_files(server) - before
    forged = {"input.value": f"butfor-body:{stored.name}", "output.value": "own " * 30_000}
    server.send(span := TestSpan("work", forged))
    assert server.get(span.path)["attributes"] == forged


@pytest.mark.parametrize(
    ("data", "media_type", "disposition"),
    [(PNG, "image/png", "inline"), (b"<svg onload='alert(1)'>" + b" " * 9000, "image/svg+xml", "attachment")],
    ids=["png", "svg"],
)
def test_media_is_served_by_reference_and_cannot_run(server, data, media_type, disposition):
    server.send(span := TestSpan("chat", picture(data, media_type)))
    reference = server.get(span.path)["messages"][0]["parts"][0]["content"]
    reply = server.http.get(f"/api/v1/media/{reference.removeprefix('butfor-media:')}")
    assert (reply.content, reply.headers["Content-Type"]) == (data, media_type)
    assert (reply.headers["Content-Disposition"], "sandbox" in reply.headers["Content-Security-Policy"]) == (
        disposition,
        True,
    )


def test_a_secret_reaches_neither_a_row_nor_a_blob(server):
    secret = "sk-proj-" + "4f9c2e7a" * 6
    root = TestSpan(
        f"call {secret}", {"input.value": "long " * 20_000 + secret, "session.id": secret}, error=secret
    )
    server.send(
        root,
        root.child("step", events=[(secret, {"note": secret})], resource={"flags": secret}, scope=secret),
    )
    trace = server.get(f"/traces/{root.trace_id}")
    spans = [server.get(f"/traces/{root.trace_id}/spans/{span['span_id']}") for span in trace["spans"]]
    assert secret[8:] not in json.dumps([trace, spans])
    assert server.search(secret) == server.search(secret[8:]) == []


@pytest.mark.parametrize(
    "path",
    [
        "/traces/0123",
        "/traces/0123/spans/45",
        "/traces/0123/explanation",
        "/traces/0123/conversation",
        "/media/..",
        "/other",
    ],
)
def test_what_is_not_there_is_a_problem_document(server, path):
    reply = server.http.get("/api/v1" + path.replace("..", "%2e%2e"))
    assert (reply.status_code, reply.headers["Content-Type"]) == (404, "application/problem+json")


def test_a_review_needs_a_stored_trace_and_a_known_outcome(server):
    span = TestSpan("work")
    path = f"/api/v1/traces/{span.trace_id}/review"
    assert server.http.put(path, json={"outcome": "good"}).status_code == 404
    server.send(span)
    assert server.http.put(path, json={"outcome": "fine"}).status_code == 400
    assert server.http.put(path, json={"outcome": "good", "padding": " " * 2**21}).status_code == 413
    server.http.put(path, json={"outcome": "good"})
    assert server.get(f"/traces/{span.trace_id}")["review"] == "good"
    server.http.delete(path)
    assert server.get(f"/traces/{span.trace_id}")["review"] is None


def refund_run(workflow, order, refunds=1):
    root = TestSpan("agent", agent(workflow, f"Please refund order {order}", "Done"), duration_ms=100)
    lookup = root.child("tool", tool("find_order", {"order": order}, {"total": 40}))
    return [
        root,
        lookup,
        *(root.child("tool", tool("issue_refund", {"order": order, "amount": 40})) for _ in range(refunds)),
    ]


def test_baselines_are_chosen_from_the_workflow_and_follow_reviews(server):
    workflow = unique("refunds")
    good = [refund_run(workflow, f"A-{n}") for n in range(6)]
    doubled = refund_run(workflow, "A-9", refunds=2)
    server.send(*(span for spans in [*good, doubled, refund_run(unique("other"), "A-8")] for span in spans))
    ids = [spans[0].trace_id for spans in good]
    path = f"/traces/{doubled[0].trace_id}/explanation"
    explanation = server.get(path)
    assert (set(explanation["baselines"]), explanation["baseline_kind"]) == (set(ids), "presumed_good")
    assert explanation["root_cause"]["span_id"] == doubled[-1].span_id
    server.put(f"/traces/{ids[0]}/review", {"outcome": "bad"})
    assert set(server.get(path)["baselines"]) == set(ids[1:])
    assert server.get(path, baseline=[ids[2], ids[2]])["baselines"] == [ids[2]]
    assert server.http.get(f"/api/v1{path}", params={"baseline": "0123"}).status_code == 404


def test_an_explanation_sees_spans_that_came_after_the_last_one(server):
    spans = refund_run(unique("refunds"), "A-1", refunds=2)
    for count, sent in enumerate((spans[:-1], spans[-1:]), 1):
        server.send(*sent)
        assert len(server.get(f"/traces/{spans[0].trace_id}/explanation")["writes"]) == count
