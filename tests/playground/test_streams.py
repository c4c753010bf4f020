"""What OpenAI-compatible servers stream, in their several ways, and what they are sent."""

import json

import pytest

from butfor.server.playground.filling import conversation_of
from butfor.server.providers import chat
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Endpoint
from butfor.server.providers.streaming import Assembly
from butfor.server.providers.transport import Reply
from butfor.templates import Template, TemplateError

KEY = "sk-abcdefghijklmnop"
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
END = {"choices": [{"delta": {}, "finish_reason": "stop"}]}


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def call(name=None, arguments=None, **place):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **place}])


def assembled(*chunks, body=b""):
    pieces = []
    assembly = Assembly("asked", KEY, pieces.append)
    for chunk in chunks:
        assembly.add_line(
            chunk if isinstance(chunk, bytes) else b"data:" + json.dumps(chunk).encode() + b"\r"
        )
    return assembly.completion(Reply(200, {}, body)), pieces


@pytest.mark.parametrize(
    "chunks",
    [
        pytest.param(
            [
                *(call("a", "", index=0, id="1"), call("a", "", index=1, id="2")),
                *(call(None, '{"n"', index=0), call(None, '{"n": 2}', index=1), call(None, ": 1}", index=0)),
            ],
            id="interleaved by index",
        ),
        pytest.param([call("a", '{"n": 1}', id="1"), call("a", '{"n": 2}', id="2")], id="no index"),
        pytest.param([call("a", '{"n": 1}', id=""), call("a", '{"n": 2}', id="")], id="no index and no id"),
        pytest.param(
            [call("a", {"n": 1}, index=0, id="1"), call("a", {"n": 2}, index=0, id="2")], id="all 0"
        ),
        pytest.param(
            [
                *(call("a", '{"n"', index=0, id="1"), call("a", ": 1}", index=0, id="1")),
                *(call("a", '{"n"', index=1, id="2"), call("", ": 2}", index=1, id="other")),
                delta(tool_calls=[{"extra_content": {"google": {}}}]),
            ],
            id="names repeated, and ids that change",
        ),
    ],
)
def test_tool_calls_come_out_the_same(chunks):
    completion, pieces = assembled(*chunks, END)
    assert [(one.name, one.arguments) for one in completion.tool_calls] == [
        ("a", '{"n": 1}'),
        ("a", '{"n": 2}'),
    ]
    assert len({one.id for one in completion.tool_calls} - {""}) == 2
    assert "".join(piece.text for piece in pieces if piece.call == 1) == '{"n": 2}'


@pytest.mark.parametrize(
    "chunks",
    [
        [END, {"choices": [], "usage": USAGE}],
        [
            delta() | {"usage": USAGE | {"completion_tokens": 1}},
            END | {"usage": USAGE},
            delta() | {"usage": None},
        ],
        [END | {"x_groq": {"usage": USAGE}}],
        [{"choices": [{"delta": {}, "finish_reason": "stop", "usage": USAGE}]}],
    ],
)
def test_usage_is_found_wherever_it_stands(chunks):
    tokens = assembled({"choices": [], "prompt_filter_results": []}, b": ping", b"", *chunks)[0].tokens
    assert (tokens.input, tokens.output) == (10, 5)


def test_reasoning_is_kept_apart_from_the_answer():
    blocks = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "c"}]},
        {"type": "text", "text": "Y"},
    ]
    completion, _ = assembled(
        delta(reasoning_content="a"), delta(reasoning="b"), delta(content=blocks), delta(content="es"), END
    )
    assert (completion.reasoning, completion.text) == ("abc", "Yes")


def test_an_endpoint_that_does_not_stream_is_read_whole():
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "length"}], "usage": USAGE}
    completion, pieces = assembled(body=json.dumps(whole).encode())
    assert (completion.text, completion.is_cut_off, [piece.text for piece in pieces]) == ("Hi", True, ["Hi"])


def test_a_key_that_is_echoed_letter_by_letter_goes_no_further():
    completion, pieces = assembled(*(delta(content=letter) for letter in f"ask {KEY} sk-a"), END)
    assert "".join(piece.text for piece in pieces) == completion.text == "ask [REDACTED] sk-a"


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        ([delta(content="Half")], "broke off"),
        ([b"<html>Sign in</html>"], "not a chat completion"),
        ([delta(content="a"), b'error: {"message": "Out of memory"}'], "Out of memory"),
        ([delta(content="x" * 2**19)] * 3, "larger than 1 MiB"),
    ],
)
def test_a_stream_that_goes_wrong_says_how(chunks, message):
    with pytest.raises(ProviderError, match=message):
        assembled(*chunks)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ([{"error": {"message": "No such model"}}], "No such model"),
        ({"error": "No such model"}, "No such model"),
        ({"detail": [{"msg": "Too hot"}]}, '[{"msg": "Too hot"}]'),
        (
            {"message": f"Key {KEY[4:13]} or sk-a***op at http://inner:4000"},
            "Key [REDACTED] or [REDACTED] at [REDACTED]",
        ),
        (
            {"error": "dial 10.1.2.3, gpu-7:8000, [::1]:80 or (host='inner') for llama3:70b at 12:30"},
            "dial [REDACTED] [REDACTED] [REDACTED] or [REDACTED] for llama3:70b at 12:30",
        ),
    ],
)
def test_an_error_is_quoted_without_a_key_or_an_address(body, said):
    assert str(chat.failure(Reply(404, {}, json.dumps(body).encode()), KEY)).endswith(f"(404): “{said}”")


def sent(template, values=None):
    endpoint = Endpoint(url="http://127.0.0.1/v1", models=["m"], max_output_tokens=100)
    conversation = conversation_of(template, values or {})
    return json.loads(conversation.body(endpoint, "m", ())), conversation.notes(endpoint, ())


def test_no_parameter_chooses_an_address_or_gets_past_the_cap():
    parameters = {
        "api_base": "elsewhere",
        "n": 99,
        "n_predict": -1,
        "max_completion_tokens": 5000.0,
        "topP": 0.5,
    }
    body, notes = sent(Template("Hi", parameters=parameters | {"stream": False, "tool_choice": "auto"}))
    assert body == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hi"}],
        "top_p": 0.5,
        "max_tokens": 100,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert "does not send api_base, n, n_predict" in notes[0] and "100 tokens of output" in notes[1]


def test_other_providers_tools_and_settings_are_translated():
    schema = {"type": "object", "properties": {"type": {"type": "string"}}}
    tools = [
        {"name": "a", "input_schema": schema},
        {
            "functionDeclarations": [
                {"name": "b", "parameters": {"type": "OBJECT", "properties": {"type": {"type": "STRING"}}}}
            ]
        },
        {"toolSpec": {"name": "c", "inputSchema": {"json": schema}}},
        {"type": "web_search_20250305", "name": "web_search"},
    ]
    parameters = {
        "stop_sequences": ["END"],
        "tool_choice": {"type": "tool", "name": "a"},
        "text": {"format": {"type": "json_schema", "name": "reply", "schema": schema}},
    }
    body, notes = sent(Template("Hi", tools=tools, parameters=parameters))
    assert [tool["function"] for tool in body["tools"]] == [{"name": n, "parameters": schema} for n in "abc"]
    assert (body["stop"], body["tool_choice"]) == (["END"], {"type": "function", "function": {"name": "a"}})
    assert body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": schema},
    }
    assert notes == ["Only functions are sent as tools, so not “web_search”."]


def test_a_history_may_be_in_a_frameworks_shape_but_holds_no_media():
    template = Template(messages=[{"placeholder": "history"}])
    history = [{"type": "human", "content": "Hi"}, {"role": "model", "parts": [{"text": "Hello"}]}]
    assert sent(template, {"history": history})[0]["messages"] == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
    ]
    picture = {
        "role": "user",
        "content": [{"type": "image_url", "image_url": {"url": "http://a.test/b.png"}}],
    }
    with pytest.raises(TemplateError, match="1 image part, and the playground sends only text"):
        sent(template, {"history": [picture]})
    with pytest.raises(TemplateError, match="must have a role and content"):
        sent(template, {"history": [{"said": "Hi"}]})
