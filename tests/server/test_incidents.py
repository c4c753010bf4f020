import time

import pytest
from support.server import RunningServer
from support.spans import TestSpan, agent, tool, unique

DAY = 86400 * 10**9


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    with RunningServer(tmp_path_factory.mktemp("incidents"), settle_seconds=0) as server:
        yield server


def refund_run(workflow, *, refunds=1, release="1.0", days_ago=0.0):
    order, start = unique("A"), time.time_ns() - int(days_ago * DAY)
    question = agent(workflow, f"Please refund order {order}", "Done")
    root = TestSpan("agent", question, start_ns=start, resource={"service.version": release})
    calls = [tool("find_order", {"order": order}, {"total": 40})]
    calls += [tool("issue_refund", {"order": order, "amount": 40})] * refunds
    return [
        root,
        *(root.child("tool", call, start_ns=start + n, duration_ms=0) for n, call in enumerate(calls)),
    ]


def send(server, *runs):
    server.send(*(span for spans in runs for span in spans))


def good_runs(workflow, count=12):
    return [refund_run(workflow, days_ago=1) for _ in range(count)]


def incidents(server, workflow):
    server.settle()
    return [found for found in server.get("/incidents", limit=500)["items"] if found["workflow"] == workflow]


def change(server, incident, **fields):
    return server.http.patch(f"/api/v1/incidents/{incident['id']}", json=fields).raise_for_status().json()


def listed(server, text):
    return {run["trace_id"] for run in server.get("/runs", filter=text)["items"]}


def test_the_same_cause_across_runs_is_one_incident(quick):
    workflow = unique("refunds")
    doubled = [
        refund_run(workflow, refunds=2, release=release, days_ago=days)
        for release, days in (("1.0", 2.5), ("1.1", 0.5), ("1.1", 0.1))
    ]
    send(quick, *good_runs(workflow, 20), *doubled)
    (incident,) = incidents(quick, workflow)
    assert (incident["count"], incident["state"], incident["subject"]) == (3, "open", "issue_refund")
    assert (incident["first_release"], incident["last_release"]) == ("1.0", "1.1")
    assert (incident["trend"][-3:], sum(incident["trend"])) == ([1, 0, 2], 3)
    assert incident["latest_trace_id"] == doubled[-1][0].trace_id
    ids = {spans[0].trace_id for spans in doubled}
    assert listed(quick, f"incident = {incident['id']}") == ids
    assert listed(quick, f"workflow = {workflow} and cause != none") == ids
    assert len(listed(quick, f"workflow = {workflow} and cause = none")) == 20
    assert quick.get("/runs/overview", filter=f"workflow = {workflow}")["failed"] == 3
    (run,) = quick.get("/search", q=incident["latest_trace_id"])["items"]
    root_cause = quick.get(f"/traces/{run['trace_id']}/explanation")["root_cause"]
    assert (run["cause"]["incident_id"], run["cause"]["headline"]) == (incident["id"], root_cause["headline"])


def test_only_a_run_that_starts_after_the_resolution_is_a_regression(quick):
    workflow = unique("refunds")
    send(quick, *good_runs(workflow), refund_run(workflow, refunds=2))
    (incident,) = incidents(quick, workflow)
    assert change(quick, incident, state="resolved", owner=" payments team ")["state"] == "resolved"
    send(quick, refund_run(workflow, refunds=2, days_ago=0.5))
    assert [(found["state"], found["count"]) for found in incidents(quick, workflow)] == [("resolved", 2)]
    send(quick, refund_run(workflow, refunds=2))
    assert [(found["state"], found["owner"]) for found in incidents(quick, workflow)] == [
        ("regressed", "payments team")
    ]
    assert [found["id"] for found in quick.get("/incidents", state="regressed")["items"]] == [incident["id"]]
    reopened = change(quick, incident, state="open", owner=None)
    assert (reopened["state"], reopened["owner"], reopened["resolved_at"]) == ("open", None, None)


def test_late_evidence_and_reviews_change_the_verdict(quick):
    workflow = unique("refunds")
    *early, late = refund_run(workflow, refunds=2)
    send(quick, *good_runs(workflow), early)
    assert incidents(quick, workflow) == []
    quick.send(late)
    assert len(incidents(quick, workflow)) == 1
    quick.put(f"/traces/{late.trace_id}/review", {"outcome": "good"})
    assert incidents(quick, workflow) == []


def test_a_first_run_is_looked_at_again_once_there_are_good_ones(quick):
    workflow = unique("refunds")
    send(quick, refund_run(workflow, refunds=0))
    assert incidents(quick, workflow) == []
    send(quick, *good_runs(workflow))
    assert [found["code"] for found in incidents(quick, workflow)] == ["missing_write"]


def test_runs_are_listed_by_final_state_as_observations_come(quick):
    action_id = unique("act")
    action = {"butfor.kind": "action", "butfor.action.id": action_id, "butfor.action.name": "refund"}
    quick.send(span := TestSpan("refund", action | {"butfor.action.effect": "write"}))
    for records, state in (None, "unverified"), ([{"id": 1}, {"id": 2}], "duplicated"):
        if records:
            report = {"action_id": action_id, "source": "ledger", "records": records}
            quick.http.post("/api/v1/observations", json=report).raise_for_status()
        quick.settle()
        (run,) = quick.get("/runs", filter=f"trace = {span.trace_id} and final_state = {state}")["items"]
        assert run["final_states"] == [state]


def test_a_batch_workers_trace_is_no_incident_and_reopens_the_tasks_that_it_served(quick):
    def stage(name, action_id, **more):
        common = {"butfor.kind": "action", "butfor.action.name": "refund", "butfor.action.effect": "write"}
        return common | {"butfor.action.id": action_id, "butfor.action.stage": name} | more

    workflow, action_ids = unique("refunds"), [unique("act") for _ in range(2)]
    roots = [TestSpan("agent", agent(workflow) | {"butfor.task.id": unique("task")}) for _ in action_ids]
    decisions = [
        root.child("authorize", stage("authorize", action_id, **{"butfor.decision.outcome": outcome}))
        for root, action_id, outcome in zip(roots, action_ids, ("allow", "deny"), strict=True)
    ]
    quick.send(*roots, *decisions)
    assert incidents(quick, workflow) == []
    batch = TestSpan("drain", {"butfor.workflow": (worker := unique("worker"))})
    quick.send(batch, *(batch.child("execute", stage("execute", action_id)) for action_id in action_ids))
    (incident,) = incidents(quick, workflow)
    assert (incident["category"], incident["latest_trace_id"]) == ("authorization_failure", roots[1].trace_id)
    assert incidents(quick, worker) == []


def test_nothing_is_explained_before_it_has_settled(tmp_path):
    with RunningServer(tmp_path, settle_seconds=3600) as server:
        send(server, *good_runs("refunds"), refund_run("refunds", refunds=2))
        time.sleep(2.5)
        inbox = server.get("/incidents")
        assert (inbox["items"], inbox["lag_seconds"] > 2) == ([], True)
    with RunningServer(tmp_path, settle_seconds=0) as server:
        assert len(incidents(server, "refunds")) == 1


def test_an_unknown_incident(quick):
    assert quick.http.patch("/api/v1/incidents/0123", json={"state": "resolved"}).status_code == 404
