from datetime import UTC, datetime

import pytest
from support.removal import settle
from support.spans import TestSpan, agent, chat

SUPPORT = "butfor.artifact.prompt.support"


def run(*calls, **fields):
    root = TestSpan("desk", agent("desk"), duration_ms=900, **fields)
    return [root, *(root.child("chat", attributes, **more) for attributes, more in calls)]


def call(version, tokens=(1000, 100), model="house", **fields):
    return chat(tokens=tokens, model=model) | ({SUPPORT: version} if version else {}), fields


def figures(value):
    if isinstance(value, dict) and "filter" in value:
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from figures(inner)


def test_a_version_has_only_its_own_calls_once_and_each_figure_opens_its_runs(admin, client, butfor):
    admin.put("/prices/house", {"input": 2, "output": 10})
    twice = run(call("1", duration_ms=100), call(None, (500_000, 0)))
    twice.append(twice[1].child("chat", call("1")[0], start_ns=twice[1].start_ns, scope="another library"))
    both = run(call("1", duration_ms=300), call("2", model="unheard-of", duration_ms=40))
    broken = run(call("2", None, error="Timeout", duration_ms=800), error="Timeout")
    admin.send(*twice, *both, *broken)
    for spans, value in (twice, 1.0), (both, 0.5):
        client.scores.add(spans[0].trace_id, "polite tone", value > 0.6, value=value)
    client.feedback.add(both[0].trace_id, rating="bad")
    settle(admin)

    usage = client.prompt_usage.versions("support")
    second, first = usage["versions"]
    assert [(one["version"], one["runs"], one["failed"]["runs"]) for one in (first, second)] == [
        ("1", 2, 0),
        ("2", 2, 1),
    ]
    assert first["calls"] == {
        "count": 2,
        "failed": 0,
        "input_tokens": 2000,
        "output_tokens": 200,
        "cost": pytest.approx(0.006),
        "priced": 2,
        "unpriced": 0,
        "median_ms": 200,
        "p95_ms": 290,
    }
    assert second["calls"] == {
        "count": 2,
        "failed": 1,
        "input_tokens": 1000,
        "output_tokens": 100,
        "cost": None,
        "priced": 0,
        "unpriced": 1,
        "median_ms": 40,
        "p95_ms": 40,
    }
    [tone] = first["scores"]
    assert (tone["passed"]["runs"], tone["failed"]["runs"], tone["mean"]) == (1, 1, 0.75)
    assert (first["rated_good"]["runs"], first["rated_bad"]["runs"]) == (0, 1)
    inbox = {incident["id"] for incident in admin.get("/incidents")["items"]}
    assert len(inbox) == 2
    assert {incident["id"] for incident in second["incidents"]} == inbox
    assert [incident["headline"] for incident in first["incidents"]] == [
        "The evaluation “polite tone” failed"
    ]
    for figure in figures([usage, client.prompt_usage.prompts()]):
        assert len(admin.get("/runs", filter=figure["filter"])["items"]) == figure["runs"], figure

    since = datetime.fromtimestamp((broken[0].start_ns - 10**6) / 1e9, UTC)
    [late] = client.prompt_usage.versions("support", since=since)["versions"]
    assert (late["version"], late["runs"], late["calls"]["median_ms"]) == ("2", 1, None)
    printed = butfor("usage", "support")
    assert "1 2 0 2 0 2,200 $0.0060 $0.0030 200 ms 290 ms" in printed
    assert "polite tone: 1 of 2 passed, mean 0.75" in printed
    assert "support 3 2 2" in butfor("usage")


def test_names_and_versions_in_any_spelling_count_and_a_run_is_not_passed_off_as_calls(admin, client):
    name, version = 'team/a "b" (c)', "or"
    spans = run(call(None))
    spans[0].attributes[f"butfor.artifact.prompt.{name}"] = version
    admin.send(*spans)

    [used] = client.prompt_usage.prompts()
    [usage] = client.prompt_usage.versions(name, filter="status = ok or cost > 1")["versions"]
    assert (used["name"], usage["version"], usage["runs"], usage["calls"]["count"]) == (name, version, 1, 0)
    assert [len(admin.get("/runs", filter=one["filter"])["items"]) for one in (used, usage)] == [1, 1]
    assert client.prompt_usage.versions("unknown")["versions"] == []


def test_a_key_sees_only_its_tenant_and_no_scores_without_evidence(project, admin, client):
    ours, theirs = run(call("1")), run(call("1"), call("7"))
    project.caller("ingest", tenant="acme").send(*ours)
    project.caller("ingest", tenant="globex").send(*theirs)
    client.scores.add(theirs[0].trace_id, "tone", False)

    def seen(**grant):
        found = project.caller("viewer", **grant).get("/prompt-usage/versions", prompt="support")["versions"]
        return [(one["version"], one["calls"]["count"], len(one["scores"])) for one in found]

    assert seen() == [("7", 1, 1), ("1", 2, 1)]
    assert seen(tenant="acme") == [("1", 1, 0)]
    assert seen(without=["evidence"]) == [("7", 1, 0), ("1", 2, 0)]
