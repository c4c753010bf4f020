"""Pydantic AI, which traces itself in the OpenTelemetry GenAI conventions."""

import shop
from pydantic_ai import Agent, InstrumentationSettings
from tracing import tracer_provider

Agent.instrument_all(InstrumentationSettings(tracer_provider=tracer_provider("pydantic-ai")))

agent = Agent(
    "openai-chat:gpt-4o-mini",
    name="refund-agent",
    instructions=shop.INSTRUCTIONS,
    tools=[shop.lookup_order, shop.read_policy, shop.issue_refund],
)

result = agent.run_sync(shop.QUESTION, conversation_id=shop.SESSION_ID, metadata={"user_id": shop.USER_ID})
print(result.output)
