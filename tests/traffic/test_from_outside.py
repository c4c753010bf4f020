"""Metrics and sampled-out runs over HTTP, in the client, the CLI and MCP."""

import json

import pytest
from support.projects import Project
from support.traffic import MINUTE, NOON, Run, sample_out
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import Client, NotFoundError, SampledOutError
from butfor.mcp.tools import Tools

RANGE = ("--since", "2026-03-02T11:45Z", "--until", "2026-03-02T12:15Z")


@pytest.fixture(scope="module")
def project(guarded_server):
    project = Project(guarded_server)
    project.admin = project.caller("admin")
    project.run = Run(0, release="1", user="ann", order="A-7", tenant="acme").chat("big", (400, 100))
    sample_out(project.admin, project.run)
    return project


@pytest.fixture
def client(project):
    with Client(project.server.url, project.admin.key) as client:
        yield client


@pytest.fixture
def butfor(project):
    def run(*arguments, status=0):
        settings = {"BUTFOR_URL": project.server.url, "BUTFOR_KEY": project.admin.key, "COLUMNS": None}
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return [" ".join(line.split()) for line in result.output.splitlines()]

    return run


def test_a_dropped_run_is_told_from_an_unknown_one(project, client):
    trace_id = project.run.trace_id
    for ask in client.trace, client.explanation:
        with pytest.raises(SampledOutError, match="was seen, and sampled out") as raised:
            ask(trace_id.upper())
        assert (raised.value.run["workflow"], raised.value.run["usage"]["cost"]) == ("support", 0.5)
        with pytest.raises(NotFoundError, match="No trace has"):
            ask("f" * 32)
    assert project.caller("viewer", tenant="other").request("GET", f"/traces/{trace_id}").status_code == 404
    assert [run["trace_id"] for run in client.sampled_out("A-7")["runs"]] == [trace_id]
    assert client.stats()["traces"] == 3
    for reply in Tools(client).search("A-7"), Tools(client).search(filter="user = ann"):
        assert "Seen, sampled out: 1 more" in reply


def test_feedback_on_a_dropped_run_still_counts(project, client):
    client.feedback.add(trace_id=project.run.trace_id, rating=0)
    assert client.metrics.get("bad_rating_rate", since=NOON, until=NOON + MINUTE)["total"] == 1


def test_a_tenant_asks_about_its_own_traffic(project):
    acme, day = (
        project.caller("viewer", tenant="acme"),
        {"since": "2026-03-02T00:00Z", "until": "2026-03-03T00:00Z"},
    )
    [answer] = acme.post("/metrics/query", {"questions": [{"metric": "cost", **day}]})["answers"]
    assert (answer["total"], answer) == (0.5, acme.get("/metrics/query", metric="cost", **day))
    refusal = acme.request("POST", "/metrics/query", {"questions": [{"metric": "cost", "splitt": "model"}]})
    assert (refusal.status_code, "splitt" in refusal.json()["detail"]) == (400, True)


def test_the_commands_show_metrics_and_what_was_sampled_out(project, butfor):
    assert "error_rate Errors The share of runs that ended in an error." in butfor("metrics")
    table = butfor("metrics", "cost", "run-latency", "-p", "50", "--split", "user", *RANGE)
    assert [line.rpartition(" ")[0] for line in table[2:6]] == [
        *("Cost No user $3.00", "Cost ann $0.5000"),
        *("Run latency p50 No user 1.0 s", "Run latency p50 ann 1.0 s"),
    ]
    by_bucket = butfor("metrics", "runs", "tokens", "--bucket", "15m", "--time-zone", "UTC", *RANGE)
    assert [line.split()[-2:] for line in by_bucket[1:5]] == [
        ["Runs", "Tokens"],
        ["3", "3,000"],
        ["1", "500"],
        ["4", "3,500"],
    ]
    assert json.loads("".join(butfor("metrics", "runs", "--json", *RANGE)))[0]["total"] == 4
    assert "Did you mean cost?" in butfor("metrics", "costs", status=3)[0]
    assert "Of 4 matching runs, not listed: 1 sampled out." in butfor("runs")
    assert any(line.startswith("Seen, sampled out: 1 run with 'A-7'") for line in butfor("search", "A-7"))
    assert "seen, and sampled out" in butfor("explain", project.run.trace_id, status=3)[-1]
