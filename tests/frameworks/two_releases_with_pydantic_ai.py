"""One agent in two releases, between which a tool's argument became required. Nothing here knows Butfor."""

import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, InstrumentationSettings, Tool


def lookup_order(order_id: str):
    """Get an order."""
    return {"order_id": order_id, "paid": 59.9}


def read_policy(topic: str):
    """Read the shop's policy."""
    return "Refund in full."


def refund_by_default(order_id: str, amount: float | None = None):
    """Refund an order."""
    return {"amount": amount}


def refund_exactly(order_id: str, amount: float):
    """Refund an order."""
    return {"amount": amount}


for release, refund in ("1.0", refund_by_default), ("1.1", refund_exactly):
    provider = TracerProvider(resource=Resource.create({"service.name": "shop", "service.version": release}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    tools = [lookup_order, read_policy, Tool(refund, name="issue_refund")]
    agent = Agent(
        "openai-chat:gpt-4o-mini", name=sys.argv[1], instructions="You handle refunds.", tools=tools
    )
    agent.run_sync("Please refund order B-2001.")
    provider.shutdown()
