"""Works through the tickets, and sends what was recorded to a server."""

import random
from collections.abc import Sequence
from datetime import datetime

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
from butfor.demo.stock.tickets import Ticket, fortnight
from butfor.demo.tools import Tool, Tools


def work_shift(shop: Database, payments: Payments) -> Sequence[ReadableSpan]:
    """Answer every ticket. Each run is dated by its ticket."""
    chance = random.Random(7)
    finished = InMemorySpanExporter()
    for when, ticket in fortnight(datetime.now().astimezone(), chance):
        clock = Clock(int(when.timestamp() * 1e9))
        shop.insert("orders", ticket.order)
        if ticket.refund_request:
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
    release = ticket.release
    if ticket.delivery_question:
        offered: list[Tool] = [tools.lookup_order]
        deliveries = Agent("delivery-agent", DELIVERIES, release.delivery_model, offered, model, recorder)
        deliveries.answer(session, ticket.delivery_question)
    if ticket.refund_request:
        offered = [tools.lookup_order, tools.list_orders, tools.issue_refund, tools.send_email]
        refunds = Agent("refund-agent", release.refund_prompt, "gpt-4.1", offered, model, recorder)
        refunds.answer(session, ticket.refund_request)
