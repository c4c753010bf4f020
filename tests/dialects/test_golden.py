"""What real frameworks sent, against what really happened."""

import json

import pytest
from support.mapped import CAPTURES, captured_runs, captured_spans, said, truth_of

from butfor.server.dialects import is_content

each_capture = pytest.mark.parametrize("capture", CAPTURES)


def observing(fact, also=()):
    """`also` are captures whose facts Butfor recovers though a receiver cannot be asked to."""
    chosen = [capture for capture in CAPTURES if truth_of(capture)["observable"][fact] or capture in also]
    return pytest.mark.parametrize("capture", chosen)


def total(capture, name):
    return sum(getattr(run.trace.usage, name) or 0 for run in captured_runs(capture))


RECOVERED = (
    "litellm-nested",
    "openinference-langgraph-double",
    "openinference-dspy",
    "openinference-dspy-error",
)


@observing("llm_calls", also=RECOVERED)
def test_each_model_call_stands_once(capture):
    truth = truth_of(capture)
    calls = [span for run in captured_runs(capture) for span in run.standing("llm")]
    answered = [span for span in calls if span.status == "ok"]
    assert len(answered) == len(truth["llm_calls"])
    assert len(calls) - len(answered) == len(truth.get("failed_llm_calls", []))
    for span in answered:
        assert truth["llm_calls"][0]["requested_model"] in f"{span.requested_model} {span.response_model}"


@observing("tokens", also=RECOVERED)
def test_tokens(capture):
    calls = truth_of(capture)["llm_calls"]
    spans = [span for run in captured_runs(capture) for span in run.standing("embedding")]
    embedded = sum(span.tokens.input for span in spans if span.tokens)
    assert total(capture, "input_tokens") == sum(call["input_tokens"] for call in calls) + embedded
    assert total(capture, "output_tokens") == sum(call["output_tokens"] for call in calls)


@observing(
    "cached_tokens", also=(*RECOVERED, "litellm", "openinference-smolagents", "haystack-openinference")
)
def test_cached_tokens(capture):
    calls = truth_of(capture)["llm_calls"]
    assert total(capture, "cached_input_tokens") == sum(call["cached_input_tokens"] for call in calls)


@pytest.mark.parametrize("capture", ["litellm", "litellm-v2", "pydantic-ai", "pydantic-ai-anthropic"])
def test_cost_agrees_with_the_emitters_own(capture):
    calls = [span for run in captured_runs(capture) for span in run.standing("llm")]
    assert total(capture, "cost") == pytest.approx(sum(span.reported_cost for span in calls))


def executions(capture):
    names = {call["name"] for call in truth_of(capture)["tool_calls"]}
    return [
        (run, span) for run in captured_runs(capture) for span in run.standing("tool") if span.tool in names
    ]


@observing("tool_executions")
def test_each_execution_stands_once(capture):
    found = [(span.tool, span.status == "error", bool(span.error)) for _, span in executions(capture)]
    assert found == [
        (call["name"], call["failed"], call["failed"]) for call in truth_of(capture)["tool_calls"]
    ]


@observing("tool_arguments")
def test_tool_arguments_and_results_are_unwrapped(capture):
    contents = [run.content(span.span_id) for run, span in executions(capture)]
    assert [content.input for content in contents] == [
        call["arguments"] for call in truth_of(capture)["tool_calls"]
    ]
    (refund,) = [content for content in contents if "amount" in content.input]
    assert refund.output == {"refund_id": "R-7781", "order_id": "A-1042", "amount": 59.9}


@each_capture
def test_context_and_soundness(capture):
    truth = truth_of(capture)
    for fact in ("session_id", "user_id"):
        found = {getattr(run.trace, fact) for run in captured_runs(capture)} - {""}
        assert found == {truth[fact]} or not (found or truth["observable"][fact])
    assert [warning for run in captured_runs(capture) for warning in run.trace.warnings] == []
    assert captured_runs(capture)[0].trace.status == "ok"


@observing("content")
def test_the_conversation_tells_each_thing_once(capture):
    truth = truth_of(capture)
    run = max(captured_runs(capture), key=lambda run: len(run.turns))
    turns = said(run.turns)
    assert turns[-1] == ("assistant", truth["final_answer"])
    assert [turn[0] for turn in turns[:2]] == ["system", "user"]
    assert [turn[0] for turn in turns].count("user") == 1
    parts = [part for turn in run.turns for part in turn.parts]
    calls = [(part["name"], part["arguments"]) for part in parts if part["type"] == "tool_call"]
    wanted = [(call["name"], call["arguments"]) for call in truth["tool_calls"]]
    assert [call for call in calls if call[0] in dict(wanted)] == wanted
    if not capture.startswith("haystack-openinference"):  # which sends no tool results
        assert sum(part["type"] == "tool_call_response" for part in parts) == len(calls)
    assert run.previews[1] == truth["final_answer"]


@pytest.mark.parametrize("capture", [capture for capture in CAPTURES if "retrievals" in truth_of(capture)])
def test_retrievals(capture):
    run = captured_runs(capture)[0]
    (retrieval,) = run.standing("retrieval")
    content = run.content(retrieval.span_id)
    assert "A-1042" in content.input
    assert [document.content[:9] for document in content.documents] == ["A refund ", "An order "]
    assert content.documents[0].score > content.documents[1].score > 0


@each_capture
def test_the_customers_words_are_only_in_content_attributes(capture):
    for span in captured_spans(capture):
        for attributes in (span.attributes, *(event.attributes for event in span.events)):
            rest = {key: value for key, value in attributes.items() if not is_content(key)}
            assert "jane.doe" not in json.dumps(rest)
    for run in captured_runs(capture):
        assert "jane.doe" not in repr(run.trace)
