"""The capture report, from the API and from the commands."""

import json
import tomllib
from pathlib import Path

import pytest
from support.projects import Project
from support.spans import TestSpan, chat, say, tool, trace_request
from typer.testing import CliRunner

from butfor.cli import app
from butfor.server.capture.arrivals import Arrivals
from butfor.server.model.raw import Origin
from capture.policies import content

POLICY = """
[content]
tool_results = { keep = "digest", purpose = "Tell whether two results were equal" }

[personal_data]
email = "pseudonymise"
iban = "mask"

[attributes]
drop = ["customer.*"]

[budgets]
span_names = 10
"""


@pytest.fixture
def admin(capturing):
    admin = Project(capturing).caller("admin")
    call = chat([say("user", "I am ann@example.com")]) | {
        "headers.0.value": "Bearer 8fJq2LmZx91KpTw7Yc3Vb6Nd"
    }
    paid = tool("pay", {"card": "4111 1111 1111 1111"}, "DE89370400440532013000") | {
        "customer.full_name": "Ann"
    }
    admin.send(
        TestSpan("chat", call, scope="chatter"), TestSpan("chat", chat([say("user", "Hi")]), scope="chatter")
    )
    admin.send(TestSpan("pay", paid, scope="payer"))
    return admin


@pytest.fixture
def butfor(admin):
    def run(*arguments, status=0):
        settings = {"BUTFOR_URL": admin.server.url, "BUTFOR_KEY": admin.key, "COLUMNS": None}
        result = CliRunner().invoke(
            app, ["capture", *map(str, arguments)], env=settings, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output

    return run


def finds(admin):
    return {
        (library["name"], one["name"], find["kind"]): find["fate"]
        for library in admin.get("/capture/report")["libraries"]
        for one in library["attributes"]
        for find in one["finds"]
    }


def test_it_names_what_each_library_sends_and_holds_no_value(admin):
    assert finds(admin) == {
        ("chatter", "gen_ai.input.messages", "email"): "stored",
        ("chatter", "headers.*.value", "secret"): "redacted",
        ("payer", "gen_ai.tool.call.arguments", "card"): "redacted",
        ("payer", "gen_ai.tool.call.result", "iban"): "stored",
        ("payer", "customer.full_name", "named"): "stored",
    }
    report = admin.get("/capture/report")
    chatter, first = report["libraries"][0], report["libraries"][0]["attributes"][0]
    assert (chatter["records"], chatter["inspected"], first["count"], first["finds"][0]["count"]) == (
        2,
        2,
        2,
        1,
    )
    assert admin.search("ann@example.com") == [first["example_trace_id"]]
    assert ("resource", "service.name") in [(one["place"], one["name"]) for one in chatter["attributes"]]
    assert [text for text in ("ann@", "8fJq", "4111 ", "DE89") if text in json.dumps(report)] == []


def test_it_shows_what_arrives_even_where_the_policy_drops_it(admin):
    admin.put("/capture/policy", content(default="drop"))
    admin.request("DELETE", "/capture/report").raise_for_status()
    admin.send(TestSpan("chat", chat([say("user", "I am bo@example.com")]) | {"to.bo@example.com": 1}))
    assert finds(admin) == {
        ("tests", "gen_ai.input.messages", "email"): "dropped",
        ("tests", "[REDACTED by policy: email]", "email"): "stored",
    }


def test_the_policy_in_the_manual_is_valid(admin):
    manual = (Path(__file__).parents[2] / "docs/capture.md").read_text()
    policy = tomllib.loads(manual.partition("```toml")[2].partition("```")[0])
    assert admin.post("/capture/trials", {"policy": policy, "text": "C-123456"})["found"] == ["customer"]


def test_an_import_passes_the_policy(admin, tmp_path):
    admin.put("/capture/policy", {"personal_data": {"email": "pseudonymise"}})
    span = TestSpan("chat", {"to": "bo@example.com"}, links=[TestSpan("earlier")])
    request = trace_request([span])
    [sent] = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    sent["links"][0]["attributes"], sent["traceState"] = sent["attributes"], "to=bo@example.com"
    (file := tmp_path / "traces.json").write_text(json.dumps(request))
    result = CliRunner().invoke(
        app, ["import", str(file), "--url", admin.server.url], env={"BUTFOR_KEY": admin.key}
    )
    assert result.exit_code == 0, result.output
    assert "bo@" not in json.dumps(admin.get(span.path))
    assert admin.search("bo@example.com") == [span.trace_id]


def test_under_load_a_new_shape_of_span_is_still_inspected():
    arrivals, origin = Arrivals(), Origin(scope_name="busy")
    for _ in range(1000):
        arrivals.offer("span", origin, "usual", "llm", 7, bytes(100_000))
    arrivals.offer("span", origin, "rare", "llm", 8, bytes(100_000))
    taken = [arrivals.take().trace_id for _ in range(len(arrivals))]
    assert (len(taken), taken[-1], arrivals.take_counts()) == (22, "rare", {"busy": 1001})


def test_a_team_reviews_the_report_and_sets_a_policy(butfor, tmp_path):
    assert "No policy" in butfor()
    assert "personal data as sent in 3 attributes" in butfor("report", "--check", status=1)
    (file := tmp_path / "policy.TOML").write_text(POLICY, "utf-8-sig", newline="\r\n")
    assert "Pay [REDACTED by policy: iban]" in butfor("try", file, "Pay DE89370400440532013000")
    assert "digest: Tell whether two results were equal" in butfor("set", file)
    assert "email in 1: pseudonymised" in butfor("report", "--check")
    assert "gen_ai.request.model" in butfor("report", "--all")
    (copy := tmp_path / "copy.json").write_text(butfor("export"))
    assert "Version 1" in butfor("set", copy)
    assert "empty again" in butfor("reset-budget", "span_names")
    assert "no budget workflows" in butfor("reset-budget", "workflows", status=3)
    assert "Version 2" in butfor("clear")
    assert butfor("export", "--version", 1) == copy.read_text()
    butfor("reset-report")
    assert "Nothing has arrived" in butfor("report")


@pytest.mark.parametrize(
    ("name", "data", "complaint"),
    [
        ("p.toml", b"", "is empty"),
        ("p.toml", b"[content", "is not TOML"),
        ("p.json", b"[1]", "must hold an object"),
        ("p.toml", "[limits]".encode("utf-16"), "is not UTF-8"),
        ("p.yaml", b"a: 1", "must end in .toml or .json"),
        ("p.toml", b"[limits]\nevents = 2026-01-01", "limits.events"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(butfor, tmp_path, name, data, complaint):
    (tmp_path / name).write_bytes(data)
    assert complaint in butfor("set", tmp_path / name, status=2 if name == "p.yaml" else 3)
