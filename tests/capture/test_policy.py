"""A policy in a real server."""

import base64
import json
import os

import pytest
from reconciliation.world import Action, eventually
from support.projects import Project
from support.remains import remains
from support.removal import until
from support.server import RunningServer
from support.spans import TestSpan, agent, chat, otlp_attributes, say, tool

from capture.policies import MASKS, PSEUDONYMS, admin_under, content

EMAIL, IBAN = "ann.lee@example.com", "DE89370400440532013000"
PNG = b"\x89PNG\r\n\x1a\n" + os.urandom(6000)


def data_uri(data, media_type="image/png"):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def stored(admin, span):
    admin.send(span)
    return admin.get(span.path)["attributes"]


def log_request(span, body, attributes):
    record = {"traceId": span.trace_id, "spanId": span.span_id, "body": {"stringValue": body}}
    record |= {"attributes": otlp_attributes(attributes), "timeUnixNano": str(span.start_ns)}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def everywhere(value):
    root = TestSpan(
        f"greet {value}",
        agent(value, f"I am {value}")
        | {"user.id": value, "session.id": value, "butfor.key.customer": value, f"seen.{value}": 1}
        | {
            "butfor.principal": value,
            "app.nested": {value: [value]},
            "input.value": "word " * 60_000 + value,
        },
        error="x" * 185 + f" {value}",
        events=[(f"mailed {value}", {"to": value})],
        resource={"service.name": "shop", "owner": value, "butfor.task.id": value},
        scope=f"tracer {value}",
    )
    files = [data_uri(f"{value}\n".encode() * lines, "text/csv") for lines in (1, 500)]
    return [root, root.child("export", tool("export", {"to": value}, files))]


@pytest.mark.embedded
def test_personal_data_reaches_no_store_and_pseudonyms_outlast_a_restart(tmp_path):
    marker, spans = "zq7marker@example.com", everywhere("zq7marker@example.com")
    with RunningServer(tmp_path) as server:
        server.put("/capture/policy", PSEUDONYMS | {"budgets": {"span_names": 2}})
        server.send(*spans)
        server.http.post("/v1/logs", json=log_request(spans[0], marker, {"to": marker})).raise_for_status()
        observation = {"action_id": marker, "source": marker, "records": [{marker: marker}]}
        server.http.post("/api/v1/observations", json=observation).raise_for_status()
        assert "email" in json.dumps(server.get("/capture/report"))
        small_file = json.loads(server.get(spans[1].path)["attributes"]["gen_ai.tool.call.result"])[0]
        assert base64.b64decode(small_file.partition(",")[2]).startswith(b"pii_email_")
        server.kill()
        server.start()
        server.send(later := TestSpan("a third name", {"user.id": marker.upper()}))
        assert server.search(marker) == [later.trace_id, spans[0].trace_id]
        assert server.get(later.path)["name"] == "(over budget)"
        assert "email" in json.dumps(server.get("/capture/report"))
    found = remains(server.data_dir, ["zq7marker", "pii_email_"])
    assert {"blob", "spans.content"} <= found.keys()
    assert [place for place, words in found.items() if "zq7marker" in words] == []


def test_a_policy_holds_for_its_own_project_and_from_when_it_is_saved(capturing):
    admin, other = Project(capturing).caller("admin"), Project(capturing).caller("admin")
    before, during, after = (TestSpan("chat", chat([say("user", f"I am {EMAIL}")])) for _ in range(3))
    admin.send(before)
    admin.put("/capture/policy", PSEUDONYMS)
    assert stored(admin, during)["butfor.capture.taken"] == "email:pseudonymised"
    assert stored(other, during) == during.attributes
    admin.put("/capture/policy", {})
    assert stored(admin, after) == after.attributes
    assert admin.search(EMAIL) == [after.trace_id, during.trace_id, before.trace_id]
    assert [one["version"] for one in admin.get("/capture/policy/versions")["items"]] == [2, 1]


def test_search_takes_any_spelling_of_the_real_value(capturing):
    own = {"patterns": [{"name": "patient", "pattern": r"patient (?P<value>\d{6})"}]}
    admin = admin_under(capturing, PSEUDONYMS | own | {"attributes": {"pseudonymise": ["user.id"]}})
    said = f"Pay {IBAN} for patient 481516, or ring +44 20 7946 0958"
    span = TestSpan("chat", chat([say("user", said)]) | {"enduser.id": "u-2342"})
    assert [text for text in (IBAN, "481516", "7946", "u-2342") if text in str(stored(admin, span))] == []
    for text in ("de89 3704 0044 0532 0130 00", "481516", "020 7946 0958", "u-2342", f"pay {IBAN}"):
        assert admin.search(text) == [span.trace_id], text
    assert admin.search("481517") == []


@pytest.mark.parametrize("name", ["enduser.id", "langfuse.user.id", "mlflow.trace.user"])
def test_a_user_id_is_pseudonymised_under_any_name_wherever_it_stands(capturing, name):
    admin, named = admin_under(capturing, {"attributes": {"pseudonymise": ["user.id"]}}), {name: "zq7user"}
    span = TestSpan("root", {"user.id": "another"} | named, resource=named, events=[("seen", named)])
    admin.send(span)
    admin.http.post("/v1/logs", json=log_request(span, "logged", named)).raise_for_status()
    shown = json.dumps(admin.get(span.path))
    assert (shown.count(name), "zq7user" in shown) == (4, False)


def test_a_pattern_of_digits_leaves_counts_and_deadlines_alone(capturing):
    admin = admin_under(capturing, {"patterns": [{"name": "pin", "pattern": r"\b\d{4}\b"}]})
    action = {"butfor.kind": "action", "butfor.action.id": "a", "butfor.action.deadline": "3600"}
    call = TestSpan("chat", chat(tokens=(1234, 2)))
    admin.send(call, step := call.child("pay", action | {"pin": 3600}))
    attributes = admin.get(step.path)["attributes"]
    assert (attributes["butfor.action.deadline"], attributes["pin"][:8]) == ("3600", "pii_pin_")
    assert admin.get(call.path)["attributes"] == call.attributes


def test_a_reconcilers_last_error_passes_the_policy_and_takes_the_right_to_content(capturing):
    project = Project(capturing)
    admin = project.caller("admin")
    admin.put("/capture/policy", MASKS)
    admin.send(*Action("pay", {"n": 1}).spans())
    declared = {"target": "action", "name": "pay", "kind": "sql", "source": "shop", "timeout": 5}
    claim = {"reconcilers": [declared | {"needs": ["arguments.n"]}]}
    [work] = eventually(lambda: admin.post("/reconcilers/claims", claim)["assignments"])
    admin.post("/reconcilers/readings", {"readings": [{"ticket": work["ticket"], "error": f"No {EMAIL}"}]})
    shown = [one.get("/reconcilers")["items"][0] for one in (admin, project.caller("viewer"))]
    assert [one["last_error"] for one in shown] == ["No [REDACTED by policy: email]", None]
    assert shown[1]["state"] == "failing"


def test_a_resend_under_a_policy_is_no_differing_copy(capturing):
    admin = admin_under(capturing, PSEUDONYMS)
    span = TestSpan("look", tool("look", {"mail": EMAIL, "photo": data_uri(PNG)}))
    admin.send(span)
    admin.send(span)
    assert admin.get(f"/traces/{span.trace_id}")["warnings"] == []
    media_id = admin.get(span.path)["tool"]["arguments"]["photo"].removeprefix("butfor-media:")
    assert admin.request("GET", f"/media/{media_id}").content == PNG


def test_each_sort_is_stored_digested_or_dropped(capturing):
    admin = admin_under(capturing, content(default="drop", tool_arguments="store", tool_results="digest"))
    one, same, another = (stored(admin, TestSpan("t", tool("look", {"n": 1}, text))) for text in "aab")
    digest = "butfor.content.digest.gen_ai.tool.call.result"
    assert (one["gen_ai.tool.call.arguments"], "gen_ai.tool.call.result" in one) == ('{"n": 1}', False)
    assert one[digest] == same[digest] != another[digest]
    failure = [("exception", {"exception.type": "KeyError", "exception.message": "no Ann Lee"})]
    admin.send(
        span := TestSpan(
            "chat", chat([say("user", "Ann Lee")], tokens=(7, 2)), error="Ann Lee", events=failure
        )
    )
    trace = admin.get(f"/traces/{span.trace_id}")
    assert "Ann Lee" not in json.dumps([trace, admin.get(span.path)])
    assert (trace["usage"]["input_tokens"], trace["spans"][0]["error"]) == (7, "KeyError")


@pytest.mark.parametrize(
    "policy",
    [
        content(media="drop"),
        content(media="digest"),
        content(tool_arguments="drop"),
        {"limits": {"media_bytes": 20}},
    ],
)
@pytest.mark.embedded
def test_a_file_that_may_not_be_stored_is_never_written(capturing, policy):
    project = Project(capturing)
    admin = project.caller("admin")
    admin.put("/capture/policy", policy)
    attributes = stored(admin, TestSpan("t", tool("look", [data_uri(PNG), data_uri(PNG[:90])])))
    assert [text for text in ("iVBOR", "butfor-media") if text in json.dumps(attributes)] == []
    assert not (capturing.data_dir / "blobs" / project.id).exists()


def test_an_allowlist_spares_content_and_what_butfor_needs(capturing):
    admin = admin_under(capturing, {"attributes": {"allow": ["app.*"], "drop": ["app.note", "session.id"]}})
    needed = tool("look", {"n": 1}) | {"session.id": "s-1", "butfor.tenant": "acme", "app.plan": "gold"}
    span = TestSpan(
        "look",
        needed | {"app.note": "vip", "http.url": "hidden"},
        events=[("retry", {"app.try": 2, "peer": "hidden"})],
        resource={"service.name": "shop", "host.name": "hidden"},
    )
    notes = {"butfor.capture.policy": "1", "butfor.capture.taken": "attributes:dropped"}
    assert stored(admin, span) == needed | notes
    assert "hidden" not in json.dumps(admin.get(span.path))
    assert "Dropping session.id leaves session.id" in admin.get("/capture/policy")["warnings"][0]


def test_size_limits_say_what_they_cut_and_leave_json_whole(capturing):
    admin = admin_under(capturing, {"limits": {"value_bytes": 400, "attributes": 3, "events": 2}})
    span = TestSpan(
        "look",
        tool("look", {"order": "A-1", "note": "é" * 5000}) | {"a": 1, "b": 2, "user.id": "u-1"},
        events=[(name, {}) for name in ("first", "second", "exception")],
    )
    attributes, view = stored(admin, span), admin.get(span.path)
    assert len(attributes["gen_ai.tool.call.arguments"].encode()) <= 400
    assert view["tool"]["arguments"]["order"] == "A-1"
    assert view["tool"]["arguments"]["note"].endswith("é [REDACTED by policy: cut from 10000 bytes]")
    assert ("a" in attributes, "b" in attributes, attributes["user.id"]) == (True, False, "u-1")
    assert [event["name"] for event in view["events"]] == ["first", "exception"]


def test_a_budget_admits_the_first_values_until_it_is_reset(capturing):
    admin = admin_under(capturing, {"budgets": {"workflows": 1, "attributes": {"app.topic": 2}}})

    def topics(*sent):
        return [stored(admin, TestSpan("s", {"app.topic": topic}))["app.topic"] for topic in sent]

    assert topics("a", "b", "c", "a") == ["a", "b", "(over budget)", "a"]
    use = {"name": "attributes.app.topic", "limit": 2, "used": 2, "refused": 1}
    until(lambda: admin.get("/capture/policy")["budgets"], lambda budgets: use in budgets)
    admin.request("DELETE", "/capture/budgets", name=use["name"]).raise_for_status()
    assert topics("c") == ["c"]
    admin.send(*(runs := [TestSpan("s", {"butfor.workflow": name}) for name in ("one", "two")]))
    assert [admin.get(f"/traces/{run.trace_id}")["workflow"] for run in runs] == ["one", "(over budget)"]


def test_masked_ids_still_differ_and_a_tenant_still_reads_its_own(capturing):
    project = Project(capturing)
    admin = project.caller("admin")
    admin.put("/capture/policy", MASKS)
    spans = [
        TestSpan("s", {"user.id": f"{name}@example.com", "butfor.tenant": "t@example.com"}) for name in "ab"
    ]
    admin.send(*spans)
    reader = project.caller("developer", tenant="t@example.com")
    assert len({reader.get(f"/traces/{span.trace_id}")["user_id"] for span in spans}) == 2
    assert [reader.request("GET", f"/capture/{part}").status_code for part in ("policy", "report")] == [
        403,
        403,
    ]


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ({"content": {"messages": {"keep": "store"}}}, "content.messages.purpose: Field required"),
        ({"content": {"messages": {"keep": "store", "purpose": " "}}}, "at least 1 character"),
        ({"personal": {}}, "personal: Extra inputs"),
        ({"patterns": [{"name": "a", "pattern": r"(a)\1"}]}, "no lookaround or backreferences"),
        ({"patterns": [{"name": "a", "pattern": "a*"}]}, "matches empty text"),
        ({"patterns": [{"name": "a", "pattern": r"\pL{50}"}]}, "steps, and the most is 3,000"),
        ({"patterns": [{"name": "email", "pattern": "a"}]}, "uses the name email itself"),
        ({"personal_data": {"phone_region": "UK"}}, "two-letter ISO 3166 code"),
    ],
)
def test_a_bad_policy_is_refused_and_the_old_one_stays(capturing, policy, complaint):
    admin = admin_under(capturing, MASKS)
    reply = admin.request("PUT", "/capture/policy", policy)
    assert (reply.status_code, complaint in reply.json()["detail"]) == (400, True), reply.text
    assert admin.get("/capture/policy")["version"] == 1


def test_one_edit_does_not_overwrite_another_and_a_trial_reveals_no_pseudonym(capturing):
    admin = admin_under(capturing, PSEUDONYMS)
    assert admin.request("PUT", "/capture/policy", MASKS, replaces=0).status_code == 409
    tried = admin.post("/capture/trials", {"policy": PSEUDONYMS, "text": EMAIL})
    assert tried["found"] == ["email"]
    assert tried["text"] != stored(admin, TestSpan("s", {"to": EMAIL}))["to"]
