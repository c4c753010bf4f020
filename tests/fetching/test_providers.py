import butfor
from butfor.templates import Template

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
OPENAI_TOOL = {
    "type": "function",
    "function": {"name": "look", "description": "Finds.", "parameters": SCHEMA},
}
ANTHROPIC_TOOL = {"name": "look", "description": "Finds.", "input_schema": SCHEMA}
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"order": "A-1"}'}}
HISTORY = [
    {"role": "user", "content": "Where is A-1?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Shipped"},
]


def rendered(**content):
    messages = [{"role": "system", "content": "You track parcels for {{shop}}."}, {"placeholder": "history"}]
    prompt = butfor.Prompt("parcels", 1, None, "server", Template(messages=messages, model="m", **content))
    return prompt.render(shop="Acme", history=HISTORY)


def test_a_prompt_written_for_openai_serves_anthropics_client():
    parameters = {"max_completion_tokens": 50, "stop": "END", "tool_choice": "required"}
    use = {"type": "tool_use", "id": "c1", "name": "look", "input": {"order": "A-1"}}
    assert rendered(parameters=parameters, tools=[OPENAI_TOOL]).anthropic(model="claude") == {
        "model": "claude",
        "system": "You track parcels for Acme.",
        "messages": [
            HISTORY[0],
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Shipped"}]},
        ],
        "max_tokens": 50,
        "stop_sequences": ["END"],
        "tool_choice": {"type": "any"},
        "tools": [ANTHROPIC_TOOL],
    }


def test_a_prompt_written_for_anthropic_serves_openais_client():
    parameters = {"stop_sequences": ["END"], "tool_choice": {"type": "tool", "name": "look"}}
    assert rendered(parameters=parameters, tools=[ANTHROPIC_TOOL]).openai(stream=True) == {
        "model": "m",
        "messages": [{"role": "system", "content": "You track parcels for Acme."}, *HISTORY],
        "stop": ["END"],
        "tool_choice": {"type": "function", "function": {"name": "look"}},
        "tools": [OPENAI_TOOL],
        "stream": True,
    }


def test_changing_what_one_call_got_changes_no_other():
    prompt = rendered(parameters={"stop": ["END"]}, tools=[OPENAI_TOOL])
    before, given = repr(prompt.openai()), prompt.openai()
    given["messages"][0]["content"] = given["tools"][0]["function"]["name"] = "changed"
    given["stop"].clear()
    assert repr(prompt.openai()) == before
