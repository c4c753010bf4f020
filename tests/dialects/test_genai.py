import json

import pytest
from support.mapped import mapped, said
from support.spans import chat, say

from butfor.server.model.content import Document
from butfor.server.model.span import Tokens

DETAILS = "gen_ai.client.inference.operation.details"


@pytest.mark.parametrize(
    ("operation", "kind"),
    [
        ("text_completion", "llm"),
        ("generate_content", "llm"),
        ("embeddings", "embedding"),
        ("retrieval", "retrieval"),
        ("invoke_workflow", "workflow"),
        ("plan", "plan"),
        ("upsert_memory", "memory"),
        ("run_guardrail", "guardrail"),
        ("create_agent", "other"),
        ("fetch_response", "other"),
    ],
)
def test_the_operation_decides_the_kind_though_a_model_is_named(operation, kind):
    assert mapped({"gen_ai.operation.name": operation, "gen_ai.request.model": "m"})[0].kind == kind


def test_old_names():
    span, content = mapped(
        {
            "gen_ai.system": "az.ai.openai",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.prompt_tokens": "120",
            "gen_ai.usage.completion_tokens": 7.0,
            **{f"gen_ai.prompt.{index}.content": f"line {index}" for index in (10, 2)},
            "gen_ai.completion.0.content": "[1, 2]",
        }
    )
    assert (span.kind, span.provider, span.tokens) == ("llm", "azure.ai.openai", Tokens(120, 7))
    assert said(content.input_messages) == [("user", "line 2"), ("user", "line 10")]
    assert said(content.output_messages) == [("assistant", "[1, 2]")]


def test_two_spellings_of_a_count_are_not_added():
    spellings = {"gen_ai.usage.prompt_tokens": 99, "gen_ai.usage.cache_read_input_tokens": 40}
    span, _ = mapped(chat(tokens=(100, 5)) | spellings | {"gen_ai.usage.cache_read.input_tokens": 40})
    assert span.tokens == Tokens(100, 5, cache_read=40)


def test_a_cache_larger_than_the_input_was_counted_apart():
    cache = {"gen_ai.usage.cache_read.input_tokens": 900, "gen_ai.usage.cache_write.input_tokens": 50}
    assert mapped(chat(tokens=(10, 5)) | cache)[0].tokens == Tokens(960, 5, 900, 50)


@pytest.mark.parametrize("count", [-1, 2**40, "NaN", "", True, [3]])
def test_what_is_no_count_is_no_usage(count):
    assert mapped(chat() | {"gen_ai.usage.input_tokens": count})[0].tokens is None


@pytest.mark.parametrize("encode", [json.dumps, list])
def test_messages_as_a_string_or_a_structure(encode):
    _, content = mapped(
        chat()
        | {
            "gen_ai.system_instructions": encode([{"type": "text", "content": "Be brief."}]),
            "gen_ai.input.messages": encode([say("user", '{"a": 1}')]),
            "gen_ai.request.temperature": 0.2,
        }
    )
    assert said(content.input_messages) == [("system", "Be brief."), ("user", '{"a": 1}')]
    assert content.parameters == {"temperature": 0.2}


def test_messages_cut_short_by_the_sender_are_shown_as_text():
    cut = json.dumps([say("user", "Refund order A-1042")])[:-10]
    assert said(mapped(chat() | {"gen_ai.input.messages": cut})[1].input_messages) == [("user", cut)]


def test_content_sent_both_on_the_span_and_in_logs_is_read_once():
    events = [
        (
            DETAILS,
            {
                "gen_ai.input.messages": [say("user", "Hi")],
                "gen_ai.output.messages": [say("assistant", "Yes")],
            },
        ),
        ("gen_ai.user.message", {}, {"content": "Hi"}),
    ]
    _, content = mapped(chat([say("user", "Hi")]), events=events)
    assert said(content.input_messages + content.output_messages) == [("user", "Hi"), ("assistant", "Yes")]


def test_log_records_of_a_span_without_attributes():
    events = [
        ("", {"event.name": "gen_ai.user.message"}, "Hi"),
        ("gen_ai.user.message", {}, {"content": '[{"sku": 1}]'}),
        ("gen_ai.tool.message", {}, {"id": "c1", "content": '[{"sku": 1}, {"sku": 2}]'}),
        ("gen_ai.choice", {}, json.dumps({"index": 0, "message": {"content": "Hello"}})),
    ]
    _, content = mapped(events=events)
    assert said(content.input_messages) == [
        ("user", "Hi"),
        ("user", '[{"sku": 1}]'),
        ("tool", [{"sku": 1}, {"sku": 2}]),
    ]
    assert said(content.output_messages) == [("assistant", "Hello")]


def test_a_proposal_on_a_chat_span_is_no_tool():
    span, _ = mapped(chat() | {"gen_ai.tool.name": "refund", "gen_ai.tool.call.id": "c1"})
    assert (span.kind, span.tool, span.tool_call_id) == ("llm", "", "")


def test_a_framework_is_no_provider():
    assert mapped(chat() | {"gen_ai.provider.name": "microsoft.agent_framework"})[0].provider == ""


def test_retrieval():
    span, content = mapped(
        {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.data_source.id": "handbook",
            "gen_ai.retrieval.query.text": "refund rules",
            "gen_ai.retrieval.documents": '[{"id": 3, "score": 0.0}]',
        }
    )
    assert span.details == {"gen_ai.data_source.id": "handbook"}
    assert (content.input, content.documents) == ("refund rules", [Document("3", 0.0)])


def test_prompt_version_and_time_to_first_token():
    sent = {
        "gen_ai.prompt.name": "triage",
        "gen_ai.prompt.version": 7,
        "gen_ai.response.time_to_first_chunk": 0.25,
    }
    span, _ = mapped(chat() | sent)
    assert (span.artifacts, span.first_token_ms) == ({"prompt.triage": "7"}, 250)
