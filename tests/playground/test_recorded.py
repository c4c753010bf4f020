"""Recorded model calls as prompts."""

import json
from dataclasses import replace

import pytest
from support.mapped import CAPTURES, captured_spans, raw
from support.spans import chat, say

from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.pricing import PriceBook
from butfor.server.evaluation.trajectories.building import unstored_trajectory
from butfor.server.playground.filling import conversation_of
from butfor.server.playground.model import Addition
from butfor.server.playground.recorded import recorded_call
from butfor.server.playground.unfilling import unfilled
from butfor.server.providers.conversation import PARAMETERS
from butfor.templates import Template

WITHOUT_MESSAGES = ("anthropic-native", "openinference-dspy", "openinference-dspy-error")
WITHOUT_CONTENT = ("otel-openai-v2", "otel-openai-v2-stream-llmerror")


def opened(spans, stored=None):
    run = unstored_trajectory(spans, PriceBook(), ToolEffects({}))
    return [recorded_call(run, step, lambda *_: stored) for step in run.steps if step.kind == "llm"]


def conversation(call):
    return conversation_of(Template(call.text, call.messages, None, call.parameters, call.tools), {})


@pytest.mark.parametrize("capture", [one for one in CAPTURES if not one.startswith("mcp")])
def test_every_frameworks_calls_can_be_sent_again_or_say_why_not(capture):
    calls = opened(captured_spans(capture))
    assert calls
    for call in calls:
        if capture in WITHOUT_MESSAGES + WITHOUT_CONTENT:
            assert any("recorded" in gap for gap in call.gaps)
        if call.messages is None:
            assert capture in WITHOUT_MESSAGES + WITHOUT_CONTENT
            continue
        sent, unanswered = conversation(call), []
        assert sent.parameters.keys() <= {*PARAMETERS, "max_tokens"}
        for message in sent.messages:
            if message["role"] == "tool":
                unanswered.remove(message["tool_call_id"])
            else:
                assert unanswered == []
                unanswered = [one["id"] for one in message.get("tool_calls", ())]
        assert unanswered == []
        assert {one.name for one in call.answer.tool_calls} <= {one["function"]["name"] for one in sent.tools}
        if capture not in WITHOUT_CONTENT:
            assert [message["role"] for message in sent.messages[:2]] == ["system", "user"]
            assert "gpt" in call.model or "claude" in call.model


def test_a_call_keeps_its_parameters_tools_and_history():
    call = opened(captured_spans("openinference-anthropic"))[1]
    assert (call.parameters, call.gaps) == ({"max_tokens": 500}, [])
    assert [tool["function"]["name"] for tool in call.tools] == ["lookup_order", "issue_refund"]
    assert json.loads(call.messages[3]["content"])["status"] == "delivered"
    assert json.loads(call.answer.tool_calls[0].arguments) == {"order_id": "A-1042", "amount": 59.9}
    assert json.loads(call.tool_results[1].result)["refund_id"] == "R-7781"


def test_tools_that_were_not_recorded_are_made_up_and_said_to_be():
    call = opened(captured_spans("strands"))[0]
    assert call.tools[1]["function"]["parameters"]["properties"]["amount"] == {"type": "number"}
    assert "made up" in call.gaps[0]


def test_a_call_that_was_only_shown_tool_calls_gets_no_tools_where_its_emitter_records_them():
    asked = {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "find"}]}
    summary = chat([say("user", "Hi"), asked, say("user", "Sum it up")], [say("assistant", "Done")])
    offered = {"gen_ai.tool.definitions": json.dumps([{"type": "function", "name": "find"}])}
    first = raw(chat([say("user", "Hi")], [asked]) | offered)
    second = replace(raw(summary), trace_id=first.trace_id, span_id="2" * 16)
    assert sorted(len(call.tools) for call in opened([first, second])) == [0, 1]
    assert len(opened([second])[0].tools) == 1


@pytest.mark.parametrize(
    ("parts", "gap"),
    [
        ([{"type": "blob", "modality": "image", "content": "butfor-media:ab"}], "held 1 image part"),
        ([{"type": "text", "content": "My key is [REDACTED:token]"}], "are masked"),
        ([{"type": "tool_call", "id": "1", "name": "a"}], "lacks the result of 1 tool call"),
    ],
)
def test_what_cannot_be_sent_as_it_was_is_said(parts, gap):
    [call] = opened([raw(chat([say("user", "Look"), {"role": "user", "parts": parts}]))])
    assert gap in call.gaps[0]


def test_recorded_braces_are_no_variables():
    text = 'Say {{this}}, \\{{ and {% if %} {"a": {"b": 1}}'
    [call] = opened([raw(chat([say("user", text)]))])
    assert conversation(call).messages == [{"role": "user", "content": text}]


def test_values_are_found_again_only_where_the_template_gives_exactly_what_was_sent():
    def user(text):
        return {"role": "user", "content": text}

    template = Template(messages=[{"placeholder": "history"}, user("{{a}} and {{b}}, {{a}}.")])
    sent = [user("Hi"), user("x and y and z, x."), {"role": "assistant", "content": "{{ok}}"}]
    whole, values, additions = unfilled(template, sent)
    assert additions == [Addition(2, is_whole=True)]
    assert values == {"history": [user("Hi")], "a": "x", "b": "y and z"}
    assert whole.render_messages(values) == sent
    assert unfilled(template, [user("x and y, z.")]) is None
    assert unfilled(Template("Hi {{who}}"), [user("Hi you")]) == (Template("Hi {{who}}"), {"who": "you"}, [])


@pytest.mark.parametrize(
    "template",
    [Template("Be {{tone}} now"), Template(messages=[{"role": "system", "content": "Be {{tone}} now"}])],
)
def test_what_the_application_put_around_a_stored_prompt_is_told_apart(template):
    def stamped(system):
        asked = [say("system", system), say("user", "Hi")]
        return opened([raw(chat(asked) | {"butfor.artifact.prompt.support": "3"})], template)[0]

    call = stamped("Date: May\nBe kind now\nFound: {{a}}")
    assert (call.prompt_name, call.prompt_version, call.gaps) == ("support", 3, [])
    assert call.messages[0]["content"] == "Date: May\nBe {{tone}} now\nFound: \\{{a}}"
    assert call.variables == {"tone": "kind"}
    assert call.additions == [Addition(0, False, "Date: May\n", "\nFound: \\{{a}}"), Addition(1, True)]

    call = stamped("Be kind")
    assert (call.prompt_name, call.messages[0]["content"]) == (None, "Be kind")
    assert call.gaps == ["The call names version 3 of support, which its messages do not fit."]


def test_numbers_that_were_recorded_as_text_are_numbers_again():
    given = {
        "temperature": "0.2",
        "top_k": 40.0,
        "max_tokens": "Infinity",
        "stop_sequences": "1",
        "seed": 2**60 + 1,
    }
    [call] = opened([raw(chat([say("user", "Hi")]) | {f"gen_ai.request.{k}": v for k, v in given.items()})])
    assert json.dumps(call.parameters) == json.dumps(
        {"temperature": 0.2, "top_k": 40, "stop": "1", "seed": 2**60 + 1}
    )
