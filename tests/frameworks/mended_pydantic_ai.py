"""Runs an agent with content off, and twice more after the line of code that it is given."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "examples/frameworks"))

import shop
from opentelemetry import trace
from pydantic_ai import Agent, InstrumentationSettings
from tracing import tracer_provider

question, name, mend = sys.argv[1:]
trace.set_tracer_provider(tracer_provider("pydantic-ai"))
agent = Agent(
    "openai-chat:gpt-4o-mini", name=name, tools=[shop.lookup_order, shop.read_policy, shop.issue_refund]
)

Agent.instrument_all(InstrumentationSettings(include_content=False))
agent.run_sync(question)
exec(mend)
agent.run_sync(question)
agent.run_sync(question.replace("B-", "C-"))
