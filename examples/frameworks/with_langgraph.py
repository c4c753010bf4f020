"""A LangGraph agent, traced by OpenInference."""

import shop
from langchain.agents import create_agent
from openinference.instrumentation import using_attributes
from openinference.instrumentation.langchain import LangChainInstrumentor
from tracing import tracer_provider

LangChainInstrumentor().instrument(tracer_provider=tracer_provider("langgraph"))

agent = create_agent(
    "openai:gpt-4o-mini",
    name="refund-agent",
    system_prompt=shop.INSTRUCTIONS,
    tools=[shop.lookup_order, shop.read_policy, shop.issue_refund],
)

with using_attributes(session_id=shop.SESSION_ID, user_id=shop.USER_ID):
    state = agent.invoke({"messages": [{"role": "user", "content": shop.QUESTION}]})
print(state["messages"][-1].text)
