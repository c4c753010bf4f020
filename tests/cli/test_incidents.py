import json

from support.spans import TestSpan, agent, tool, unique


def test_an_incident_is_listed_assigned_and_resolved(butfor, server):
    root = TestSpan("agent", agent(workflow := unique("refunds"), "Refund A-1", "Done"), duration_ms=100)
    refund = tool("issue_refund", {"order": "A-1"})
    server.send(root, root.child("tool", refund, error="TimeoutError: no answer"), root.child("tool", refund))
    server.put(f"/traces/{root.trace_id}/review", {"outcome": "bad"})
    server.settle()

    def ours(*options):
        return [
            one
            for one in json.loads(butfor("incidents", "--json", *options).stdout)
            if one["workflow"] == workflow
        ]

    (incident,) = ours()
    assert incident["category"].replace("_", " ") in butfor("runs", f"incident={incident['id']}").stdout
    butfor("incidents", "assign", incident["id"], "[red]payments")
    assert "owner [red]payments" in butfor("incidents").stdout
    assert (
        json.loads(butfor("incidents", "assign", incident["id"], "--nobody", "--json").stdout)["owner"]
        is None
    )
    assert json.loads(butfor("incidents", "resolve", incident["id"], "--json").stdout)["state"] == "resolved"
    assert (ours(), [one["id"] for one in ours("--resolved")]) == ([], [incident["id"]])
    butfor("incidents", "reopen", incident["id"])
    assert [one["state"] for one in ours()] == ["open"]
    assert "No incident has the id" in butfor("incidents", "resolve", "0123", status=3).stderr
