import json

import pytest
from support.spans import say

from butfor.datasets import Case
from butfor.datasets.reading import parse_cases
from butfor.evaluators import Trajectory, TrajectoryStep
from butfor.server.evaluation.datasets import chat

OPENING = [say("system", "Be brief."), say("user", "Where is A-1?")]
CALL = {"role": "assistant", "parts": [{"type": "tool_call", "name": "find", "arguments": {"order": "A-1"}}]}
RESULT = {"role": "tool", "parts": [{"type": "tool_call_response", "response": {"at": "Oslo"}}]}
FIND = {"name": "find", "parameters": {"type": "object"}}

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is A-1?"}]
FUNCTION = {"name": "find", "arguments": '{"order": "A-1"}'}
WHOLE = {
    "messages": [
        *ASKED,
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "call_1", "type": "function", "function": FUNCTION}],
        },
        {"role": "tool", "tool_call_id": "call_1", "content": '{"at": "Oslo"}'},
        {"role": "assistant", "content": "In Oslo."},
    ],
    "tools": [{"type": "function", "function": FIND}],
}


def case_expecting(expected):
    answered = [*OPENING, CALL, RESULT, say("assistant", "In Oslo.")]
    steps = [
        TrajectoryStep("llm", "router", input=[say("system", "Route."), OPENING[1]], output="orders"),
        TrajectoryStep("llm", "m", input=OPENING, output=[CALL], tools=[FIND]),
        TrajectoryStep(
            "llm", "m", input=[*OPENING, CALL, RESULT], output=[say("assistant", "In Oslo.")], tools=[FIND]
        ),
        TrajectoryStep("llm", "notes", input=[*answered, say("user", "Sum up.")], output="Asked for A-1."),
    ]
    recording = Trajectory(input="Where is A-1?", output="In Oslo.", steps=steps)
    return Case("a", "Where is A-1?", expected, recording=recording)


def test_a_good_run_gives_its_tool_calls():
    assert chat.example_of(case_expecting("In Oslo."), "good") == WHOLE


def test_a_corrected_bad_run_gives_none_of_the_models_turns():
    example = chat.example_of(case_expecting("In Bergen."), "bad")
    assert example["messages"] == [*ASKED, {"role": "assistant", "content": "In Bergen."}]


@pytest.mark.parametrize(
    ("case", "review", "reason"),
    [
        (case_expecting(None), "bad", chat.NOT_CORRECTED),
        (case_expecting(" in  oslo."), "bad", chat.WRONG_ANSWER),
        (case_expecting([say("assistant", "In Oslo.")]), "bad", chat.WRONG_ANSWER),
        (Case("a", "Hi"), None, chat.NO_ANSWER),
        (Case("a", None, "Hello"), None, chat.NO_QUESTION),
        (Case("a", OPENING[:1], "Hello"), None, chat.NO_QUESTION),
        (Case("a", [*OPENING, RESULT], "Hello"), None, chat.NOT_PAIRED),
        (Case("a", [*OPENING, CALL, OPENING[1]], "Hello"), None, chat.NOT_PAIRED),
        (Case("a", "See butfor-media:0123456789abcdef", "A cat"), None, chat.HAS_MEDIA),
    ],
)
def test_a_skipped_case_says_why(case, review, reason):
    assert chat.example_of(case, review) == reason


@pytest.mark.parametrize("turns", [3, 5])
def test_an_imported_conversation_is_exported_as_it_came(turns):
    line = WHOLE | {"messages": WHOLE["messages"][:turns]}
    [case] = parse_cases(json.dumps(line).encode())
    assert chat.example_of(case, None) == line


def test_a_turn_that_is_not_to_be_learnt_stays_so():
    curt = {"role": "assistant", "content": "No idea.", "weight": 0}
    line = {"messages": [*ASKED, curt, ASKED[1], WHOLE["messages"][-1]], "parallel_tool_calls": False}
    [case] = parse_cases(json.dumps(line).encode())
    assert chat.example_of(case, None) == line


@pytest.mark.parametrize(
    "line",
    [
        {"system": "Be brief.", "messages": [ASKED[1], WHOLE["messages"][-1]]},
        {"inputs": {"messages": ASKED}, "outputs": {"message": WHOLE["messages"][-1]}},
        {
            "input": {"messages": ASKED},
            "preferred_output": WHOLE["messages"][-1:],
            "non_preferred_output": [],
        },
        {"inputs": {"input": ASKED}, "outputs": {"output": {"type": "ai", "data": {"content": "In Oslo."}}}},
    ],
)
def test_other_tools_conversations_are_exported_as_messages(line):
    [case] = parse_cases(json.dumps(line).encode())
    assert chat.example_of(case, None) == {"messages": [*ASKED, {"role": "assistant", "content": "In Oslo."}]}
