"""The providers' formats, which any dialect may carry."""

import pytest
from support.mapped import said

from butfor.contract.shapes.messages import read_request, read_response
from butfor.contract.shapes.parts import read_parts
from butfor.contract.shapes.payloads import read_arguments, read_result
from butfor.server.dialects.shapes.usage import read_usage
from butfor.server.model.span import Tokens

ARGUMENTS, RESULT = {"id": 7}, {"total": 5}
CHAT_CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"id": 7}'}}

REQUESTS = {
    "openai": {
        "messages": [
            {"role": "developer", "content": "Help."},
            {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
            {"role": "assistant", "content": None, "tool_calls": [CHAT_CALL]},
            {"role": "tool", "tool_call_id": "c", "content": '{"total": 5}'},
        ]
    },
    "responses": {
        "instructions": "Help.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "function_call", "id": "fc", "call_id": "c", "name": "find", "arguments": '{"id": 7}'},
            {"type": "function_call_output", "call_id": "c", "output": "{'total': 5}"},
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Help."}],
        "messages": [
            {"role": "user", "content": "Hi"},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c", "name": "find", "input": ARGUMENTS}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "content": '{"total": 5}'}],
            },
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Help."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "find", "args": ARGUMENTS}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"id": "c", "name": "find", "response": RESULT}}],
            },
        ],
    },
    "bedrock": {
        "system": [{"text": "Help."}],
        "messages": [
            {"role": "user", "content": [{"text": "Hi"}]},
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": "c", "name": "find", "input": ARGUMENTS}}],
            },
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"json": RESULT}]}}]},
        ],
    },
    "langchain": {
        "messages": [
            ["system", "Help."],
            {"lc": 1, "id": ["langchain_core", "messages", "HumanMessage"], "kwargs": {"content": "Hi"}},
            {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "find", "args": ARGUMENTS}]},
            {"type": "tool", "data": {"content": '{"total": 5}', "tool_call_id": "c", "id": "lc_1"}},
        ]
    },
}


@pytest.mark.parametrize("provider", REQUESTS)
def test_requests(provider):
    messages = read_request(REQUESTS[provider])
    assert said(messages) == [
        ("system", "Help."),
        ("user", "Hi"),
        ("assistant", ("find", ARGUMENTS)),
        ("tool", RESULT),
    ]
    assert [message.parts[0]["id"] for message in messages[2:]] == ["c", "c"]


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"role": "assistant", "content": "Done"}}]},
        {"choices": [{"text": "Done"}]},
        {
            "output": [
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
            ]
        },
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Done"}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Done"}]}}]},
        {"output": {"message": {"role": "assistant", "content": [{"text": "Done"}]}}},
        {"generations": [[{"text": "Done"}]]},
        "Done",
    ],
)
def test_responses(response):
    assert said(read_response(response)) == [("assistant", "Done")]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,butfor-media:1f"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "butfor-media:1f"}},
        {"inlineData": {"mimeType": "image/png", "data": "butfor-media:1f"}},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "butfor-media:1f"},
    ],
)
def test_inline_images(block):
    blob = {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "butfor-media:1f"}
    assert read_parts(block) == [blob]


def test_other_parts():
    blocks = [
        {"type": "thinking", "thinking": "Hm", "signature": "x"},
        {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
        {"type": "hologram", "depth": 3},
    ]
    assert read_parts(blocks) == [
        {"type": "reasoning", "content": "Hm"},
        {"type": "uri", "modality": "image", "mime_type": None, "uri": "https://example.com/a.png"},
        {"type": "hologram", "depth": 3},
    ]


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 40}},
        {"input_tokens": 60, "output_tokens": 9, "cache_read_input_tokens": 40},
        {"input_tokens": 100, "output_tokens": 9, "cache_read_input_tokens": 40, "total_tokens": 109},
        {"inputTokens": 60, "outputTokens": 9, "cacheReadInputTokens": 40, "totalTokens": 109},
        {"promptTokenCount": 100, "candidatesTokenCount": 9, "cachedContentTokenCount": 40},
    ],
)
def test_usage_includes_the_cache(usage):
    assert read_usage(usage) == Tokens(100, 9, cache_read=40)


def test_usage_includes_reasoning():
    usage = {"prompt_token_count": 10, "candidates_token_count": 9, "thoughts_token_count": 5}
    assert read_usage(usage | {"total_token_count": 24}) == Tokens(10, 14, reasoning=5)
    assert read_usage(usage | {"total_token_count": 19}) == Tokens(10, 9, reasoning=5)


@pytest.mark.parametrize(
    ("sent", "arguments"),
    [
        ('{"args": [], "kwargs": {"id": 7}}', ARGUMENTS),
        ('{"args": ["a"], "kwargs": {"id": 7}}', {"0": "a", "id": 7}),
        ('{"args": ["a"], "kwargs": {}}', "a"),
        ('{"input_str": "{\'id\': 7}", "tags": [], "kwargs": {}}', ARGUMENTS),
        ('{"args": ["-l"], "command": "ls"}', {"args": ["-l"], "command": "ls"}),
        ('{"args": ["-l"]}', {"args": ["-l"]}),
        ("{'id': open('x')}", "{'id': open('x')}"),
        ('{"id": 18446744073709551617}', {"id": 2**64 + 1}),
    ],
)
def test_arguments(sent, arguments):
    assert read_arguments(sent) == arguments


def test_a_result_that_reports_an_error_keeps_saying_so():
    blocks = [{"type": "text", "text": '{"total": 5}'}]
    assert read_result({"content": blocks, "isError": False}) == RESULT
    assert read_result({"content": blocks, "isError": True}) == {"content": blocks, "isError": True}


@pytest.mark.parametrize(
    "result", [[{"text": "a note"}, {"text": "b"}, 3], {"type": "text", "value": 1, "id": 2}]
)
def test_a_result_that_only_resembles_an_envelope_stays_whole(result):
    assert read_result(result) == result
