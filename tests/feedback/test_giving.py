import csv
import io
import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from feedback.store import run, until
from pydantic import ValidationError
from support.records import in_records
from typer.testing import CliRunner

from butfor.cli import app
from butfor.server.evaluation.feedback.given import NewFeedback

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def ago(**period):
    return (datetime.now(UTC) - timedelta(**period)).isoformat()


@pytest.mark.parametrize(
    ("said", "parts"),
    [
        ({"rating": "Good", "comment": "  "}, [("rating", 1, "")]),
        ({"rating": False, "comment": "Slow"}, [("rating", 0, ""), ("comment", None, "Slow")]),
        ({"rating": "0.75"}, [("rating", 0.75, "")]),
        ({"kind": "edit", "correction": "Hello"}, [("edit", None, "Hello")]),
        ({"kind": "retry", "correction": "Hello"}, [("correction", None, "Hello"), ("retry", None, "")]),
    ],
)
def test_each_thing_that_is_said_becomes_an_item(said, parts):
    assert list(NewFeedback(trace_id=TRACE.upper(), **said).parts()) == parts


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"trace_id": TRACE}, "give a rating"),
        ({"trace_id": TRACE, "rating": 4}, "a number from 0 to 1"),
        ({"trace_id": TRACE, "rating": "nan"}, "a number from 0 to 1"),
        ({"trace_id": TRACE[:-1], "rating": 1}, "32 hexadecimal digits"),
        ({"trace_id": TRACE, "session_id": "chat", "rating": 1}, "either trace_id or session_id"),
        ({"session_id": "chat", "span_id": TRACE[:16], "rating": 1}, "takes its trace_id"),
        ({"trace_id": TRACE, "comment": "x" * 10_001}, "at most 10000 characters"),
    ],
)
def test_a_mistake_is_named(said, cause):
    with pytest.raises(ValidationError, match=cause):
        NewFeedback(**said)


def test_a_changed_rating_replaces_the_users_earlier_one_in_whichever_order_they_arrive(store):
    [span] = store.runs(1)
    store.tell(span, user_id="ann", rating="good", comment="Quick", given_at=ago(minutes=3))
    store.tell(span, user_id="ann", rating="bad", comment="Quick", given_at=ago(minutes=1))
    store.tell(span, user_id="ann", rating="neutral", given_at=ago(minutes=2))
    store.tell(span, user_id="bob", rating=0.8, kind="copy")
    assert store.said() == [("comment", "Quick"), ("copy", None), ("rating", 0.0), ("rating", 0.8)]
    summary = store.admin.get("/feedback/summary")
    assert (summary["runs"], summary["ratings"]) == (1, {"good": 1, "neutral": 0, "bad": 1})
    assert (summary["mean_rating"], summary["kinds"]["copy"], summary["kinds"]["retry"]) == (0.4, 1, 0)
    assert store.matching("feedback.rating = bad") == {span.trace_id}
    store.tell(span, user_id="ann", rating="none")
    assert (store.said(kind="rating"), store.matching("feedback.rating = bad")) == ([("rating", 0.8)], set())


def test_feedback_waits_for_its_run_and_follows_it_to_its_tenant(store):
    root = run(tenant="acme", session="chat-1")
    acme, globex = (store.project.caller("admin", tenant=tenant) for tenant in ("acme", "globex"))
    store.tell(root, rating="good")
    store.tell(root, globex, rating="bad")
    assert (store.items(), store.admin.get("/feedback/summary")["waiting"]) == ([], 2)
    store.app.send(root.child("lookup"))
    assert (store.said(), store.said(acme)) == ([("rating", 1.0)], [])
    store.app.send(root)
    assert store.said(acme, session_id="chat-1") == store.said() == [("rating", 1.0)]
    assert (store.said(globex), store.matching("feedback.rating = bad")) == ([], set())
    assert globex.request("DELETE", f"/feedback/{store.items()[0]['id']}").status_code == 404


def test_feedback_on_a_session_counts_for_its_latest_run_by_then(store):
    now = time.time_ns()
    first, second, later = (run(session="chat-1", start_ns=now + at * 10**9) for at in (-60, -30, 600))
    store.app.post("/feedback/ingest", {"items": [{"session_id": "chat-1", "rating": "bad"}]})
    for span, latest in (first, first), (second, second), (later, second):
        store.app.send(span)
        assert store.matching("feedback.rating = bad") == {latest.trace_id}
    store.app.post("/feedback/ingest", {"items": [{"session_id": "chat-1", "rating": "good"}]})
    store.tell(first, span_id=first.span_id, rating="neutral")
    assert [item["target"] for item in store.items(session_id="chat-1")] == ["span", "session"]
    [session] = store.admin.get("/sessions")["items"]
    assert session["ratings"] == {"good": 1, "neutral": 1, "bad": 0}


def test_texts_pass_the_capture_policy_and_take_the_right_to_content(store):
    store.admin.put("/capture/policy", {"personal_data": {"email": "pseudonymise"}})
    [span] = store.runs(1, user="ann@example.com")
    store.tell(span, user_id="ann@example.com", comment="Mail ann@example.com. Card 4111 1111 1111 1111")
    [item], [listed] = store.items(), store.admin.get("/runs")["items"]
    assert item["user_id"] == listed["user_id"] != "ann@example.com"
    assert item["text"].startswith(f"Mail {item['user_id']}. Card") and "4111 1111" not in item["text"]
    assert store.said(store.project.caller("viewer")) == [("comment", None)]
    store.admin.put("/capture/policy", {"content": {"messages": {"keep": "drop", "purpose": "None"}}})
    store.tell(span, correction="It ships on Monday.")
    assert store.said(kind="correction") == [("correction", None)]


def test_feedback_of_an_erased_person_goes_and_does_not_come_back(store):
    [hers], [his] = store.runs(1, user="ann-5521", session="chat-ann"), store.runs(1, user="bob-7730")
    sent = [
        {"trace_id": hers.trace_id, "comment": "Of her run"},
        {"session_id": "chat-ann", "comment": "Of her session"},
        {"trace_id": his.trace_id, "user_id": "ann-5521", "rating": "bad"},
        {"trace_id": "f" * 32, "user_id": "ann-5521", "comment": "Early", "given_at": ago(seconds=1)},
        {"trace_id": his.trace_id, "comment": "His own"},
    ]
    store.app.post("/feedback/ingest", {"items": sent})
    assert store.matching("feedback.kind != none") == {hers.trace_id, his.trace_id}
    erasure = store.admin.post("/erasures", {"user_id": "ann-5521"})
    until(lambda: store.admin.get(f"/erasures/{erasure['id']}")["step"] in ("purging", "done"))
    store.app.post("/feedback/ingest", {"items": sent})
    assert (store.said(), store.matching("feedback.rating = bad")) == ([("comment", "His own")], set())
    counting = "SELECT count(*) FROM feedback WHERE project = :id"
    assert in_records(store.server, counting, id=store.project.id) == [(1,)]
    [new] = store.runs(1, user="ann-5521", start_ns=time.time_ns())
    store.tell(new, user_id="ann-5521", rating="good")
    assert store.said(trace_id=new.trace_id) == [("rating", 1.0)]


def test_the_team_adds_lists_exports_and_removes_from_the_terminal(store, tmp_path):
    def butfor(*arguments, status=0):
        settings = {"BUTFOR_URL": store.server.url, "BUTFOR_KEY": store.admin.key, "COLUMNS": "160"}
        result = CliRunner().invoke(app, ["feedback", *arguments], env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    [span] = store.runs(1)
    store.tell(span, rating="good")
    assert "rated bad (0.25)" in butfor("add", span.trace_id, "--rating", "0.25", "--comment", "=1+1 [red]")
    assert "=1+1 [red]" in butfor("list", "--kind", "Comment")
    assert "1 good, 0 neutral, 1 bad; mean 0.62" in butfor("summary")
    assert "No session has that id" in butfor("add", "--session", "none", "--rating", "good", status=3)
    butfor("list", "--output", str(tmp_path / "all.csv"))
    rows = csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text("utf-8-sig")))
    assert sorted(row["text"] or row["rating"] for row in rows) == ["'=1+1 [red]", "0.25", "1.0"]
    butfor("list", "--output", str(tmp_path / "bad.jsonl"), "--rating", "bad")
    bad = json.loads((tmp_path / "bad.jsonl").read_text())
    assert (bad["source"], bad["workflow"]) == ("team", "helpdesk")
    butfor("remove", bad["id"])
    first = store.admin.get("/feedback", limit=1)
    rest = store.admin.get("/feedback", limit=1, cursor=first["next_cursor"])
    assert [page["items"][0]["kind"] for page in (first, rest)] == ["comment", "rating"]
    assert rest["next_cursor"] is None
