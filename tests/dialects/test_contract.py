import pytest
from support.mapped import mapped
from support.spans import chat, tool

from butfor.server.dialects import is_content
from butfor.server.model.raw import Link
from butfor.server.model.span import SpanRef


def test_context_on_the_span_outranks_the_resource():
    resource = {
        "service.name": "shop",
        "service.version": "1.4.0",
        "deployment.environment": "staging",
        "butfor.tenant": "acme",
        "butfor.key.region": "eu",
        "butfor.artifact.flag.fast_path": True,
    }
    sent = {"butfor.tenant": "globex", "user.id": 42, "butfor.key.order": 1042, "butfor.task.id": "t-1"}
    span, _ = mapped(sent, resource=resource, links=[Link("other", "s")], dropped=3)
    assert (span.service, span.release, span.environment) == ("shop", "1.4.0", "staging")
    assert (span.tenant, span.tenant_verified, span.user_id, span.task_id) == ("globex", False, "42", "t-1")
    assert span.keys == {"region": "eu", "order": "1042"}
    assert span.artifacts == {"flag.fast_path": "true"}
    assert (span.links, span.dropped, span.dialect) == ([SpanRef("other", "s")], 3, "opentelemetry")


def test_a_stage_keeps_its_facts_apart_from_its_content():
    facts = {"butfor.action.id": "a1", "butfor.action.stage": "authorize", "butfor.decision.outcome": "allow"}
    bodies = {"butfor.action.arguments": '{"amount": 5}', "butfor.decision.reason": "Jane asked"}
    span, content = mapped({"butfor.kind": "action"} | facts | bodies)
    assert (span.kind, span.dialect, span.details) == ("action", "butfor", facts)
    assert content.evidence == {
        "butfor.action.arguments": {"amount": 5},
        "butfor.decision.reason": "Jane asked",
    }


def test_a_claim():
    span, content = mapped({"butfor.action.id": "a1", "butfor.claim": "succeeded", "output.value": "Done."})
    assert (span.details["butfor.claim"], content.output) == ("succeeded", "Done.")


@pytest.mark.parametrize(
    ("stated", "kind"), [("guardrail", "guardrail"), ("Plan", "plan"), ("mystery", "llm")]
)
def test_a_known_kind_outranks_any_dialects(stated, kind):
    assert mapped(chat() | {"butfor.kind": stated})[0].kind == kind


@pytest.mark.parametrize(
    ("annotations", "effect"),
    [
        ({"butfor.action.effect": "write"}, "write"),
        ({"mcp.tool.annotations": '{"readOnlyHint": true}'}, "read"),
        ({"mcp.tool.annotations.destructiveHint": True}, "write"),
        ({"openinference.span.kind": "TOOL", "metadata": '{"readOnlyHint": false}'}, "write"),
        ({}, None),
    ],
)
def test_effect_comes_from_annotations_and_never_from_the_name(annotations, effect):
    assert mapped(tool("delete_all", {}) | annotations)[0].effect == effect


@pytest.mark.parametrize("withheld", ["[Scrubbed due to 'session']", "[REDACTED]", "__REDACTED__", ""])
def test_a_withheld_session_joins_no_runs(withheld):
    assert mapped({"session.id": withheld})[0].session_id == ""
    assert mapped({"session.id": withheld, "gen_ai.conversation.id": "s1"})[0].session_id == "s1"


@pytest.mark.parametrize(
    "key",
    [
        "input.value",
        "butfor.memory.content",
        "gen_ai.prompt.12.content",
        "llm.input_messages.0.message.content",
    ],
)
def test_content_attributes(key):
    assert is_content(key)


@pytest.mark.parametrize(
    "key", ["app.plan", "gen_ai.prompt.name", "gen_ai.tool.name", "butfor.action.id", "input.mime_type", ""]
)
def test_other_attributes(key):
    assert not is_content(key)


def test_the_arguments_of_a_function_that_logfire_instruments_are_content():
    names = {"logfire.json_schema", "code.function", "iban"}
    assert {name for name in names if is_content(name, names)} == {"iban"}
    assert not is_content("iban", {"iban", "code.function"})
