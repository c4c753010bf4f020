import io
import json
import re
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from pyarrow import parquet
from support.as_caller import butfor
from support.evaluated import client_of
from support.projects import Project
from support.removal import AT_ONCE, log, swept
from support.spans import TestSpan, agent, chat, say, tool

from butfor.client import ButforError
from butfor.server.exports import metrics, runs, spans

ESSAY = "A long answer. " * 6000


def exported(caller, subject, **question):
    reply = caller.request("GET", f"/exports/{subject}", **question).raise_for_status()
    return [json.loads(line) for line in reply.content.splitlines()]


def lookup(tenant, answer="Shipped", error=None):
    context = {"butfor.tenant": tenant, "user.id": f"user-of-{tenant}", "butfor.key.order": "A-7"}
    root = TestSpan("run", agent("orders", "Where is it?", "Shipped") | context, duration_ms=90, error=error)
    call = chat([say("user", "Where is it?")], [say("assistant", answer)], (1000, 100), "own-model")
    found = tool("get_order", {"order": "A-7"}, {"state": "shipped"})
    return [root, root.child("get_order", found), root.child("chat", call)]


class Shop:
    def __init__(self, server):
        self.project = Project(server)
        self.admin = self.project.caller("admin")
        self.admin.put("/prices/own-model", {"input": 2, "output": 10})
        self.old, self.new = lookup("acme", ESSAY), lookup("globex", error="No answer")
        self.project.caller("ingest", tenant="acme").send(*self.old)
        self.admin.send(*self.new)
        self.admin.send(*self.new)
        log(self.admin, self.new[0], "A note in the log")
        with client_of(self.admin) as client:
            client.scores.add(self.old[0].trace_id, "tone", False, value=-1)


@pytest.fixture(scope="module")
def shop(guarded_server):
    return Shop(guarded_server)


def test_runs_come_newest_first_with_their_figures_and_scores(shop, tmp_path):
    butfor(shop.admin, "export", "runs", "--since", "1d", "-o", tmp_path / "RUNS.Parquet")
    new, old = parquet.read_table(tmp_path / "RUNS.Parquet").to_pylist(maps_as_pydicts="strict")
    assert (new["trace_id"], new["status"], new["spans"]) == (shop.new[0].trace_id, "error", 3)
    assert old["started_at"].timestamp() == pytest.approx(shop.old[0].start_ns / 1e9, abs=1e-5)
    expected = {"workflow": "orders", "duration_ms": 90, "input_tokens": 1000, "cost": pytest.approx(0.003)}
    expected |= {"tools": ["get_order"], "tenant": "acme", "tenant_verified": True, "keys": {"order": "A-7"}}
    expected |= {"evaluations": {"tone": "fail"}, "scores": {"tone": -1}, "release": None}
    expected |= {"input_preview": "Where is it?", "storage": "stored"}
    assert {name: old[name] for name in expected} == expected
    assert [run["tenant"] for run in exported(shop.admin, "runs", filter="status = error")] == ["globex"]
    assert exported(shop.admin, "runs", until="2001-01-01T00:00:00Z") == []
    assert shop.admin.get("/access-log", type="export")["items"][0]["action"] == "export_runs"


def test_each_span_comes_once_and_whole(shop):
    found = [json.loads(line) for line in butfor(shop.admin, "export", "spans").stdout.splitlines()]
    assert [span["span_id"] for span in found] == [span.span_id for span in (*shop.new, *shop.old)]
    assert [event["body"] for event in found[0]["events"]] == ["A note in the log"]
    _, looked_up, call = found[3:]
    assert (looked_up["input"], looked_up["output"]) == ({"order": "A-7"}, {"state": "shipped"})
    assert call["output"] == [say("assistant", ESSAY)]
    assert call["attributes"] == shop.old[2].attributes
    assert (call["model"], call["user_id"], call["parent_id"]) == (
        "own-model",
        "user-of-acme",
        shop.old[0].span_id,
    )
    assert sum(span["cost"] or 0 for span in found) == pytest.approx(0.006)


def test_a_reader_gets_only_their_tenant_and_content_only_with_that_right(shop):
    of_acme = shop.project.caller("developer", tenant="acme")
    without_content = shop.project.caller("auditor", without=["content"])
    for subject in ("runs", "spans"):
        assert {row["tenant"] for row in exported(of_acme, subject)} == {"acme"}
        bare = exported(without_content, subject)
        assert {row["tenant"] for row in bare} == {"acme", "globex"}
        assert not re.search("Where is|long answer|shipped|note in", json.dumps(bare), re.IGNORECASE)
    assert "globex" not in str(exported(of_acme, "spans", format="otlp"))
    assert without_content.request("GET", "/exports/spans", format="otlp").status_code == 403


def test_another_project_imports_the_otlp_and_then_exports_the_same(shop, tmp_path):
    other = Project(shop.project.server).caller("admin")
    other.put("/prices/own-model", {"input": 2, "output": 10})
    butfor(shop.admin, "export", "spans", "tenant = globex", "-o", tmp_path / "spans.otlp.jsonl")
    butfor(other, "import", tmp_path / "spans.otlp.jsonl")
    ours, theirs = exported(shop.admin, "spans", filter="tenant = globex"), exported(other, "spans")
    assert theirs == ours


def test_metrics_come_a_row_for_each_period_and_series(shop):
    file, since = io.BytesIO(), datetime.now(UTC) - timedelta(days=2)
    with client_of(shop.admin) as client:
        asked = {"metrics": ["cost", "run_latency"], "percentiles": [50, 99], "bucket": "whole"}
        client.exports.metrics(file, split="tenant", since=since, **asked)
    found = [json.loads(line) for line in file.getvalue().splitlines()]
    assert {(row["metric"], row["percentile"], row["split_value"]): row["value"] for row in found} == {
        (metric, percentile, tenant): pytest.approx(value, rel=0.02)
        for metric, percentile, value in (
            ("cost", None, 0.003),
            ("run_latency", 50, 90),
            ("run_latency", 99, 90),
        )
        for tenant in ("acme", "globex")
    }
    hourly = exported(shop.admin, "metrics", metric="runs", bucket="1h")
    assert (len(hourly), sum(row["value"] for row in hourly)) == (25, 2)
    together = exported(shop.admin, "metrics", bucket="whole")
    figures = {(row["metric"], row["percentile"]): row["value"] for row in together}
    assert [figures[one] for one in (("runs", None), ("cost", None), ("run_latency", 99))] == pytest.approx(
        [2, 0.006, 90], rel=0.02
    )
    of_scores = exported(shop.admin, "metrics", evaluator="tone", bucket="whole")
    assert {row["metric"]: row["value"] for row in of_scores} == {
        "scores": 1,
        "pass_rate": 0,
        "mean_score": -1,
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("runs", "colour = red", "-o", "x.csv"), "^^^^^^"),
        (("runs", "-o", "x.xlsx"), "name a format"),
        (("runs", "-o", "missing/x.csv"), "No such file"),
        (("metrics", "--metric", "cost", "--split", "sentiment", "-o", "x.csv"), "cannot be split"),
        (("metrics", "--bucket", "1s", "--since", "30d", "-o", "x.csv"), "Take larger ones"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(shop, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in butfor(shop.admin, "export", *arguments, status=3).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.embedded
def test_an_export_that_breaks_off_is_an_error_and_leaves_the_old_file(guarded_server, tmp_path):
    project = Project(guarded_server)
    admin = project.caller("admin")
    admin.send(TestSpan("read", tool("read", {}, ESSAY)), *(TestSpan("later") for _ in range(60)))
    [blob] = (path for path in (guarded_server.data_dir / "blobs" / project.id).rglob("*") if path.is_file())
    whole = blob.read_bytes()
    blob.write_bytes(whole[:1] + zlib.compress(zlib.decompress(whole[1:])[:1000]))
    try:
        with client_of(admin) as client, pytest.raises(ButforError, match="broke off"):
            client.exports.spans(begun := io.BytesIO())
        assert len(begun.getvalue().splitlines()) == 50
        (path := tmp_path / "spans.csv").write_text("yesterday's")
        assert "broke off" in butfor(admin, "export", "spans", "-o", path, status=3).stderr
        assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("spans.csv", "yesterday's")]
    finally:
        blob.write_bytes(whole)


def test_all_traffic_adds_the_figures_of_runs_that_are_gone(guarded_server):
    admin = Project(guarded_server).caller("admin")
    admin.send(*(sent := lookup("acme")))
    assert len(exported(admin, "runs")) == 1
    swept(admin, content_days=AT_ONCE, traces_days=AT_ONCE, evidence_days=AT_ONCE)
    assert exported(admin, "runs") == exported(admin, "spans") == []
    [left] = exported(admin, "runs", all_traffic=True)
    assert (left["trace_id"], left["input_tokens"], left["storage"]) == (sent[0].trace_id, 1000, "expired")
    assert left["input_preview"] is None


def test_the_docs_name_every_column():
    page = (Path(__file__).parents[2] / "docs/export.md").read_text()
    for title, table in ("Runs", runs), ("Spans", spans), ("Metrics", metrics):
        section = page.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
        first_cells = " ".join(line.split("|")[1] for line in section.splitlines() if line.startswith("| `"))
        assert re.findall(r"`(\w+)`", first_cells) == list(table.COLUMNS)
