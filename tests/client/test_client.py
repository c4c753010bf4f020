import base64
import json
import pickle
import re
import secrets
from datetime import UTC, datetime, timedelta, timezone

import pytest
from support.spans import TestSpan, agent, chat, say, tool, trace_request, unique

from butfor import ButforError, Client
from butfor.client import FilterError, NotFoundError, SampledOutError, section


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


def refund_run(server, workflow, amount=10, **context):
    root = TestSpan("run", agent(workflow, "Refund it", "Done") | context, duration_ms=100)
    model = root.child("chat", chat([say("user", "Refund it")], [say("assistant", "Done")], (1000, 100)))
    refund = root.child("refund", tool("issue_refund", {"amount": amount, "memo": "quince"}))
    server.send(root, model, refund)
    return root, refund


def test_a_run_is_read_whole(server, client):
    root, refund = refund_run(server, unique("flow"))
    assert [span["name"] for span in client.trace(root.trace_id)["spans"]] == ["run", "chat", "refund"]
    assert client.span(root.trace_id, refund.span_id)["tool"]["arguments"]["amount"] == 10
    assert client.conversation(root.trace_id)[0]["parts"][0]["content"] == "Refund it"
    assert client.matches(root.trace_id, "quince") == [refund.span_id]
    assert [run["trace_id"] for run in client.search(refund.span_id)] == [root.trace_id]


def test_lists_page_to_the_end_or_to_the_limit(server, client, monkeypatch):
    monkeypatch.setattr(section, "PAGE_SIZE", 2)
    workflow, user = unique("flow"), unique("user")
    roots = [
        TestSpan("run", agent(workflow) | {"user.id": user, "session.id": unique("s")}) for _ in range(5)
    ]
    server.send(*roots)
    ids, chosen = [root.trace_id for root in roots], f"workflow = {workflow}"

    assert [run["trace_id"] for run in client.runs(chosen, order="oldest")] == ids
    assert [run["trace_id"] for run in client.runs(chosen, limit=3)] == ids[:1:-1]
    assert [run["trace_id"] for run in client.search(user)] == ids[::-1]
    assert len(list(client.sessions(chosen))) == 5
    assert [(group["id"], group["runs"]) for group in client.users(chosen)] == [(user, 5)]
    assert client.overview(chosen)["runs"] == 5
    assert client.filter_values("workflow", workflow[:-1]) == [workflow]


def test_times_keep_their_zone(server, client):
    workflow, noon = unique("flow"), datetime(2026, 3, 14, 12, tzinfo=UTC)
    server.send(TestSpan("run", agent(workflow), start_ns=int(noon.timestamp()) * 10**9))
    just_before = (noon - timedelta(minutes=1)).astimezone(timezone(timedelta(hours=5, minutes=30)))
    assert len(list(client.runs(f"workflow = {workflow}", since=just_before))) == 1
    assert list(client.runs(f"workflow = {workflow}", until=just_before)) == []


def test_baselines_and_reviews_reach_the_explanation(server, client):
    workflow = unique("flow")
    first, second, odd = (refund_run(server, workflow, amount)[0].trace_id for amount in (10, 10, 99))
    assert set(client.explanation(odd, baselines=[first, second])["baselines"]) == {first, second}
    assert client.comparison(odd, baselines=[second])["nearest"] == second
    client.set_review(odd, "bad")
    assert client.trace(odd)["review"] == "bad"
    client.delete_review(odd)
    assert client.trace(odd)["review"] is None


@pytest.mark.parametrize("name", ["vendor/model:v1.5", "a b?c#d%2F", "..", "模型*"])
def test_any_name_is_one_name(client, name):
    client.prices.set(name, input=1, output=2, cache_read=0.5)
    client.tools.set_effect(name, "write")
    rates = {"input": 1, "output": 2, "cache_read": 0.5, "cache_write": None}
    assert {"model": name, **rates} in client.prices.all()
    assert [one["effect"] for one in client.tools.all() if one["name"] == name] == ["write"]
    client.prices.delete(name)
    client.tools.delete_effect(name)
    assert name not in [one["model"] for one in client.prices.all()]
    assert name not in [one["name"] for one in client.tools.all()]


def test_media_is_fetched_by_its_reference(server, client):
    picture = b"\x89PNG\r\n\x1a\n" + secrets.token_bytes(200_000)
    span = TestSpan(
        "look", tool("view", {"image": f"data:image/png;base64,{base64.b64encode(picture).decode()}"})
    )
    server.send(span)
    stored = client.span(span.trace_id, span.span_id)["tool"]["arguments"]["image"]
    assert client.media(re.search(r"butfor-media:[\w.-]+", stored)[0]) == picture


def test_an_export_reports_what_was_rejected(client):
    request = trace_request([TestSpan("sound"), TestSpan("broken", trace_id="abc")])
    before = client.stats()["spans"]
    reply = client.send_otlp("traces", json.dumps(request).encode(), "application/json")
    assert (reply.rejected, client.stats()["spans"] - before) == (1, 1)
    assert "trace id" in reply.message.replace("_", " ").lower()


def test_refusals_are_typed_and_carry_the_servers_words(client):
    with pytest.raises(NotFoundError) as missing:
        client.trace("f" * 32)
    assert missing.value.status == 404
    with pytest.raises(FilterError, match="colour") as mistake:
        list(client.runs("status = ok and colour = red"))
    assert (mistake.value.position, mistake.value.length) == (16, 6)
    with pytest.raises(ButforError) as undecodable:
        client.send_otlp("traces", b"\xff\xff\xff", "application/x-protobuf")
    assert undecodable.value.status == 400
    assert "no explanation" not in str(undecodable.value)
    with pytest.raises(ButforError):
        client.prices.set("m", input=float("nan"), output=1)


def test_feedback_is_passed_on_with_its_time(server, client):
    server.send(run := TestSpan("run"))
    then = datetime.now(timezone(timedelta(hours=9))).replace(microsecond=0) - timedelta(minutes=5)
    client.feedback.ingest([{"trace_id": run.trace_id, "rating": "bad", "given_at": then}])
    [item] = client.feedback.all(trace_id=run.trace_id)
    assert (item["source"], item["sentiment"]) == ("application", "bad")
    assert datetime.fromisoformat(item["given_at"]) == then


def test_an_error_passes_between_processes():
    error = pickle.loads(pickle.dumps(SampledOutError("Gone.", 410, {"trace_id": "1"})))
    assert (str(error), error.status, error.run) == ("Gone.", 410, {"trace_id": "1"})
