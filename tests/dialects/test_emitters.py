"""What each dialect says beyond its captures."""

import json

import pytest
from support.mapped import mapped, said
from support.spans import chat

from butfor.server.model.span import Tokens

CACHE = {"gen_ai.usage.cache_read.input_tokens": 40}


def test_openinference_model_call():
    span, content = mapped(
        {
            "openinference.span.kind": "LLM",
            "llm.model_name": "gpt-4o-2024-08-06",
            "llm.invocation_parameters": '{"temperature": 0, "model": "gpt-4o"}',
            "llm.token_count.prompt": 5,
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": "What is it?",
            "llm.input_messages.0.message.contents.0.message_content.type": "image",
            "llm.input_messages.0.message.contents.0.message_content.image.image.url": "butfor-media:1f",
            "output.value": '{"id":"chatcmpl-9","choices":[{"message":{"content":"A cat"}}]}',
        }
    )
    assert (span.requested_model, span.response_model) == ("gpt-4o", "gpt-4o-2024-08-06")
    assert (span.response_id, content.parameters) == ("chatcmpl-9", {"temperature": 0})
    assert said(content.input_messages) == [("user", "What is it?", "butfor-media:1f")]
    assert said(content.output_messages) == [("assistant", "A cat")]


@pytest.mark.parametrize(
    ("scope", "node", "agent"),
    [
        ("crewai", {"graph.node.id": "Researcher"}, "Researcher"),
        ("agno", {"graph.node.id": "9f2c41d07a6b3e58", "graph.node.name": "Support"}, "Support"),
        ("agno", {"graph.node.id": "9f2c41d07a6b3e58"}, "Helper"),
    ],
)
def test_openinference_agent_names(scope, node, agent):
    sent = {"openinference.span.kind": "AGENT"} | node
    assert mapped(sent, "Helper.run", scope=f"openinference.instrumentation.{scope}")[0].agent == agent


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [('{"id": 7}', {"id": 7}), ('{"type": "object", "properties": {"id": {}}}', None)],
)
def test_openinference_tool_parameters_are_arguments_or_a_schema(parameters, arguments):
    assert mapped({"openinference.span.kind": "TOOL", "tool.parameters": parameters})[1].input == arguments


def test_openinference_hidden_content_is_not_recorded():
    assert mapped({"openinference.span.kind": "TOOL", "input.value": "__REDACTED__"})[1].input is None


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 60, "output": 9, "input_cache_read": 40, "total": 109},
        {"input": 60, "output": 9, "cache_read_input_tokens": 40},
        {"input": 60, "output": 9, "cache_read_input_tokens": 40, "total": 69},
        {"input": 100, "output": 9, "input_cache_read": 40, "total": 109},
        {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 40}},
    ],
)
def test_langfuse_usage(usage):
    sent = {
        "langfuse.observation.type": "generation",
        "langfuse.observation.usage_details": json.dumps(usage),
    }
    assert mapped(sent)[0].tokens == Tokens(100, 9, cache_read=40)


def test_langfuse_level_prompt_and_cost():
    facts = {"level": "ERROR", "status_message": "refused", "prompt.name": "triage", "prompt.version": 3}
    facts |= {"cost_details": '{"total": 0.5}', "metadata.session_id": '"s1"'}
    span, _ = mapped({f"langfuse.observation.{name}": value for name, value in facts.items()})
    assert (span.status, span.error, span.session_id) == ("error", "refused", "s1")
    assert (span.artifacts, span.reported_cost) == ({"prompt.triage": "3"}, 0.5)


def test_langsmith_retriever_and_project():
    span, content = mapped(
        {
            "langsmith.span.kind": "retriever",
            "langsmith.trace.session_name": "project",
            "gen_ai.operation.name": "embeddings",
            "gen_ai.prompt": '{"query": "rules"}',
            "gen_ai.completion": '{"documents": [{"page_content": "Be kind", "metadata": {"score": 0.5}}]}',
        }
    )
    assert (span.kind, span.session_id, content.input) == ("retrieval", "", "rules")
    assert [(document.content, document.score) for document in content.documents] == [("Be kind", 0.5)]


def test_mlflow_values_are_json():
    span, content = mapped(
        {
            "mlflow.spanType": '"LLM"',
            "mlflow.llm.provider": '"anthropic"',
            "session.id": '"s1"',
            "mlflow.spanOutputs": json.dumps(
                {
                    "role": "assistant",
                    "model": "claude-haiku-4-5",
                    "content": [{"type": "text", "text": "Done"}],
                    "usage": {"input_tokens": 60, "output_tokens": 9, "cache_read_input_tokens": 40},
                }
            ),
        }
    )
    assert (span.provider, span.session_id, span.response_model) == ("anthropic", "s1", "claude-haiku-4-5")
    assert (span.tokens, said(content.output_messages)) == (Tokens(100, 9, 40), [("assistant", "Done")])


def test_vercel_objects_and_embeddings():
    span, content = mapped(
        {
            "ai.operationId": "ai.generateObject.doGenerate",
            "ai.model.provider": "anthropic.messages",
            "ai.response.object": '{"ok": true}',
        }
    )
    assert (span.kind, span.provider) == ("llm", "anthropic")
    assert said(content.output_messages) == [("assistant", '{"ok": true}')]
    span, _ = mapped({"ai.operationId": "ai.embed.doEmbed", "ai.usage.tokens": 12})
    assert (span.kind, span.tokens) == ("embedding", Tokens(12))


def test_haystack_components_and_spans_without_content():
    output = {"replies": ["Done"], "meta": [{"model": "gpt-4o", "usage": {"prompt_tokens": 5}}]}
    component = {"type": "OpenAIGenerator", "name": "writer", "output": json.dumps(output)}
    span, content = mapped({f"haystack.component.{name}": value for name, value in component.items()})
    assert (span.kind, span.name, span.response_model, span.tokens) == ("llm", "writer", "gpt-4o", Tokens(5))
    assert said(content.output_messages) == [("assistant", "Done")]
    assert mapped(name="haystack.agent.step.llm", scope="my-app")[0].kind == "llm"


def test_agentops_proposals_are_no_executions():
    sent = {"tool.name": "refund", "tool.parameters": "{}"}
    assert mapped(sent, "tool_call.refund", scope="agentops.instrumentation")[0].kind == "other"


def test_litellm_raw_request_without_usage_is_no_call():
    assert mapped({"llm.openai.messages": "[]"}, "raw_gen_ai_request", scope="litellm")[0].kind == "other"


def test_adk_without_content_and_with_parallel_tools():
    sent = {"gen_ai.operation.name": "execute_tool", "gcp.vertex.agent.tool_call_args": "{}"}
    assert mapped(sent, scope="gcp.vertex.agent")[1].input is None
    assert mapped(sent | {"gen_ai.tool.name": "(merged tools)"}, scope="gcp.vertex.agent")[0].kind == "other"


def test_strands_tool_in_the_latest_conventions():
    def details(direction, part):
        messages = json.dumps([{"role": "tool", "parts": [part]}])
        return "gen_ai.client.inference.operation.details", {f"gen_ai.{direction}.messages": messages}

    events = [
        details("input", {"type": "tool_call", "name": "find", "id": "c", "arguments": {"id": 7}}),
        details("output", {"type": "tool_call_response", "id": "c", "response": [{"text": "gone"}]}),
    ]
    sent = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.status": "error"}
    span, content = mapped(sent, scope="strands.telemetry.tracer", events=events)
    assert (span.status, content.input, content.output) == ("error", {"id": 7}, "gone")


def test_strands_times_the_first_token_in_milliseconds():
    span, _ = mapped(chat() | {"gen_ai.server.time_to_first_token": 174}, scope="strands.telemetry.tracer")
    assert span.first_token_ms == 174


def test_pydantic_ai_first_format():
    events = [
        {"event.name": "gen_ai.user.message", "role": "user", "content": "Hi"},
        {"event.name": "gen_ai.choice", "message": {"role": "assistant", "content": "Hello"}},
    ]
    _, content = mapped(chat() | {"events": json.dumps(events)}, scope="pydantic-ai")
    assert said(content.input_messages + content.output_messages) == [("user", "Hi"), ("assistant", "Hello")]
    span, _ = mapped({"agent_name": "helper", "model_name": "gpt-4o"}, "agent run", scope="pydantic-ai")
    assert (span.kind, span.agent) == ("agent", "helper")


@pytest.mark.parametrize(
    ("scope", "provider", "tokens"),
    [
        ("openlit.x", "anthropic", 140),
        ("openlit.x", "openai", 100),
        ("com.anthropic.sdk.python", "anthropic", 100),
    ],
)
def test_only_openlit_leaves_anthropics_cache_out(scope, provider, tokens):
    sent = chat(tokens=(100, 9)) | CACHE | {"gen_ai.provider.name": provider, "gen_ai.usage.cost": 0}
    span, _ = mapped(sent, scope=scope)
    assert (span.tokens.input, span.reported_cost) == (tokens, None)


def test_mcp_client_span():
    sent = {"mcp.method.name": "tools/call", "mcp.request.argument.id": 7, "error.type": "tool_error"}
    span, content = mapped(sent, "tools/call find")
    assert (span.kind, span.tool, span.status, content.input) == ("tool", "find", "error", {"id": 7})
    assert mapped({"mcp.method.name": "tools/list"})[0].kind == "other"


def test_traceloop_embedding_and_association():
    sent = {"llm.request.type": "embedding", "traceloop.association.properties.thread_id": "s1"}
    span, _ = mapped(sent | {"gen_ai.request.model": "voyage-3"})
    assert (span.kind, span.session_id) == ("embedding", "s1")


def test_logfire_names_hold_no_user_data():
    sent = {
        "logfire.msg_template": "answer {question}",
        "logfire.msg": "answer Where is Jane?",
        "logfire.json_schema": '{"properties": {"question": {}, "return": {}}}',
        "question": "Where is Jane?",
        "return": "Home",
    }
    span, content = mapped(sent, "answer {question}", scope="logfire")
    assert (span.name, content.input, content.output) == (
        "answer {question}",
        {"question": "Where is Jane?"},
        "Home",
    )


def test_logfire_guardrail():
    sent = {"logfire.msg_template": "Guardrail {name!r} {triggered=}", "logfire.msg": "Guardrail 'pii'"}
    span, _ = mapped(sent | {"triggered": True}, scope="logfire.openai_agents")
    assert (span.kind, span.name) == ("guardrail", "Guardrail 'pii'")
    assert span.details["butfor.guardrail.verdict"] == "fail"
