"""Both builders, on spans that the SDK and real frameworks made."""

from contextlib import suppress
from dataclasses import replace

import pytest
from opentelemetry import trace
from support.mapped import CAPTURES, captured_spans, raw, truth_of
from support.projects import Project
from support.removal import AT_ONCE, swept
from support.spans import TestSpan, agent, chat, say, tool, trace_request, unique

import butfor
from butfor.sdk.testing import record_spans
from butfor.sdk.trajectories import has_framework_spans, otlp_body, trajectory_of
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.pricing import PriceBook
from butfor.server.evaluation.trajectories.building import unstored_trajectory

ASKED = [{"role": "user", "content": "Refund A-1"}]
CALL = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": '{"order": "A-1"}'}}
REPLY = {
    "model": "gpt-4o-mini-2024-07-18",
    "choices": [{"message": {"role": "assistant", "content": None, "tool_calls": [CALL]}}],
    "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
}
DOCUMENTS = [{"id": "window", "page_content": "30 days"}]


@butfor.llm(model="gpt-4o-mini", provider="openai", artifacts={"prompt.desk": 7})
def think(messages, temperature):
    return REPLY


@butfor.retrieval("help", index=31)
def find(query):
    return DOCUMENTS


@butfor.tool(effect="read")
def lookup(order):
    if order != "A-1":
        raise LookupError("no such order:\n" + order * 100)
    return {"kwargs": {"paid": 5.5}}


@butfor.tool(effect="write")
def notify():
    pass


@butfor.action(
    normalize=lambda amount: {"cents": round(amount * 100)},
    policy=lambda proposal: butfor.Decision.escalate("large"),
    retries=1,
    retry_wait=0,
)
def refund(cents, idempotency_key):
    if butfor.current_attempt().number == 1:
        raise TimeoutError("no answer")
    return {"id": "R-1"}


def serve():
    with butfor.task(user="ann", keys={"order": "A-1"}, input="Refund A-1") as task, butfor.agent("desk"):
        with (
            butfor.memory_read("ann/notes", revision=3, content={"tier": "gold"}),
            butfor.memory_read("empty"),
        ):
            find("window")
        think(ASKED, 0.2)
        with suppress(LookupError):
            lookup("B-2")
        lookup("A-1")
        with pytest.raises(butfor.ApprovalRequired) as held:
            refund(5.5)
        held.value.run.approve(approver="lee")
        held.value.run.execute()
        held.value.run.claim("succeeded", "Refunded.")
        notify()
        butfor.evaluation("self-praise", score=1).end()
        task.set(output={"said": "Refunded."})


def recorded(**options):
    with record_spans(**options) as spans:
        serve()
    return spans


@pytest.fixture(scope="module")
def project(guarded_server):
    return Project(guarded_server)


@pytest.fixture(scope="module")
def admin(project):
    return project.caller("admin")


@pytest.fixture(scope="module")
def client(guarded_server, admin):
    with butfor.Client(guarded_server.url, key=admin.key) as connected:
        yield connected


def test_what_each_kind_of_step_holds():
    run = trajectory_of(recorded())
    assert (run.input, run.output, run.agent) == ("Refund A-1", {"said": "Refunded."}, "desk")
    assert run.context == {"user": "ann", "keys": {"order": "A-1"}}
    assert not (run.unrecorded or run.incomplete or any(step.unrecorded for step in run.steps))
    _, _, notes, empty, search, model, failed, found, action, notice = run.steps
    assert (notes.name, notes.version, notes.output, empty.output) == (
        "ann/notes",
        "3",
        {"tier": "gold"},
        None,
    )
    assert (search.input, search.version, search.returned) == ("window", "31", DOCUMENTS)
    assert search.output == [{"id": "window", "content": "30 days"}]
    assert (model.input, model.returned, model.versions) == (
        [say("user", "Refund A-1")],
        REPLY,
        {"prompt.desk": "7"},
    )
    assert model.called_with == {"messages": ASKED, "temperature": 0.2}
    assert model.output[0]["parts"][0]["arguments"] == {"order": "A-1"}
    assert (failed.outcome, failed.error) == ("failed", "LookupError: no such order:\n" + "B-2" * 100)
    assert (found.input, found.output) == ({"order": "A-1"}, {"kwargs": {"paid": 5.5}})
    assert (action.proposed, action.input, action.output) == ({"amount": 5.5}, {"cents": 550}, {"id": "R-1"})
    assert (action.earlier_decisions[0]["outcome"], action.decision["approver"]) == ("escalate", "lee")
    assert [one["transport"] for one in action.attempts] == ["timeout", "ok"]
    assert (action.outcome, action.claim, action.error) == ("done", "succeeded", None)
    assert run.step_of(action.attempts[0]["span_id"]) is action
    assert (notice.writes, notice.output) == (True, None)


def test_without_content_only_the_evidence_is_recorded():
    run = trajectory_of(recorded(content=False))
    both = ["input", "output"]
    assert (run.unrecorded, run.output) == (both, None)
    lacking = [step.unrecorded for step in run.steps[2:]]
    assert lacking == [["output"], [], both, both, ["input"], both, ["output"], both]


@pytest.mark.parametrize("content", [True, False])
def test_the_server_agrees_with_the_process(admin, client, content):
    spans = recorded(content=content)
    local, body = trajectory_of(spans), otlp_body(spans)
    mapped = client.trajectories.from_otlp(body)
    assert admin.http.get(f"/api/v1/traces/{local.trace_id}").status_code == 404
    admin.http.post("/v1/traces", content=body, headers={"content-type": "application/x-protobuf"})
    stored = client.trajectories.get(local.trace_id)

    assert mapped.cost == stored.cost == pytest.approx(1000 * 0.15e-6 + 100 * 0.6e-6)
    assert [step.final_state for step in stored.steps if step.final_state] == ["unverified"]
    assert not any(step.final_state for step in mapped.steps)
    for run in mapped, stored:
        steps = [replace(step, cost=None, final_state=None) for step in run.steps]
        assert replace(run, cost=None, steps=steps) == local


@pytest.mark.parametrize("result", [7, True, '{"a": 1}'])
def test_a_result_whose_type_a_span_blurs(client, result):
    with record_spans() as spans:
        butfor.tool("count")(lambda: result)()
    for run in trajectory_of(spans), client.trajectories.from_otlp(otlp_body(spans)):
        assert repr(run.steps[0].exact) == repr(result)


def test_a_frameworks_tool_is_not_taken_for_no_tool(client):
    with record_spans() as spans, butfor.agent("desk"):
        tracer = trace.get_tracer("framework", tracer_provider=butfor.sdk.runtime.Runtime.active.provider)
        tracer.start_span("execute_tool", attributes=tool("delete_user", {"id": 1})).end()
    assert has_framework_spans(spans) and trajectory_of(spans).incomplete
    (call,) = client.trajectories.from_otlp(otlp_body(spans)).calls
    assert (call.name, call.input, call.writes) == ("delete_user", {"id": 1}, True)


def mapped(*spans):
    return unstored_trajectory(spans, PriceBook(()), ToolEffects())


@pytest.mark.parametrize("capture", [one for one in CAPTURES if truth_of(one)["observable"]["content"]])
def test_what_real_frameworks_sent(capture):
    truth, run = truth_of(capture), mapped(*captured_spans(capture))
    calls = [call for call in run.calls if not call.name.startswith(("transfer_to", "handoff"))]
    assert [(call.name, call.input) for call in calls] == [
        (c["name"], c["arguments"]) for c in truth["tool_calls"]
    ]
    assert [call.writes for call in calls] == [call.name == "issue_refund" for call in calls]
    assert run.output.strip() == truth["final_answer"]
    assert isinstance(run.input, str) and "order A-1042" in run.input
    assert not run.incomplete and not run.unrecorded


@pytest.mark.parametrize(
    "result", ['{"note": "half of i', "card [REDACTED]", "to [erased]", "butfor-media:0a1b", "__REDACTED__"]
)
def test_a_result_that_is_not_whole(result):
    (call,) = mapped(raw(tool("get", {"id": 1}, result))).calls
    assert call.unrecorded == ["output"]


def test_a_model_with_no_price_or_no_usage_leaves_the_cost_unknown():
    priced = raw(chat(tokens=(1000, 100)), "a")
    assert mapped(priced).cost == pytest.approx(0.00021)
    assert mapped(priced, raw(chat(tokens=(5, 5), model="our-own"), "b", trace="u")).cost is None
    assert mapped(priced, raw(chat(), "b", trace="u")).cost is None


def sent(caller):
    root = TestSpan("desk", agent("desk", "Where is it?", "On its way."), duration_ms=100)
    caller.send(
        root, root.child("get", tool("get_parcel", {"id": "P-1"}, "in Leeds"), error="KeyError: Leeds")
    )
    return f"/traces/{root.trace_id}/trajectory"


def test_a_viewer_gets_the_steps_and_no_content(project):
    path = sent(project.caller("admin"))
    reply = project.caller("viewer").request("GET", path)
    run = reply.json()
    assert [step["name"] for step in run["steps"]] == ["desk", "get_parcel"]
    assert run["unrecorded"] == run["steps"][1]["unrecorded"] == ["input", "output"]
    assert not any(word in reply.text for word in ("Leeds", "P-1", "Where", "its way"))


@pytest.mark.parametrize("keep", ["drop", "digest"])
def test_what_the_capture_policy_took(guarded_server, keep):
    admin = Project(guarded_server).caller("admin")
    admin.put("/capture/policy", {"content": {"tool_arguments": {"keep": keep, "purpose": "A test"}}})
    run = admin.get(sent(admin))
    assert (run["output"], run["unrecorded"], run["steps"][1]["unrecorded"]) == ("On its way.", [], ["input"])


def test_what_has_expired(guarded_server):
    admin, spans = Project(guarded_server).caller("admin"), recorded()
    admin.http.post(
        "/v1/traces", content=otlp_body(spans), headers={"content-type": "application/x-protobuf"}
    )
    path, both = f"/traces/{spans[0].trace_id}/trajectory", ["input", "output"]
    assert admin.get(path)["unrecorded"] == []

    swept(admin, content_days=AT_ONCE)
    run = admin.get(path)
    assert (run["unrecorded"], run["incomplete"]) == (both, False)
    lacking = {step["name"]: step["unrecorded"] for step in run["steps"]}
    assert (lacking["lookup"], lacking["refund"]) == (both, ["output"])
    assert (run["steps"][2]["output"], lacking["ann/notes"]) == ({"tier": "gold"}, []), "memory is evidence"

    swept(admin, content_days=AT_ONCE, traces_days=AT_ONCE)
    assert admin.get(path)["incomplete"]


def test_a_task_of_two_traces_has_its_final_state_and_not_its_wait(project):
    admin, action_id = project.caller("admin"), unique("act")
    stage = {"butfor.action.id": action_id, "butfor.action.name": "pay", "butfor.action.deadline": 0}
    root = TestSpan("desk", agent("desk", "Pay", "Soon."), duration_ms=100)
    proposal = root.child(
        "propose", stage | {"butfor.action.stage": "propose", "butfor.action.arguments": "{}"}
    )
    attempt = TestSpan("execute", stage | {"butfor.action.stage": "execute"}, start_ns=root.end_ns + 10**9)
    admin.send(root, proposal, attempt)
    admin.post("/observations", {"action_id": action_id, "source": "bank", "records": [{}, {}]})
    run = admin.get(f"/traces/{attempt.trace_id}/trajectory")
    assert (run["trace_id"], run["output"], run["duration_ms"]) == (root.trace_id, "Soon.", 105)
    assert [(step["name"], step["final_state"]) for step in run["steps"]] == [
        ("desk", None),
        ("pay", "duplicated"),
    ]


@pytest.mark.parametrize(
    ("request_", "status", "told"),
    [
        ({"json": {"resourceSpans": []}}, 400, "holds no spans"),
        ({"json": trace_request([TestSpan("a", span_id="xyz")])}, 400, "cannot be read in full"),
        ({"content": b"\xff\xff", "headers": {"content-type": "application/x-protobuf"}}, 400, "protobuf"),
        ({"content": b"a,b"}, 415, "Content-Type must be"),
    ],
)
def test_a_body_that_cannot_be_mapped(admin, request_, status, told):
    reply = admin.http.post("/api/v1/trajectories", **request_)
    assert reply.status_code == status and told in reply.json()["detail"]
