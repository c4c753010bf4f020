"""An action as a tool of Pydantic AI."""

import refunds
from pydantic_ai import Agent

import butfor

butfor.init("pydantic-ai", content_purpose="investigating refund complaints")
Agent.instrument_all()

agent = Agent(
    "openai-chat:gpt-4o-mini", name="refund-agent", instructions=refunds.INSTRUCTIONS, tools=refunds.TOOLS
)

for question in refunds.QUESTIONS:
    with butfor.task("refund", workflow="refunds", user="customer-42"):
        refunds.tell_user(agent.run_sync(question).output)
