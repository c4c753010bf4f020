"""A reader bound to a tenant sees that tenant's record, whole, and nothing of another's."""

import json

import pytest
from support.projects import Project
from support.spans import TestSpan, agent, tool, unique


def refund(tenant, action_id, word):
    """A run that claims its tenant on every span."""
    own = {"butfor.tenant": tenant, "user.id": f"user-{word}", "session.id": "s-1", "butfor.task.id": "t-1"}
    action = own | {"butfor.action.id": action_id, "butfor.action.name": "refund"}
    sent = {"butfor.action.stage": "execute", "butfor.action.arguments": json.dumps({"note": word})}
    memory = {"butfor.memory.operation": "write", "butfor.memory.key": "prefs", "butfor.memory.content": word}
    root = TestSpan(
        "refunds",
        agent("helper", word) | own | {"butfor.key.order": f"order-{word}"},
        resource={"service.name": "shop", "service.version": "7"},
    )
    return [
        root,
        root.child("look", tool(f"get_{word}", {"order": "A-1"}, word) | own),
        root.child("execute", action | sent | {"butfor.execution.outcome": "committed"}),
        root.child("save", own | memory),
    ]


def state_for(reader, spans):
    (action,) = reader.get(f"/traces/{spans[0].trace_id}/explanation")["actions"]
    return action["final_state"]


def observe(project, action_id, records, **more):
    report = {"action_id": action_id, "source": "payments", "records": records, **more}
    project.caller("verifier").post("/observations", report)


@pytest.fixture(scope="module")
def neighbours(closed_server):
    """Two tenants whose runs share a task id, a session, a memory key and an action id."""
    project, word = Project(closed_server), unique("globex").replace("-", "")
    ours, theirs = refund("acme", "act-1", "ours"), refund("globex", "act-1", word)
    theirs[0].links = (ours[0],)
    project.caller("ingest").send(*ours, *theirs)
    observe(project, "act-1", [{"note": word}], tenant="globex")
    observe(project, "act-1", [{"whose": word}])
    project.caller("admin").put(f"/traces/{theirs[0].trace_id}/review", {"outcome": "good"})
    return project, word, ours, theirs


def test_no_route_shows_anything_of_another_tenant(neighbours):
    project, word, ours, theirs = neighbours
    reader, admin = project.caller("admin", tenant="acme"), project.caller("admin")
    routes = admin.get("/openapi.json")["paths"]
    values = {
        "q": "A-1",
        "key": "prefs",
        "name": "7",
        "field": "user",
        "action_id": "act-1",
    }
    shown_to_admin = 0
    for path in (path.removeprefix("/api/v1") for path, methods in routes.items() if "get" in methods):
        filled = path.replace("{trace_id}", ours[0].trace_id).replace("{span_id}", ours[-1].span_id)
        if "{" in filled:
            continue
        values["kind"] = "memory" if path.endswith("/replay-plan") else "release"
        taken = {one["name"] for one in routes[f"/api/v1{path}"]["get"].get("parameters", [])}
        params = {name: value for name, value in values.items() if name in taken}
        shown_to_admin += word in admin.request("GET", filled, **params).text
        narrowings = {}, {"tenant": "globex"}, {"filter": "tenant = globex"}
        for more in (more for more in narrowings if more.keys() <= taken):
            text = reader.request("GET", filled, **params, **more).text
            assert word not in text and theirs[0].trace_id not in text, (filled, more)
        if "{trace_id}" in path:
            of_theirs = path.replace("{trace_id}", theirs[0].trace_id).replace("{span_id}", theirs[0].span_id)
            reply = reader.request("GET", of_theirs, **params)
            is_closed_to_tenants = reader.request("GET", filled, **params).status_code == 403
            assert reply.status_code == (403 if is_closed_to_tenants else 404), of_theirs
    assert shown_to_admin >= 6
    assert reader.get("/stats") == {"spans": len(ours), "traces": 1}
    baseline = {"baseline": theirs[0].trace_id}
    assert reader.request("GET", f"/traces/{ours[0].trace_id}/comparison", **baseline).status_code == 404


def test_an_observation_without_a_tenant_counts_where_the_action_is_one_tenants_alone(project):
    spans, reader = refund("acme", "act-1", "ours"), project.caller("developer", tenant="acme")
    project.caller("ingest").send(*spans)
    assert state_for(reader, spans) == "unverified"
    observe(project, "act-1", [{"note": "ours"}])
    assert state_for(reader, spans) == "confirmed"
    assert len(reader.get("/observations", action_id="act-1")["items"]) == 1
    assert project.caller("developer", tenant="globex").get("/observations", action_id="act-1")["items"] == []


def test_a_run_of_two_tenants_shows_each_its_own_spans_and_is_listed_for_neither(project):
    root = TestSpan("batch", {"butfor.tenant": "acme"})
    theirs = root.child("theirs", {"butfor.tenant": "globex", "butfor.key.order": "G-9"})
    project.caller("ingest").send(root, theirs)
    assert len(project.caller("viewer").get("/runs")["items"]) == 1
    for tenant, name in (("acme", "batch"), ("globex", "theirs")):
        reader = project.caller("viewer", tenant=tenant)
        assert [span["name"] for span in reader.get(f"/traces/{root.trace_id}")["spans"]] == [name]
        assert reader.get("/runs")["items"] == []
        assert reader.get("/filter/values", field="key.order")["items"] == []


def test_one_span_in_anothers_run_gives_no_say_in_its_review(project):
    root = TestSpan("run")
    project.caller("ingest", tenant="acme").send(root)
    review = f"/traces/{root.trace_id}/review"
    project.caller("evaluator", tenant="acme").put(review, {"outcome": "bad"})
    theirs = project.caller("admin", tenant="globex")
    theirs.send(root.child("theirs"))
    assert [theirs.request(way, review, {"outcome": "good"}).status_code for way in ("PUT", "DELETE")] == [
        403,
        403,
    ]
    assert project.caller("viewer").get(f"/traces/{root.trace_id}")["review"] == "bad"


def test_a_bound_key_adds_log_records_to_no_other_tenants_span(project):
    span = TestSpan("chat")
    project.caller("ingest", tenant="acme").send(span)
    for tenant in ("globex", "acme", None):
        record = {"traceId": span.trace_id, "spanId": span.span_id, "body": {"stringValue": f"by {tenant}"}}
        logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
        project.caller("ingest", tenant=tenant).http.post("/v1/logs", json=logs).raise_for_status()
    for tenant, bodies in ((None, ["by None", "by acme"]), ("acme", ["by acme"])):
        events = project.caller("developer", tenant=tenant).get(span.path)["events"]
        assert sorted(event["body"] for event in events) == bodies
