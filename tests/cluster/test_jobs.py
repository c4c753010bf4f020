"""The derived tables and the caches, where each process sees only some of the requests."""

from support.projects import Project
from support.removal import until
from support.spans import TestSpan, agent, chat, say, tool


def refund(number):
    order = f"order-{number:05}"
    root = TestSpan("run", agent("refunds", f"Refund {order}.", "Done."))
    asked = chat([say("system", "Refund by the rules."), say("user", order)], [say("assistant", "Done.")])
    return [root, root.child("chat", asked), root.child("call", tool("bookkeeping", {"order": order}))]


def incidents_when_explained(caller):
    listed = until(lambda: caller.get("/incidents"), lambda found: not found["lag_seconds"], pause=0.4)
    return {incident["code"]: incident["count"] for incident in listed["items"]}


def test_what_one_process_is_told_changes_the_verdicts_of_all(cluster):
    admin = Project(cluster).caller("admin")
    one, other = map(admin.at, cluster.members)
    runs = [refund(number) for number in range(120)]
    one.send(*(span for run in runs for span in run))
    path = f"/traces/{runs[7][0].trace_id}/explanation"
    assert (one.get(path)["root_cause"], incidents_when_explained(other)) == (None, {})
    assert [(found["name"], found["runs"]) for found in other.get("/agents")["items"]] == [("refunds", 120)]

    other.send(runs[7][0].child("call", runs[7][2].attributes))
    assert incidents_when_explained(one) == {}
    other.put("/tools/bookkeeping", {"effect": "write"})
    assert one.get(path)["root_cause"]["code"] == "repeated_write"
    assert incidents_when_explained(one) == {"repeated_write": 1}

    one.put(f"/traces/{runs[7][0].trace_id}/review", {"outcome": "good"})
    assert (other.get(path)["root_cause"], incidents_when_explained(other)) == (None, {})
