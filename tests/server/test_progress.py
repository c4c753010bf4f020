"""A task's runs, and plans and workflows against what was done."""

import json

from support.spans import TestSpan, agent, tool, unique


def plan(*steps, **fields):
    stated = {f"butfor.plan.{name}": value for name, value in fields.items()}
    return {"butfor.kind": "plan", "butfor.plan.steps": json.dumps(steps)} | stated


def stage(action_id, name, stage=None, **more):
    whole = {"butfor.kind": "action", "butfor.action.id": action_id, "butfor.action.name": name}
    stated = {f"butfor.{key.replace('_', '.')}": value for key, value in more.items()}
    return whole | ({"butfor.action.stage": stage} if stage else {}) | stated


def steps(server, span):
    found = server.get(f"{span.path}/progress")["steps"]
    return [f"{'' if s['planned'] else '+'}{s['name']} {s['state']} {len(s['calls'])}" for s in found]


def test_every_run_of_a_task_lists_them_all_in_order(server):
    task = unique("task")
    request = TestSpan("request", {"butfor.task.id": task})
    other = TestSpan("request", {"butfor.task.id": unique("task")})
    approval = TestSpan("approve", {"butfor.task.id": task}, resource={"service.name": "desk"})
    batch = TestSpan("drain queue")
    jobs = [batch.child("pay", links=[source]) for source in (other, approval)]
    server.send(batch, *jobs, approval, other, request)

    for span in request, approval:
        found = server.get(f"/traces/{span.trace_id}/task")
        assert found["task_id"] == task
        assert [(run["name"], run["service"], run["shared"], run["span_id"]) for run in found["runs"]] == [
            ("request", "shop", False, request.span_id),
            ("approve", "desk", False, approval.span_id),
            ("pay", "shop", True, jobs[1].span_id),
        ]
    assert server.http.get(f"/api/v1/traces/{'0' * 32}/task").status_code == 404


def test_a_batch_workers_run_names_those_that_it_served(server):
    requests = [TestSpan("request", {"butfor.task.id": unique("task")}) for _ in range(2)]
    batch = TestSpan("drain queue", links=[*requests, TestSpan("never sent")])
    server.send(*requests, batch)
    found = server.get(f"/traces/{batch.trace_id}/task")
    assert (len(found["runs"]), found["serves"]) == (1, sorted(span.trace_id for span in requests))


def test_a_plan_is_held_against_the_calls_after_it(server):
    root = TestSpan("support", agent("support"))
    before = root.child("earlier", tool("check_policy", {}))
    stated = plan("lookup", "lookup", {"id": 7, "name": "check_policy"}, {"name": "pay", "depends_on": [7]})
    made = root.child("plan", stated)
    lookups = [root.child("call", tool("lookup", {}), error=error) for error in ("busy", None, None)]
    pay = root.child("call", tool("pay", {}))
    inner = pay.child("call", tool("convert", {}))
    server.send(root, before, made, *lookups, pay, inner, root.child("call", tool("send_email", {})))

    assert steps(server, made) == [
        *("lookup ran 2", "lookup ran 1", "check_policy not_run 0", "pay ran 1", "+send_email ran 1")
    ]
    paid = server.get(f"{made.path}/progress")["steps"][3]
    assert (paid["depends_on"], paid["began_before"]) == ([2], [2])
    assert server.http.get(f"/api/v1{root.path}/progress").status_code == 404


def test_an_action_counts_once_and_by_what_became_of_it(server):
    ids = {name: unique(name) for name in ("refund", "delete", "ship")}
    root = TestSpan("support", agent("support") | {"butfor.task.id": unique("task")})
    made = root.child("plan", plan(*ids))
    wrapper = root.child("execute_tool refund", tool("refund", {}))
    server.send(
        *(root, made, wrapper),
        wrapper.child("refund", stage(ids["refund"], "refund")),
        root.child("authorize", stage(ids["delete"], "delete", "authorize", decision_outcome="deny")),
        root.child("intent", stage(ids["ship"], "ship", "intent")),
        TestSpan("execute", stage(ids["refund"], "refund", "execute", execution_outcome="committed")),
    )
    assert steps(server, made) == ["refund ran 1", "delete denied 1", "ship unknown 1"]


def test_a_plan_ends_where_its_successor_begins(server):
    root = TestSpan("support", agent("support"))
    first = root.child("plan", plan("search", "book", id="p1"))
    search = root.child("call", tool("search", {}))
    second = root.child("plan", plan("book", id="p2", replaces="p1"))
    server.send(root, first, search, second, root.child("call", tool("book", {})))

    assert (steps(server, first), steps(server, second)) == (
        ["search ran 1", "book not_run 0"],
        ["book ran 1"],
    )
    assert server.get(f"{first.path}/progress")["replaced_by"]["span_id"] == second.span_id
    assert server.get(f"{second.path}/progress")["replaces"]["span_id"] == first.span_id


def test_a_workflow_gathers_its_tasks_from_all_runs_of_the_task(server):
    tasks = [{"name": "fetch"}, {"name": "review", "depends_on": ["fetch"]}, {"name": "publish"}]
    flow = TestSpan("flow", {"butfor.kind": "workflow", "butfor.workflow.tasks": json.dumps(tasks)})
    task = {"butfor.kind": "task"}
    fetch = flow.child("fetch", task | {"butfor.task.status": "cached"})
    subtask = fetch.child("parse", task)
    extra = flow.child("notify", task | {"butfor.task.depends_on": ["fetch", "sign"]})
    server.send(flow, fetch, subtask, extra, TestSpan("review", task, links=[flow], error="no reviewer"))

    assert steps(server, flow) == [
        *("fetch ran 1", "review failed 1", "publish not_run 0", "+notify ran 1", "+sign not_run 0")
    ]
    found = server.get(f"{flow.path}/progress")["steps"]
    assert [step["depends_on"] for step in found] == [[], [0], [], [0, 4], []]
    assert found[0]["stated_status"] == "cached"


def test_steps_of_any_shape_are_answered(server):
    odd = TestSpan("plan", plan(None, 3, [], {"name": "a", "depends_on": "a"}, {"depends_on": [{}]}))
    cut = TestSpan("plan", {"butfor.kind": "plan", "butfor.plan.steps": '[{"name": "a'})
    server.send(odd, cut)
    names = [step["name"] for step in server.get(f"{odd.path}/progress")["steps"]]
    assert (names, steps(server, cut)) == (["Step 1", "3", "Step 3", "a", "Step 5", "{}"], [])
