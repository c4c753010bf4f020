"""Real frameworks with their stock instrumentation, against the scripted model in examples/frameworks."""

from types import SimpleNamespace

import pytest
from support.spans import unique

from butfor import Client

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1200 + 1350 + 1450, 1024 + 1280, 40 + 25 + 18
# gpt-4o-mini, in US dollars per million tokens.
COST = ((INPUT_TOKENS - CACHED_TOKENS) * 0.15 + CACHED_TOKENS * 0.075 + OUTPUT_TOKENS * 0.60) / 1e6

CASES = [
    (framework, protocol)
    for framework in ("openai_agents", "pydantic_ai", "langgraph")
    for protocol in ("http/protobuf", "grpc")
]


@pytest.fixture(scope="module", params=CASES, ids=" over ".join)
def live(request, server, run_example):
    framework, protocol = request.param
    order_id = unique("B")
    question = f"The kettle in order {order_id} leaks. Please refund it."
    port = server.grpc_port if protocol == "grpc" else server.port
    answer = run_example(f"with_{framework}.py", question, protocol, port)
    with Client(server.url) as client:
        (run,) = client.search(order_id)
        trace = client.trace(run["trace_id"])
        spans = [client.span(run["trace_id"], span["span_id"]) for span in trace["spans"]]
        yield SimpleNamespace(
            client=client,
            order_id=order_id,
            question=question,
            answer=answer,
            run=run,
            trace=trace,
            spans=spans,
        )


def of_kind(live, kind):
    return [span for span in live.spans if span["kind"] == kind and not span["duplicate_of"]]


def test_the_run_is_one_sound_tree(live):
    assert [span["parent_id"] for span in live.spans].count(None) == 1
    assert (live.trace["status"], live.trace["warnings"]) == ("ok", [])
    assert (live.trace["session_id"], live.trace["user_id"]) == ("chat-7", "customer-42")
    assert live.trace["workflow"] == "refund-agent"


def test_each_model_call_counts_once_and_is_priced(live):
    calls = of_kind(live, "llm")
    assert [call["model"]["response"] for call in calls] == ["gpt-4o-mini-2024-07-18"] * 3
    assert [call["usage"]["input_tokens"] for call in calls] == [1200, 1350, 1450]
    expected = {
        "input_tokens": INPUT_TOKENS,
        "cached_input_tokens": CACHED_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "cost": pytest.approx(COST),
    }
    assert live.trace["usage"] == expected
    assert live.run["usage"] == expected


def test_tools_have_their_arguments_and_results(live):
    tools = sorted((span["tool"] for span in of_kind(live, "tool")), key=lambda tool: tool["name"])
    order_id = live.order_id
    assert [(tool["name"], tool["arguments"], tool["result"]) for tool in tools] == [
        (
            "issue_refund",
            {"order_id": order_id, "amount": 59.9},
            {"refund_id": f"R-{order_id}", "amount": 59.9},
        ),
        ("lookup_order", {"order_id": order_id}, {"order_id": order_id, "item": "kettle", "paid": 59.9}),
        ("read_policy", {"topic": "leaks"}, "Our policy on leaks: refund in full within 30 days."),
    ]


def test_the_conversation_has_each_message_once_and_in_order(live):
    turns = live.client.conversation(live.run["trace_id"])
    parts = [(turn["role"], part["type"], part.get("name")) for turn in turns for part in turn["parts"]]
    result = ("tool", "tool_call_response")
    assert [part[:2] if part[1] != "tool_call" else part[2] for part in parts] == [
        ("system", "text"),
        ("user", "text"),
        "lookup_order",
        "read_policy",
        result,
        result,
        "issue_refund",
        result,
        ("assistant", "text"),
    ]
    assert turns[1]["parts"][0]["content"] == live.run["input_preview"] == live.question
    assert turns[-1]["parts"][0]["content"] == live.run["output_preview"] == live.answer


def test_the_refund_is_traced_to_its_sources_and_raises_no_alarm(live):
    explanation = live.client.explanation(live.run["trace_id"])
    (write,) = explanation["writes"]
    origins = {argument["path"]: argument["origin"] for argument in write["arguments"]}
    assert (write["name"], origins) == ("issue_refund", {"order_id": "user", "amount": "tool_result"})
    assert explanation["root_cause"] is None
