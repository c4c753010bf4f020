"""A reader without the right to content learns nothing of it, from any route, search or filter."""

import json
import re
import sys
import time
import typing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from random import Random

import anyio.from_thread
import pytest
from mcp import Client, StdioServerParameters
from support.mapped import CAPTURES, GOLDEN
from support.projects import Project
from support.spans import TestSpan, agent, chat, say, tool, unique
from typer.testing import CliRunner

import butfor.server
from butfor.cli import app
from butfor.contract.jsontext import decoded
from butfor.server.capture.sorts import sort_of
from butfor.server.dialects import is_content
from butfor.server.drills.generator.faults import Fault
from butfor.server.drills.generator.incident import make_up
from butfor.server.model.blast_radius import BlastRadius
from butfor.server.model.explanation import Comparison, Explanation
from butfor.server.model.raw import STATUS_ERROR
from butfor.server.model.time import moment

SERVER = Path(butfor.server.__file__).parent


def words_of(text):
    return set(re.findall(r"[a-z][a-z0-9-]{4,}", text.lower()))


OWN_WORDS = words_of(
    " ".join(path.read_text() for path in SERVER.rglob("*.py") if "generator" not in path.parts)
)


def split_json(value):
    """The names in it, and its values."""
    value = decoded(value)
    if isinstance(value, dict | list):
        parts = [split_json(item) for item in (value.values() if isinstance(value, dict) else value)]
        own = " ".join(value) if isinstance(value, dict) else ""
        return " ".join([own, *(names for names, _ in parts)]), " ".join(values for _, values in parts)
    return "", str(value)


def words_of_content_alone(incident):
    content, elsewhere = [], []
    for raw in incident.spans:
        elsewhere += [raw.name, json.dumps(raw.origin.resource), *raw.attributes]
        content.append(raw.status_message.partition(":")[2])
        elsewhere.append(raw.status_message.partition(":")[0])
        for name, value in raw.attributes.items():
            names, values = split_json(value)
            elsewhere.append(names)
            (content if is_content(name, raw.attributes.keys()) else elsewhere).append(values)
    for observation in incident.observations:
        names, values = split_json(observation.records)
        elsewhere += [names, observation.source]
        content.append(values)
    return words_of(" ".join(content)) - words_of(" ".join(elsewhere)) - OWN_WORDS


def sendable(raw):
    return TestSpan(
        raw.name,
        raw.attributes,
        raw.trace_id,
        raw.span_id,
        raw.parent_id,
        raw.start_ns,
        (raw.end_ns - raw.start_ns) / 1e6,
        error=raw.status_message if raw.status_code == STATUS_ERROR else None,
        links=tuple(raw.links),
        resource=raw.origin.resource,
    )


def report_of(seen):
    report = {"action_id": seen.action_id, "source": seen.source, "records": seen.records}
    return report | {"observed_at": moment(seen.observed_ns).isoformat()}


def replies_about(reader, trace_id, span_ids, paths, **params):
    """Of each route that can be asked about the trace, or about nothing in particular."""
    for path, taken in paths.items():
        asked = {name: value for name, value in params.items() if name in taken}
        for span_id in span_ids if "{span_id}" in path else [""]:
            filled = path.replace("{trace_id}", trace_id).replace("{span_id}", span_id)
            if "{" not in filled:
                reply = reader.request("GET", filled, **asked)
                assert reply.status_code < 500, filled
                yield filled, reply.text


@pytest.fixture(scope="module")
def paths(closed_server):
    routes = Project(closed_server).caller("viewer").get("/openapi.json")["paths"]
    return {
        path.removeprefix("/api/v1"): {one["name"] for one in methods["get"].get("parameters", [])}
        for path, methods in routes.items()
        if "get" in methods
    }


@pytest.mark.parametrize("fault", Fault, ids=lambda fault: fault.name)
def test_an_incident_has_the_same_cause_and_none_of_its_words(project, paths, fault):
    incident = make_up(Random(fault.name), fault, time.time_ns())
    project.caller("ingest").send(*map(sendable, incident.spans))
    verifier, viewer, developer = map(project.caller, ("verifier", "viewer", "developer"))
    with ThreadPoolExecutor(16) as pool:  # so that they share commits
        list(pool.map(partial(verifier.post, "/observations"), map(report_of, incident.observations)))
    developer.put(f"/traces/{incident.trace_id}/review", {"outcome": "bad"})
    private = words_of_content_alone(incident)
    whole, shown = (one.get(f"/traces/{incident.trace_id}/explanation") for one in (developer, viewer))
    assert words_of(json.dumps(whole)) & private
    assert shown["root_cause"]["summary"] == whole["root_cause"]["headline"] + "."
    for part in ("category", "span_id", "source"):
        assert shown["root_cause"][part] == whole["root_cause"][part]
    for ours, theirs in zip(shown["actions"], whole["actions"], strict=True):
        assert ours["final_state"] == theirs["final_state"]
        assert [one["approver"] for one in ours["decisions"]] == [d["approver"] for d in theirs["decisions"]]
    assert shown["evidence_gaps"][0]["code"] == "content_withheld"

    of_the_trace = {path: taken for path, taken in paths.items() if "{trace_id}" in path}
    blamed = [shown["root_cause"]["span_id"]]
    for path, text in replies_about(viewer, shown["root_cause"]["trace_id"], blamed, of_the_trace):
        assert not words_of(text) & private, path
        assert '"sha256:' not in text, path
    release = {"kind": "release", "name": developer.get(f"/traces/{incident.trace_id}")["release"]}
    assert not words_of(json.dumps(viewer.get("/blast-radius", **release))) & private


def test_what_frameworks_record_of_a_conversation_is_withheld(project):
    ingest, viewer, developer = map(project.caller, ("ingest", "viewer", "developer"))
    for signal in ("traces", "logs"):
        # Protobuf messages that are joined end to end are one message.
        joined = b"".join(payload.read_bytes() for payload in sorted(GOLDEN.glob(f"*/{signal}-*.pb")))
        kind = {"Content-Type": "application/x-protobuf"}
        ingest.http.post(f"/v1/{signal}", content=joined, headers=kind).raise_for_status()
    runs = developer.get("/runs", limit=500)["items"]
    asked = {run["input_preview"][:24] for run in runs if run["input_preview"]}
    assert len(runs) >= len(CAPTURES) and asked
    for run in viewer.get("/runs", limit=500)["items"]:
        assert (run["input_preview"], run["output_preview"]) == (None, None)
    for run in {run["service"]: run for run in runs if run["input_preview"]}.values():
        rows = viewer.get(f"/traces/{run['trace_id']}")["spans"]
        for row in {row["kind"]: row for row in rows}.values():
            span = viewer.get(f"/traces/{run['trace_id']}/spans/{row['span_id']}")
            assert not any(span[part] for part in ("messages", "input", "output", "documents", "evidence"))
            assert not any(words in json.dumps(span, ensure_ascii=False) for words in asked)


@pytest.fixture(scope="module")
def planted(closed_server):
    """A run with one word in every place that can hold someone's words."""
    project, word = Project(closed_server), unique("private").replace("-", "")
    sentence = f"Please tell {word} today"
    resource = {"service.name": "shop", "process.command_args": ["run", sentence]}
    own = {"app.note": sentence, "app.form": {"name": word}, "app.region": "eu-west", "app.items": 3}
    own |= {"butfor.note": sentence, "butfor.content.reference.input.value": f"s3://chats/{word} 1.json"}
    bare = ("db.query.parameter.0", "db.query.text", "url.query", "http.request.body", "error.message")
    own |= dict.fromkeys(bare, word)
    context = {"user.id": "u-1", "session.id": "s-1", "butfor.key.order": "A-1042"}
    root = TestSpan("Handle a refund", agent("helper", word, word) | own | context, resource=resource)
    events = (
        ("exception", {"exception.type": "KeyError", "exception.message": word}),
        (sentence, {"detail": word}),
    )
    memory = {"butfor.kind": "memory", "butfor.memory.operation": "write", "butfor.memory.key": "prefs"}
    spans = [
        root,
        root.child("chat", chat([say("user", word * 9000)], [say("assistant", word)])),
        root.child("mail", tool("send_mail", {"to": word, f"{word}@example.com": 1}, word), error=word),
        root.child("look", tool("get_order", {"id": word}), error=f"KeyError: {word}", events=events),
        root.child("save", memory | {"butfor.memory.content": word, "butfor.memory.validation": sentence}),
    ]
    ingest = project.caller("ingest")
    ingest.send(*spans)
    record = {"traceId": root.trace_id, "spanId": root.span_id, "body": {"stringValue": word}}
    record["attributes"] = [{"key": "app.said", "value": {"stringValue": word}}]
    ingest.http.post("/v1/logs", json={"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})
    ingest.http.post("/v1/traces", json={"resourceSpans": word})
    return project, word, spans


def test_no_route_shows_a_planted_word(planted, paths):
    project, word, spans = planted
    about = spans[0].trace_id, [span.span_id for span in spans], paths
    params = {"q": "A-1042", "key": "prefs", "kind": "memory", "name": "prefs", "field": "name"}

    def holding(reader):
        return [path for path, text in replies_about(reader, *about, **params) if word in text]

    assert len(holding(project.caller("admin"))) > len(spans) + 5
    assert holding(project.caller("viewer")) == []
    assert holding(project.caller("admin", without=["content"])) == []


def test_labels_and_the_type_of_an_error_are_shown(planted):
    project, _, (root, _, mail, look, save) = planted
    viewer = project.caller("viewer")
    assert viewer.get(save.path)["details"] == {
        "butfor.memory.operation": "write",
        "butfor.memory.key": "prefs",
    }
    shown = viewer.get(root.path)
    assert shown["withheld"] == ["content"]
    assert {name: value for name, value in shown["attributes"].items() if name.startswith("app.")} == {
        "app.region": "eu-west",
        "app.items": 3,
    }
    assert shown["resource"]["process.command_args"] == ["run"]
    assert [viewer.get(span.path)["error"] for span in (mail, look)] == [None, "KeyError"]
    assert viewer.get(mail.path)["status"] == "error"
    assert project.caller("developer").get(root.path)["withheld"] == []


def test_searches_and_filters_do_not_tell_what_content_holds(planted):
    project, word, (root, *_) = planted
    viewer, developer = project.caller("viewer"), project.caller("developer")
    conditions = (
        *(f"text ~ {word}", 'text ~ "refund tell"', f"attr.gen_ai.tool.call.result = {word}"),
        *(f"attr.app.note ~ {word}", f"attr.app.form ~ {word}", f"attr.app.said = {word}"),
        *(f"attr.process.command_args ~ {word}", f"attr.db.query.parameter.0 = {word}"),
    )
    for condition in conditions:
        found = [len(reader.get("/runs", filter=condition)["items"]) for reader in (developer, viewer)]
        assert found == [1, 0], condition
        assert viewer.get("/blast-radius", kind="memory", name="prefs", filter=condition)["runs"] == []
    assert viewer.search(word) == viewer.get(f"/traces/{root.trace_id}/matches", q=word)["items"] == []
    for source in ({"kind": "document", "name": word}, {"kind": "memory", "name": "prefs", "value": word}):
        assert viewer.request("GET", "/blast-radius", **source).status_code == 403


@pytest.mark.parametrize("text", ["A-1042", "u-1", "refund", "handle a refund", "EU-West", "send_mail"])
def test_a_search_still_finds_ids_names_and_labels(planted, text):
    project, _, (root, *_) = planted
    assert project.caller("viewer").search(text) == [root.trace_id]
    assert len(project.caller("viewer").get("/runs", filter="attr.app.region = eu-west")["items"]) == 1


def test_a_query_is_no_message_to_a_capture_policy():
    assert {
        sort_of(name, "other", False) for name in ("db.query.text", "url.query", "http.request.body")
    } == {"other"}


def test_what_changed_names_no_prose(project):
    word = unique("private")
    runs = [
        TestSpan("run", {"app.note": f"about {word}", "app.zone": "b"}, error="failed") for _ in range(12)
    ] + [TestSpan("run", {"app.note": "about nothing", "app.zone": "a"}) for _ in range(12)]
    project.caller("ingest").send(*runs)
    whole, shown = (json.dumps(project.caller(role).get("/what-changed")) for role in ("developer", "viewer"))
    assert word in whole
    assert word not in shown and "attr.app.zone" in shown


def test_the_command_line_and_mcp_explain_without_it(closed_server, planted):
    project, word, (root, _, mail, *_) = planted
    environment = {"BUTFOR_URL": closed_server.url, "BUTFOR_KEY": project.key("viewer")}
    printed = CliRunner().invoke(app, ["explain", root.trace_id], env=environment).stdout
    assert "send_mail" in printed and word not in printed
    server = StdioServerParameters(command=sys.executable, args=["-m", "butfor", "mcp"], env=environment)
    trace = {"trace_id": root.trace_id}
    calls = {"trace": trace, "explanation": trace, "comparison": trace, "search": {"query": "A-1042"}}
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        for name, arguments in (calls | {"span": trace | {"span_id": mail.span_id}}).items():
            result = portal.call(client.call_tool, name, arguments)
            assert not result.is_error, result.content[0].text
            assert word not in result.content[0].text


def test_evidence_is_a_right_of_its_own(project):
    root = TestSpan("run", agent("helper", "Refund my order"))
    decision = {
        "butfor.action.id": "act-1",
        "butfor.action.name": "refund",
        "butfor.action.stage": "authorize",
        "butfor.decision.id": "dec-77",
        "butfor.decision.outcome": "allow",
        "butfor.decision.approver": "approver-9",
        "butfor.decision.reason": "goodwill",
    }
    decided = root.child("authorize", decision)
    project.caller("ingest").send(root, decided)
    whole, reader = project.caller("developer"), project.caller("developer", without=["evidence"])
    assert reader.get(root.path)["messages"]
    span = reader.get(decided.path)
    assert (span["withheld"], span["attributes"], span["details"], span["evidence"]) == (
        ["evidence"],
        {},
        {},
        {},
    )
    for text in ("dec-77", "approver-9", "goodwill"):
        assert (whole.search(text), reader.search(text)) == ([root.trace_id], [])
    allowed = {"filter": "attr.butfor.decision.outcome = allow"}
    assert [len(one.get("/runs", **allowed)["items"]) for one in (whole, reader)] == [1, 0]
    assert reader.request("GET", f"/traces/{root.trace_id}/explanation").status_code == 403


def free_text_fields(kind, seen):
    """Each field below a reply's type that can hold any text."""
    if kind in (str, typing.Any):
        return {""}
    if typing.get_origin(kind) is typing.Literal or kind in seen:
        return set()
    if not is_dataclass(kind):
        return set().union(*(free_text_fields(part, seen) for part in typing.get_args(kind)))
    seen.add(kind)
    hints = typing.get_type_hints(kind)
    return {
        found or f"{kind.__name__}.{field.name}"
        for field in fields(kind)
        for found in free_text_fields(hints[field.name], seen)
    }


# Whoever adds a field of text says here which it is, and blanks it in `without_content.py` if need be.
BLANKED_OR_REWRITTEN = """
    Statement.text Finding.summary ArgumentOrigin.path ArgumentOrigin.value ArgumentOrigin.description
    ArgumentOrigin.excerpt Decision.reason Decision.prerequisites Attempt.error Claim.text Observed.records
    Observed.error FieldDifference.path FieldDifference.expected FieldDifference.found Action.reason
    Action.proposed Action.arguments Action.withheld Action.unchecked_fields Expectation.fields
    Expectation.condition CausalNode.title CausalNode.detail CausalEdge.label Handoff.scope Difference.field
    Difference.value Difference.baseline_value AspectSummary.text Rewrite.values AffectedWrite.carried
    AffectedWrite.arguments Attempt.digest Decision.digest FailedEvaluation.reason Replay.suspect
    Replay.summary Replay.criteria ReplayArm.label ReplayTrial.reason ReplayTrial.answer ReplayTrial.writes
    ReplayTrial.notes Finding.argument
"""
IDS_NAMES_AND_OWN_WORDS = """
    Action.id Action.name AffectedRun.keys AffectedRun.release AffectedRun.span_id AffectedRun.task_id
    AffectedRun.tenant AffectedRun.trace_id AffectedRun.used AffectedRun.user_id AffectedRun.workflow
    AffectedWrite.action_id AffectedWrite.name AffectedWrite.receipts AffectedWrite.revision
    AffectedWrite.span_id AffectedWrite.trace_id Agent.name AlignedStep.name Attempt.correlation_id
    Attempt.idempotency_key Attempt.outcome Attempt.receipt Attempt.transport
    Attempt.versions BlastRadius.description BlastRadius.incomplete BlastRadius.next_cursor
    BlastRadius.notes CausalNode.agent Claim.outcome Comparison.baseline_reason Comparison.baselines
    Comparison.nearest Decision.approver Decision.claimed_outcome Decision.id
    Decision.outcome Decision.refusal Decision.signed_version Decision.versions EvidenceGap.code
    EvidenceGap.message Explanation.baseline_reason Explanation.baselines Finding.code Finding.headline
    Finding.missing_step Finding.span_id Finding.subject Finding.trace_id Handoff.source Handoff.target
    Observed.source Rewrite.key Rewrite.revision Rewrite.taken_from Rewrite.tenant Source.name Source.tenant
    Source.value Source.version SpanRef.span_id SpanRef.trace_id Voucher.issuer Voucher.key_id
    Voucher.token_hash Write.blocked_by Write.name Write.span_id Write.trace_id FailedEvaluation.evaluator
    FailedEvaluation.version FailedEvaluation.source FailedEvaluation.judge_model Replay.id Replay.trace_id
    Replay.reason Replay.aside Replay.notes Replay.entry Replay.release Replay.models Replay.ran_by
    ReplayedFinding.code ReplayedFinding.trace_id ReplayedFinding.span_id
"""


def test_every_field_of_text_has_been_thought_about():
    found = set().union(*(free_text_fields(kind, set()) for kind in (Explanation, Comparison, BlastRadius)))
    assert found == {*BLANKED_OR_REWRITTEN.split(), *IDS_NAMES_AND_OWN_WORDS.split()}
