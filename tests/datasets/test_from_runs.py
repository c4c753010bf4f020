import json

import pytest
from support.desk import Run, send
from support.spans import TestSpan, agent, tool, unique

from butfor import ButforError
from butfor.datasets import Case, read_cases


def run_saying(server, answer, **keys):
    root = TestSpan("run", agent(unique("desk"), "Where is A-1?", answer) | keys, duration_ms=100)
    server.send(root, root.child("find", tool("find", {"order": "A-1"}, {"at": "Oslo"})))
    return root.trace_id


def test_only_reviewed_runs_become_cases(server, client, datasets, name):
    good, corrected, bad = (run_saying(server, answer) for answer in ("In Oslo.", "Lost.", "No idea."))
    client.set_review(good, "good")
    refusal = datasets("add-runs", name, good, bad, status=3).stderr
    assert f"`butfor review {bad} good`" in refusal
    assert name not in datasets().stdout

    for trace_id in (corrected, bad):
        client.set_review(trace_id, "bad")
    client.feedback.add(corrected, correction="It is in Oslo.")
    client.datasets.add_runs(name, [good, corrected, bad])
    cases = list(client.datasets.cases(name))
    assert [(one["source_trace_id"], one["evidence"], one["input"], one["expected"]) for one in cases] == [
        (good, "stored", "Where is A-1?", "In Oslo."),
        (corrected, "stored", "Where is A-1?", "It is in Oslo."),
        (bad, "stored", "Where is A-1?", None),
    ]
    assert Case.from_json(cases[0]).recording.calls[0].output == {"at": "Oslo"}

    client.datasets.change_case(name, cases[0]["id"], metadata={"review": "good", "mine": True})
    again = client.datasets.add_runs(name, [good])
    assert (again["version"], again["unchanged"]) == (2, 1)

    client.set_review(good, "bad")
    exported = datasets("export", name, "--format", "chat")
    assert [json.loads(line)["messages"][-1]["content"] for line in exported.stdout.splitlines()] == [
        "It is in Oslo."
    ]
    assert (
        f"Skipped 1 ({cases[0]['id']}): Its expected answer is the one that its run gave" in exported.stderr
    )
    assert f"Skipped 1 ({cases[2]['id']}): Its run is marked bad" in exported.stderr


def test_a_correction_and_a_review_count_in_any_trace_of_the_task(server, client, name):
    task = {"butfor.task.id": unique("task")}
    first, resumed = (run_saying(server, "In Oslo.", **task) for _ in range(2))
    client.set_review(first, "good")
    client.datasets.add_runs(name, [first])
    client.set_review(resumed, "bad")
    assert client.datasets.chat_report(name)["exported"] == 0
    cut = {"trace_id": resumed, "correction": "In Bergen \ud83d"}
    server.http.post(
        "/api/v1/feedback", content=json.dumps(cut), headers={"Content-Type": "application/json"}
    )
    assert client.datasets.draft(first)["case"]["expected"] == "In Bergen \ufffd"


def test_a_filter_takes_only_the_reviewed_runs_that_match(server, client, datasets, name):
    user = unique("user")
    reviewed, _ = (run_saying(server, "In Oslo.", **{"user.id": user}) for _ in range(2))
    client.set_review(reviewed, "good")
    datasets("add-runs", name, "--filter", f"user = {user}")
    assert [case["source_trace_id"] for case in client.datasets.cases(name)] == [reviewed]


def test_a_case_says_when_its_run_is_not_stored(client, name):
    client.datasets.add(name, [Case("a", "Hi", source_trace_id="e1" * 16), Case("b", "Ho")])
    client.datasets.add(name, [Case("a", "Hi again")])
    assert [case["evidence"] for case in client.datasets.cases(name)] == ["expired", None]


def test_an_incident_becomes_a_case_and_counts_as_reviewed(server, client, datasets, tmp_path):
    run = Run("Refund A-1", workflow=unique("desk")).propose(order="A-1").decide("deny").execute()
    send(server, run)
    path = tmp_path / "cases.jsonl"
    printed = datasets("make-case", run.trace_id, "--file", path, "--id", "denied")

    [case] = read_cases(path)
    assert (case.id, case.input, case.source_trace_id) == ("denied", "Refund A-1", run.trace_id)
    assert (case.criteria[0]["type"], case.criteria[0]["tool"]) == ("policy", "pay_out")
    assert "pay_out" in printed.stderr
    assert client.trace(run.trace_id)["review"] == "bad"


def test_a_case_that_nothing_could_fail_is_refused(server, client, name):
    trace_id = run_saying(server, "Lost.")
    assert "Add a criterion or an expected answer" in client.datasets.draft(trace_id)["warnings"][0]
    with pytest.raises(ButforError, match="Nothing could fail this case"):
        client.datasets.make_case(trace_id, name)
    assert client.trace(trace_id)["review"] is None
    made = client.datasets.make_case(trace_id, name, expected="In Oslo.")
    assert (made["case"]["criteria"], made["change"]["version"]) == ([{"type": "answer"}], 1)
    assert client.datasets.made_from(trace_id) == [{"dataset": name, "id": made["case"]["id"]}]
    client.datasets.remove_cases(name, [made["case"]["id"]])
    assert client.datasets.made_from(trace_id) == []
