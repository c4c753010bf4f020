"""An action as a tool of a LangGraph agent."""

from functools import wraps

import refunds
from langchain.agents import create_agent
from openinference.instrumentation.langchain import LangChainInstrumentor, get_current_span
from opentelemetry import trace

import butfor

butfor.init("langgraph", content_purpose="investigating refund complaints")
LangChainInstrumentor().instrument()


def inside_its_span(tool):
    """LangChain's instrumentation does not make a tool's span current, so the action would land beside it."""

    @wraps(tool)
    def call(**arguments):
        with trace.use_span(get_current_span() or trace.get_current_span(), record_exception=False):
            return tool(**arguments)

    return call


agent = create_agent(
    "openai:gpt-4o-mini",
    name="refund-agent",
    system_prompt=refunds.INSTRUCTIONS,
    tools=[inside_its_span(tool) for tool in refunds.TOOLS],
)

for question in refunds.QUESTIONS:
    with butfor.task("refund", workflow="refunds", user="customer-42"):
        state = agent.invoke({"messages": [{"role": "user", "content": question}]})
        refunds.tell_user(state["messages"][-1].text)
