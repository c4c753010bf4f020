import json

import pytest
from support.spans import unique

from butfor.importing.transcript_spans import otlp_request
from butfor.importing.transcripts import read_transcript

ASK, ANSWER = "Refund order A-7, bitte schön.", "The refund failed."


def openai_call(call_id, name, **arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


OPENAI = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": ASK}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [openai_call("1", "get_order", order="A-7"), openai_call("2", "refund", cents=500)],
    },
    {"role": "tool", "tool_call_id": "2", "content": "Error: declined"},
    {"role": "tool", "tool_call_id": "1", "content": '{"paid": true}'},
    {"role": "assistant", "content": ANSWER},
]
ANTHROPIC = [
    {"role": "user", "content": ASK},
    {
        "role": "assistant",
        "content": [
            {"type": "tool_use", "id": "1", "name": "get_order", "input": {"order": "A-7"}},
            {"type": "tool_use", "id": "2", "name": "refund", "input": {"cents": 500}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "2", "content": "Error: declined", "is_error": True},
            {
                "type": "tool_result",
                "tool_use_id": "1",
                "content": [{"type": "text", "text": '{"paid": true}'}],
            },
        ],
    },
    {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": ASK}]},
    {"type": "function_call", "call_id": "1", "name": "get_order", "arguments": '{"order": "A-7"}'},
    {"type": "function_call", "call_id": "2", "name": "refund", "arguments": '{"cents": 500}'},
    {"type": "function_call_output", "call_id": "2", "output": "Error: declined"},
    {"type": "function_call_output", "call_id": "1", "output": '{"paid": true}'},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
]


def lines(values):
    return "\n".join(map(json.dumps, values))


FORMS = {
    "openai": {"messages": OPENAI},
    "anthropic": {"system": [{"type": "text", "text": "Be brief."}], "messages": ANTHROPIC},
    "responses": {"instructions": "Be brief.", "input": RESPONSES[:-1], "output": RESPONSES[-1:]},
    "bare list": json.dumps(OPENAI, indent=2),
    "a message a line": lines(OPENAI),
    "event log": lines([{"type": "summary"}, *({"message": one} for one in OPENAI), {"type": "result"}]),
    "export": {"conversations": [{"history": OPENAI}]},
    "request and response": {
        "request": {"messages": OPENAI[:-1]},
        "response": {"choices": [{"message": OPENAI[-1]}]},
    },
}


@pytest.fixture
def workflow():
    return unique("refunds")


def runs(server, workflow):
    return server.get("/runs", filter=f'workflow = "{workflow}"', order="oldest")["items"]


def tool_calls(server, run):
    path = f"/traces/{run['trace_id']}"
    spans = [
        server.get(f"{path}/spans/{span['span_id']}") for span in server.get(path)["spans"] if span["tool"]
    ]
    return [(*map(span["tool"].get, ("name", "arguments", "result")), span["status"]) for span in spans]


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_run(server, imported, workflow, form):
    report = imported(FORMS[form], "--workflow", workflow)
    assert (report["conversations"], report["spans"], report["refusals"]) == (1, 5, [])
    [run] = runs(server, workflow)
    assert (run["input_preview"], run["output_preview"]) == (ASK, ANSWER)
    assert tool_calls(server, run) == [
        ("refund", {"cents": 500}, "Error: declined", "error"),
        ("get_order", {"order": "A-7"}, {"paid": True}, "ok"),
    ]
    turns = server.get(f"/traces/{run['trace_id']}/conversation")["items"]
    assert [turn["role"] for turn in turns] == ["system", "user", "assistant", "tool", "tool", "assistant"]


def test_importing_again_in_any_layout_adds_nothing(server, imported, workflow):
    other = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    imported(lines([OPENAI, other]), "--workflow", workflow)
    before = runs(server, workflow)
    report = imported(
        json.dumps([{"messages": other}, {"messages": OPENAI}], indent=1, sort_keys=True),
        "--workflow",
        workflow,
    )
    assert (report["conversations"], report["known_conversations"]) == (2, 2)
    assert runs(server, workflow) == before
    assert [run["spans"] for run in before] == [5, 2]
    assert server.get(f"/traces/{before[0]['trace_id']}")["warnings"] == []


def test_times_usage_and_context_are_kept(server, imported, workflow):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    messages = [
        {"role": "user", "content": "Hello", "timestamp": "2025-03-01T13:00:00+01:00"},
        {"role": "assistant", "content": "Hi", "timestamp": 1740830402500, "usage": usage},
    ]
    about = {"id": unique("chat"), "session_id": "s-1", "metadata": {"user_id": "ada", "reward": 0.5}}
    imported({"workflow": workflow, "model": "claude-sonnet-4-5", "messages": messages, **about})
    [run] = runs(server, workflow)
    assert (run["started_at"][:19], run["duration_ms"]) == ("2025-03-01T12:00:00", 2500)
    assert [run["usage"][f"{kind}_tokens"] for kind in ("input", "cached_input", "output")] == [100, 90, 5]
    assert run["usage"]["cost"] > 0
    assert (run["session_id"], run["user_id"]) == ("s-1", "ada")
    assert server.search(about["id"]) == [run["trace_id"]]
    assert server.get("/runs", filter=f'workflow = "{workflow}" and attr.transcript.reward = 0.5')["items"]


def test_calls_without_ids_pair_in_order_and_an_unanswered_one_did_not_run(server, imported, workflow):
    calls = [openai_call(None, name, n=n) for n, name in enumerate(("first", "second", "never"))]
    messages = [
        {"role": "assistant", "tool_calls": calls},
        *({"role": "tool", "content": text} for text in "ab"),
    ]
    imported(messages, "--workflow", workflow)
    [run] = runs(server, workflow)
    assert tool_calls(server, run) == [("first", {"n": 0}, "a", "ok"), ("second", {"n": 1}, "b", "ok")]


def test_the_last_words_of_the_user_are_kept(server, imported, workflow):
    farewell = unique("bye")
    imported([*OPENAI, {"role": "user", "content": farewell}], "--workflow", workflow)
    [run] = runs(server, workflow)
    assert run["output_preview"] == ANSWER
    assert server.search(farewell) == [run["trace_id"]]


def test_a_bad_conversation_is_named_and_the_others_go_in(imported, workflow):
    bad = [
        {"messages": [OPENAI[1], {"content": "x"}]},
        {"messages": [{"role": "narrator"}]},
        {"messages": [{"role": "assistant", "tool_calls": [{}]}]},
        {"messages": [{"role": "user", "timestamp": "01/02/2025"}]},
        {"messages": []},
    ]
    report = imported(lines([*bad, {"messages": OPENAI}]), "--workflow", workflow)
    causes = ['Message 2 has no "role"', "'narrator'", "has no name", "'01/02/2025'", "no messages"]
    assert [refusal["place"] for refusal in report["refusals"]] == [f"f:{n}" for n in range(1, 6)]
    assert all(cause in refusal["reason"] for cause, refusal in zip(causes, report["refusals"], strict=True))
    assert report["conversations"] == 1


def test_part_of_a_list_of_messages_is_no_conversation(imported):
    for cut in (json.dumps(OPENAI, indent=2)[:-30], "[\n" + lines(OPENAI).replace("Be brief.", '"') + "\n]"):
        report = imported(cut)
        assert (report["conversations"], report["refused"]) == (0, 1)


def test_a_long_conversation_grows_in_proportion():
    def size(turns):
        messages = [
            {"role": role, "content": "x" * 2000} for _ in range(turns) for role in ("user", "assistant")
        ]
        return len(json.dumps(otlp_request(read_transcript(messages, None, "f"), 1)))

    assert size(1000) < 2 * size(500)
