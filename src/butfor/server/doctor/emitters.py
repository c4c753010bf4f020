"""How each library that sends spans is told to record more."""

from dataclasses import dataclass

from butfor.server.model.span import Span

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_ON_THE_SPAN = "from opentelemetry import trace\n\ntrace.get_current_span().set_attributes({})"
_STREAM_USAGE = 'client.chat.completions.create(..., stream=True, stream_options={"include_usage": True})'


def on_the_span(attributes: str) -> str:
    return _ON_THE_SPAN.replace("{}", f"{{{attributes}}}")


@dataclass(frozen=True, slots=True)
class Emitter:
    """Each text is a snippet. The defaults work with any OpenTelemetry SDK."""

    name: str
    content: str = ""  # none where the library has no switch for it
    user: str = on_the_span('"user.id": user_id, "session.id": session_id')
    tenant: str = on_the_span('"butfor.tenant": tenant')
    release: str = "export OTEL_RESOURCE_ATTRIBUTES=service.version=1.4.0  # beside any others, with commas"
    prompt: str = on_the_span('"butfor.artifact.prompt.main": "12"')
    usage: str = _STREAM_USAGE


def _within(block: str, source: str = "") -> str:
    imported = f"from {source} import {block.partition('(')[0]}\n\n" if source else ""
    return f"{imported}with {block}:\n    ...  # run the agent"


def _shown(*parts: str) -> str:
    return "\n".join(f"export OPENINFERENCE_HIDE_{part}=false" for part in parts)


_OPENINFERENCE_CONTENT = _shown(
    *("INPUTS", "OUTPUTS", "INPUT_MESSAGES", "OUTPUT_MESSAGES", "INPUT_TEXT", "OUTPUT_TEXT"),
    "RETRIEVAL_DOCUMENTS",
)
_OPENINFERENCE = {
    "user": _within(
        "using_attributes(user_id=user_id, session_id=session_id)", "openinference.instrumentation"
    ),
    "prompt": _within('using_prompt_template(version="12")', "openinference.instrumentation"),
}
_AGENTS_CONTENT = "export OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true"
_AGENTS_USAGE = "Agent(..., model_settings=ModelSettings(include_usage=True))"
_LANGCHAIN_USAGE = "ChatOpenAI(..., stream_usage=True)"
_GENAI_CONTENT = f"export {_CAPTURE}=SPAN_ONLY"

_SDK = Emitter(
    "Butfor's SDK",
    user=_within("butfor.context(user=user_id, session=session_id)"),
    tenant=_within("butfor.context(tenant=tenant)"),
    release='butfor.init("my-agent", release="1.4.0")  # or set BUTFOR_RELEASE',
    prompt=_within('butfor.context(artifacts={"prompt.main": 12})'),
    usage="butfor.current_step().set(input_tokens=input_tokens, output_tokens=output_tokens)",
)

# By the beginning of the instrumentation scope's name, the most particular first.
_BY_SCOPE = {
    "openinference.instrumentation.openai_agents": Emitter(
        "OpenInference for OpenAI Agents",
        f"{_AGENTS_CONTENT}\n{_OPENINFERENCE_CONTENT}",
        usage=_AGENTS_USAGE,
        **_OPENINFERENCE,
    ),
    "openinference.instrumentation.langchain": Emitter(
        "OpenInference for LangChain", _OPENINFERENCE_CONTENT, usage=_LANGCHAIN_USAGE, **_OPENINFERENCE
    ),
    "openinference.instrumentation.": Emitter("OpenInference", _OPENINFERENCE_CONTENT, **_OPENINFERENCE),
    "opentelemetry.instrumentation.genai.openai_agents": Emitter(
        "OpenTelemetry for OpenAI Agents", f"{_GENAI_CONTENT}\n{_AGENTS_CONTENT}", usage=_AGENTS_USAGE
    ),
    "opentelemetry.instrumentation.genai.": Emitter("OpenTelemetry's GenAI instrumentation", _GENAI_CONTENT),
    "opentelemetry.util.genai": Emitter("OpenTelemetry's GenAI instrumentation", _GENAI_CONTENT),
    "opentelemetry.instrumentation.openai_v2": Emitter(
        "OpenTelemetry for OpenAI",
        f"export OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental\n{_GENAI_CONTENT}",
    ),
    "com.anthropic.sdk.python": Emitter(
        "Anthropic's SDK", "export ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content", usage=""
    ),
    "logfire.openai_agents": Emitter("Logfire for OpenAI Agents", _AGENTS_CONTENT, usage=_AGENTS_USAGE),
    "mcp-python-sdk": Emitter("The MCP SDK"),
}
_BY_DIALECT = {
    "pydantic-ai": Emitter(
        "Pydantic AI",
        "Agent.instrument_all(InstrumentationSettings(..., include_content=True))",
        user='agent.run(question, conversation_id=session_id, metadata={"user_id": user_id})',
        usage="",
    ),
    "traceloop": Emitter(
        "OpenLLMetry",
        "export TRACELOOP_TRACE_CONTENT=true",
        user='Traceloop.set_association_properties({"user_id": user_id, "session_id": session_id})',
    ),
    "langfuse": Emitter(
        "Langfuse's SDK",
        "export LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true",
        user=_within("propagate_attributes(user_id=user_id, session_id=session_id)", "langfuse"),
    ),
    "langsmith": Emitter(
        "LangSmith's SDK",
        "export LANGSMITH_HIDE_INPUTS=false\nexport LANGSMITH_HIDE_OUTPUTS=false",
        user='agent.invoke(state, config={"metadata": {"user_id": user_id, "session_id": session_id}})',
        usage=_LANGCHAIN_USAGE,
    ),
    "vercel-ai": Emitter(
        "The Vercel AI SDK",
        "experimental_telemetry: { isEnabled: true, recordInputs: true, recordOutputs: true }",
        user='trace.getActiveSpan()?.setAttributes({ "user.id": userId, "session.id": sessionId });',
        tenant='trace.getActiveSpan()?.setAttribute("butfor.tenant", tenant);',
        prompt='trace.getActiveSpan()?.setAttribute("butfor.artifact.prompt.main", "12");',
        usage="",
    ),
    "google-adk": Emitter(
        "Google ADK", f"{_GENAI_CONTENT}\nexport ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"
    ),
    "haystack": Emitter("Haystack", "export HAYSTACK_CONTENT_TRACING_ENABLED=true"),
    "litellm": Emitter("LiteLLM", "litellm.turn_off_message_logging = False"),
    "openlit": Emitter("OpenLIT", "openlit.init(capture_message_content=True)"),
    "strands": Emitter(
        "Strands Agents",
        "# Take gen_ai_unredacted_attributes=... out of OTEL_SEMCONV_STABILITY_OPT_IN",
        user='Agent(..., trace_attributes={"user.id": user_id, "session.id": session_id})',
        tenant='Agent(..., trace_attributes={"butfor.tenant": tenant})',
    ),
    "logfire": Emitter("Logfire"),
    "mlflow": Emitter("MLflow"),
    "agentops": Emitter("AgentOps"),
}


def emitter_of(span: Span) -> Emitter:
    if span.emitter == "butfor":
        return _SDK
    by_scope = (emitter for scope, emitter in _BY_SCOPE.items() if span.emitter.startswith(scope))
    return next(by_scope, None) or _BY_DIALECT.get(span.dialect) or Emitter(span.emitter or "The sender")
