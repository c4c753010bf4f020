"""Works through the tickets, and sends what was recorded to a server."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from butfor.client import ButforError, Client
from butfor.demo import scripts
from butfor.demo.database import Database
from butfor.demo.knowledge import DELIVERIES
from butfor.demo.model import RateLimitedModel, RateLimitError, ScriptedModel
from butfor.demo.payments.client import Payments
from butfor.demo.stock.agent import Agent, Session
from butfor.demo.stock.clock import Clock
from butfor.demo.stock.recording import Recorder
from butfor.demo.stock.tickets import Dated, Ticket
from butfor.demo.tools import Tool, Tools


@dataclass(frozen=True)
class Recorded:
    otlp: bytes
    runs: Sequence[ReadableSpan]  # the first span of each


def work_shift(tickets: Dated, shop: Database, payments: Payments) -> Recorded:
    """Answer every ticket. Each run is dated by its ticket."""
    finished, tools = InMemorySpanExporter(), Tools(shop, payments)
    with ThreadPoolExecutor() as aside:
        waiting = []
        for when, ticket in tickets:
            shop.insert("orders", ticket.order)
            if ticket.refund_request:
                payments.pay(ticket.order, ticket.trouble)
            if ticket.trouble.answers_late:  # that wait is real, and need not hold up the others
                waiting.append(aside.submit(_serve, when, ticket, tools, finished))
            else:
                _serve(when, ticket, tools, finished)
        for served in waiting:
            served.result()
    spans = finished.get_finished_spans()
    return Recorded(encode_spans(spans).SerializeToString(), [span for span in spans if not span.parent])


def send(recorded: Recorded, client: Client) -> None:
    reply = client.send_otlp("traces", recorded.otlp, "application/x-protobuf")
    if reply.rejected:
        raise ButforError(f"The server rejected {reply.rejected} of the demo's spans: {reply.message}")


def _serve(when: datetime, ticket: Ticket, tools: Tools, finished: InMemorySpanExporter) -> None:
    release, chance = ticket.release, random.Random(ticket.order["order_id"])
    clock = Clock(int(when.timestamp() * 1e9))
    recorder = Recorder(release.version, clock, SimpleSpanProcessor(finished))
    session = Session(f"chat_{chance.getrandbits(32):08x}", ticket.order["customer_id"])
    model = (RateLimitedModel if ticket.is_rate_limited else ScriptedModel)(scripts.serve, clock.skip, chance)
    if ticket.delivery_question:
        recovers = release.catches_tool_errors
        offered: list[Tool] = [tools.lookup_order, tools.list_orders] if recovers else [tools.lookup_order]
        agent = Agent(
            "delivery-agent", DELIVERIES, release.delivery_model, offered, model, recorder, recovers
        )
        with suppress(LookupError, RateLimitError):  # the customer is shown an error
            agent.answer(session, ticket.delivery_question)
    if ticket.refund_request:
        agent = Agent("refund-agent", release.refund_prompt, "gpt-4.1", tools.for_refunds(), model, recorder)
        agent.answer(session, ticket.refund_request)
