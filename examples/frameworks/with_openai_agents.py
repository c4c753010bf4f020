"""The OpenAI Agents SDK, traced by OpenInference."""

import shop
from agents import Agent, RunConfig, Runner, function_tool
from openinference.instrumentation import using_attributes
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from tracing import tracer_provider

# As the only processor, it also stops the SDK from uploading traces to OpenAI.
OpenAIAgentsInstrumentor().instrument(
    tracer_provider=tracer_provider("openai-agents"), exclusive_processor=True
)

agent = Agent(
    name="refund-agent",
    model="gpt-4o-mini",
    instructions=shop.INSTRUCTIONS,
    tools=[function_tool(tool) for tool in (shop.lookup_order, shop.read_policy, shop.issue_refund)],
)

# Runs are compared within a workflow. Without a name for it, that of the first agent serves.
config = RunConfig(workflow_name="refund-agent")
with using_attributes(session_id=shop.SESSION_ID, user_id=shop.USER_ID):
    print(Runner.run_sync(agent, shop.QUESTION, run_config=config).final_output)
