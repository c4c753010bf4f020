"""The attributes in which instrumentation libraries put prompts, results and documents."""

from functools import lru_cache

# On a Logfire span, the attributes with no dot in their names are a function's arguments.
OWN_VALUES_MARKER = "logfire.json_schema"

_BOTH_WAYS = (
    *(f"agentops.{kind}." for kind in ("agent", "entity", "guardrail", "llm", "operation", "session")),
    *(f"agentops.{kind}." for kind in ("task", "tool", "workflow")),
    *(f"haystack.{part}." for part in ("agent", "agent.step.llm", "agent.step.tool", "component")),
    *("gen_ai.task.", "langfuse.observation.", "langfuse.trace.", "traceloop.entity.", "ai.toolCall.", ""),
)
_NAMES = """
    ai.documents ai.embedding ai.embeddings ai.prompt ai.prompt.messages ai.prompt.tools ai.schema
    ai.response.object ai.response.reasoning ai.response.text ai.response.toolCalls
    ai.result.object ai.result.reasoning ai.result.text ai.result.toolCalls
    ai.toolCall.args ai.toolCall.result ai.value ai.values
    all_messages_events content events final_result message model_request_parameters prompt raw_input
    request_data response response_data return system_prompt tool_arguments tool_response
    crew_agents crew_inputs crew_tasks formatted_description
    gcp.vertex.agent.data gcp.vertex.agent.llm_request gcp.vertex.agent.llm_response
    gcp.vertex.agent.tool_call_args gcp.vertex.agent.tool_response
    gen_ai.completion gen_ai.content.reasoning gen_ai.evaluation.explanation gen_ai.event.content
    gen_ai.input.messages gen_ai.memory.query.text gen_ai.memory.records gen_ai.output.messages
    gen_ai.prompt gen_ai.prompt.variables gen_ai.retrieval.documents gen_ai.retrieval.query.text
    gen_ai.system_instructions gen_ai.tool.args gen_ai.tool.call.arguments gen_ai.tool.call.result
    gen_ai.tool.definitions gen_ai.tool.description gen_ai.tool.json_schema
    haystack.agent.tools haystack.pipeline.input_data haystack.pipeline.output_data haystack.tool.description
    input.value output.value langfuse.observation.status_message logfire.msg pydantic_ai.all_messages
    llm.function_call llm.invocation_parameters llm.prompt_template.template llm.prompt_template.variables
    mcp.response.value mcp.tool.result.content mlflow.chat.messages mlflow.chat.tools mlflow.spanInputs
    mlflow.spanOutputs reranker.query tool.description tool.json_schema tool.parameters tool.result
    tool_call.function.arguments traceloop.prompt.template
    args guardrail_response litellm.guardrail.response guardrails.rail.input guardrails.rail.reason
    guardrails.request.input guardrails.request.output gen_ai.guardrail.input gen_ai.guardrail.output
    gen_ai.guardrail.error.message gen_ai.guardrail.verdict.reason gen_ai.security.decision.reason
    gen_ai.security.verdict.reason gen_ai.security.content.input.value gen_ai.security.content.output.value
    gen_ai.guardrail.security.content.input.value gen_ai.guardrail.security.content.output.value
    butfor.memory.content butfor.memory.proposed
"""
_PREFIXES = """
    embedding.embeddings. gen_ai.completion. gen_ai.prompt.variable. gen_ai.request.functions. llm.choices.
    llm.input_messages. llm.output_messages. llm.prompts llm.request.functions. llm.tools.
    mcp.request.argument. mlflow.chunk. reranker.input_documents. reranker.output_documents.
    retrieval.documents. traceloop.prompt.template_variables. validator.init. validator.validate.
"""
_EXACT = frozenset(_NAMES.split()) | {start + end for start in _BOTH_WAYS for end in ("input", "output")}
_NUMBERED = ("gen_ai.prompt", "gen_ai.tool")
# LiteLLM writes a provider's raw request and reply as llm.<provider>.<field>.
_RAW_FIELDS = (
    "candidates",
    "choices",
    "content",
    "contents",
    "input",
    "messages",
    "output",
    "system",
    "tools",
)


@lru_cache(maxsize=8192)
def content_group(attribute: str) -> str | None:
    """The name of the content that an attribute holds, or holds a flattened part of."""
    if attribute in _EXACT:
        return attribute
    for prefix in _PREFIXES.split():
        if attribute.startswith(prefix):
            return prefix.rstrip(".")
    parts = attribute.split(".")
    if len(parts) > 2 and parts[2][:1].isdigit() and (listed := ".".join(parts[:2])) in _NUMBERED:
        return listed
    is_raw = len(parts) == 3 and parts[0] == "llm" and parts[2] in _RAW_FIELDS
    return attribute if is_raw and parts[1] not in ("token_count", "cost") else None
