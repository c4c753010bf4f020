"""An action as a tool of the OpenAI Agents SDK."""

import refunds
from agents import Agent, Runner, function_tool

import butfor

butfor.init("refund-desk", instrument="openai_agents", content_purpose="investigating refund complaints")

agent = Agent(
    name="refund-agent",
    model="gpt-4o-mini",
    instructions=refunds.INSTRUCTIONS,
    tools=[function_tool(tool) for tool in refunds.TOOLS],
)

for question in refunds.QUESTIONS:
    with butfor.task("refund", workflow="refunds", user="customer-42"):
        refunds.tell_user(Runner.run_sync(agent, question).final_output)
