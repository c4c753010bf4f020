"""An action as a tool of a LangGraph agent."""

import refunds
from langchain.agents import create_agent

import butfor

butfor.init("refund-graph", instrument="langgraph", content_purpose="investigating refund complaints")

agent = create_agent(
    "openai:gpt-4o-mini",
    name="refund-agent",
    system_prompt=refunds.INSTRUCTIONS,
    tools=refunds.TOOLS,
)

for question in refunds.QUESTIONS:
    with butfor.task("refund", workflow="refunds", user="customer-42"):
        state = agent.invoke({"messages": [{"role": "user", "content": question}]})
        refunds.tell_user(state["messages"][-1].text)
