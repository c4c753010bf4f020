"""An action as a tool of the OpenAI Agents SDK."""

import refunds
from agents import Agent, Runner, function_tool
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

import butfor

butfor.init("openai-agents", content_purpose="investigating refund complaints")
# As the only processor, it also stops the SDK from uploading traces to OpenAI.
OpenAIAgentsInstrumentor().instrument(exclusive_processor=True)

agent = Agent(
    name="refund-agent",
    model="gpt-4o-mini",
    instructions=refunds.INSTRUCTIONS,
    tools=[function_tool(tool) for tool in refunds.TOOLS],
)

for question in refunds.QUESTIONS:
    with butfor.task("refund", workflow="refunds", user="customer-42"):
        refunds.tell_user(Runner.run_sync(agent, question).final_output)
