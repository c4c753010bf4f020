import dataclasses
import json

from opentelemetry import trace
from opentelemetry.trace import Link, StatusCode

import butfor
from butfor.sdk.export.foreign_content import content_group
from butfor.server.dialects.registry import DIALECTS

SECRET = "sk-" + "a1B2c3D4" * 6


def everything_in(spans):
    return json.dumps([dataclasses.asdict(span) for span in spans])


def test_with_content_off_a_digest_proves_what_was_used():
    long_text = "private " * 1000
    with butfor.record_spans(content=False) as spans:
        butfor.agent("a", input="private", output={"b": "private", "a": 1}, goal=long_text).end()
        butfor.retrieval("r", documents=[{"id": "d1", "score": 0.9, "content": "private"}]).end()
        butfor.plan("p", steps=["lookup", {"name": "refund", "description": "private"}]).end()
        butfor.memory_read("m", content=butfor.Reference("s3://memories/7", "private")).end()
        digests = [butfor.content_digest(v) for v in ("private", {"a": 1, "b": "private"}, long_text)]
    agent, retrieval, plan, memory = spans
    assert "private" not in everything_in(spans)
    attributes = ("input.value", "output.value", "butfor.agent.goal")
    assert [agent[f"butfor.content.digest.{name}"] for name in attributes] == digests
    assert len(set(digests)) == 3
    assert retrieval["gen_ai.retrieval.documents"] == [{"id": "d1", "score": 0.9, "digest": digests[0]}]
    assert [step["name"] for step in plan["butfor.plan.steps"]] == ["lookup", "refund"]
    assert memory["butfor.content.reference.butfor.memory.content"] == "s3://memories/7"
    assert memory["butfor.content.digest.butfor.memory.content"] == digests[0]


def test_with_content_off_an_actions_arguments_are_still_sent():
    with butfor.record_spans(content=False) as spans:
        butfor.action(lambda order: "private")("A-1")
    assert spans.one(stage="intent")["butfor.action.arguments"] == {"order": "A-1"}
    assert "private" not in everything_in(spans)


def test_content_off_holds_for_other_libraries():
    attributes = {
        "input.value": "private",
        "llm.input_messages.0.message.content": "private",
        "gen_ai.prompt.0.content": "private",
        "logfire.json_schema": "{}",
        "question": "private",
        "gen_ai.prompt.name": "main",
        "llm.token_count.prompt": 12,
    }
    with butfor.record_spans(content=False) as spans:
        span = trace.get_tracer("library").start_span("chat", attributes=attributes)
        span.add_event("gen_ai.choice", {"text": "private"})
        span.add_event("details", {"gen_ai.output.messages": "private"})
        span.end()
        digest = butfor.content_digest("private")
    assert "private" not in everything_in(spans)
    assert spans[0]["butfor.content.digest.input.value"] == digest
    assert (spans[0]["gen_ai.prompt.name"], spans[0]["llm.token_count.prompt"]) == ("main", 12)


def test_the_sdk_knows_all_content_that_the_servers_dialects_know():
    known = [name for dialect in DIALECTS if dialect.name != "butfor" for name in dialect.content]
    samples = [name.rstrip("*") + "0.text" if name[-1] in ".*" else name for name in known]
    assert len(samples) > 100
    assert [name for name in samples if not content_group(name)] == []


def test_secrets_leave_every_part_of_any_span(butfor_spans):
    with butfor.step("own", input={"password": "hunter22"}, output=f"use {SECRET}") as step:
        link = Link(step.span.get_span_context(), {"why": SECRET})
        attributes = {"http.request.header.authorization": ["Bearer hunter22"], "card": "4242 4242 4242 4242"}
        span = trace.get_tracer("library").start_span(f"GET {SECRET}", attributes=attributes, links=[link])
        span.record_exception(ValueError(SECRET))
        span.set_status(StatusCode.ERROR, SECRET)
        span.end()
    recorded = everything_in(butfor_spans)
    assert [secret for secret in (SECRET, "hunter22", "4242 4242") if secret in recorded] == []
    assert butfor_spans.one("own")["butfor.content.purpose"] == "testing"


def test_a_mask_changes_or_drops_attributes_and_one_that_fails_drops(faults):
    def mask(name, value):
        return {"user.id": lambda: "someone", "ip": lambda: None, "odd": lambda: 1 / 0}.get(
            name, lambda: value
        )()

    with butfor.record_spans(mask=mask) as spans:
        butfor.step("work", user="ada", attributes={"ip": "10.0.0.1", "odd": 1}).end()
    assert spans.one("work").attributes == {"butfor.kind": "other", "user.id": "someone"}
    assert faults() == ["Butfor could not run the mask function, so it left an attribute out."]


def test_an_actions_field_that_a_mask_changes_is_named_as_withheld():
    pay = butfor.action(keys=lambda a: {"payee": a["email"]}, withhold=["pin"])(
        lambda order, email, pin: None
    )
    with butfor.record_spans(mask=lambda name, value: value.replace("ada@example.com", "someone")) as spans:
        pay("A-1", "ada@example.com", 1234)
    assert spans.one(stage="intent")["butfor.action.withheld"] == ["pin", "email", "payee"]


def test_the_digest_is_keyed_and_the_key_is_kept(programs):
    source = "butfor.init(); print(butfor.content_digest('yes'))"
    assert programs.run(source) == programs.run(source) != programs.run(source, BUTFOR_DIGEST_KEY="ours")


def test_content_needs_a_purpose(programs, server):
    source = "butfor.init(); step = butfor.step('work', input='private'); step.end(); print(step.trace_id)"
    trace_id = programs.run(source, BUTFOR_CONTENT_PURPOSE="true")
    assert "is not a purpose" in programs.log
    [row] = server.get(f"/traces/{trace_id}")["spans"]
    span = server.get(f"/traces/{trace_id}/spans/{row['span_id']}")
    assert (span["input"], list(span["details"])) == (None, ["butfor.content.digest.input.value"])


def test_what_a_mask_changes_is_neither_expected_nor_looked_up():
    pay = butfor.action(expected=["order", "email"], receipt=lambda _: "to ada@example.com")(
        lambda order, email: None
    )
    recording = butfor.record_spans(mask=lambda name, value: value.replace("ada@example.com", "someone"))
    with recording as spans, butfor.task(user="ada@example.com"):
        pay("A-1", "ada@example.com")
    intent = spans.one(stage="intent")
    assert intent["butfor.action.expected"] == {"order": "A-1", "email": "[REDACTED]"}
    assert set(intent["butfor.action.withheld"]) == {"email", "user_id"}
    assert set(spans.one(stage="execute")["butfor.action.withheld"]) == {"receipt", "user_id"}
