"""Works through the tickets, and sends what was recorded to a server."""

import random
import time
from collections.abc import Sequence

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from butfor.client import ButforError, Client
from butfor.demo import scripts
from butfor.demo.database import Database
from butfor.demo.knowledge import DELIVERIES
from butfor.demo.model import ScriptedModel
from butfor.demo.payments.client import Payments
from butfor.demo.stock.agent import Agent, Session
from butfor.demo.stock.clock import Clock
from butfor.demo.stock.recording import Recorder
from butfor.demo.stock.tickets import TICKETS, Ticket, tickets
from butfor.demo.tools import Tools

SECONDS_PER_TICKET = 240


def work_shift(shop: Database, payments: Payments) -> Sequence[ReadableSpan]:
    """Answer every ticket. The runs are dated over the last three hours."""
    chance = random.Random(7)
    finished = InMemorySpanExporter()
    opened_ns = time.time_ns() - TICKETS * SECONDS_PER_TICKET * 10**9
    for position, ticket in enumerate(tickets(chance)):
        clock = Clock(opened_ns)
        clock.skip((position + chance.uniform(0, 0.7)) * SECONDS_PER_TICKET)
        shop.insert("orders", ticket.order)
        payments.pay(ticket.order, ticket.trouble)
        recorder = Recorder(ticket.release.version, clock, SimpleSpanProcessor(finished))
        session = Session(f"chat_{chance.getrandbits(32):08x}", ticket.order["customer_id"])
        model = ScriptedModel(scripts.serve, clock.skip, chance)
        _serve(ticket, session, Tools(shop, payments), model, recorder)
    return finished.get_finished_spans()


def send(spans: Sequence[ReadableSpan], client: Client) -> None:
    reply = client.send_otlp("traces", encode_spans(spans).SerializeToString(), "application/x-protobuf")
    if reply.rejected:
        raise ButforError(f"The server rejected {reply.rejected} of the demo's spans: {reply.message}")


def _serve(ticket: Ticket, session: Session, tools: Tools, model: ScriptedModel, recorder: Recorder) -> None:
    if ticket.delivery_question:
        deliveries = Agent("delivery-agent", DELIVERIES, "gpt-4o-mini", [tools.lookup_order], model, recorder)
        deliveries.answer(session, ticket.delivery_question)
    refunds = Agent(
        "refund-agent",
        ticket.release.refund_prompt,
        "gpt-4.1",
        [tools.lookup_order, tools.list_orders, tools.issue_refund, tools.send_email],
        model,
        recorder,
    )
    refunds.answer(session, ticket.refund_request)
