"""Serves the tickets side by side, and then has a person go through the approvals."""

import random
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import butfor
from butfor.demo import scripts
from butfor.demo.database import Database
from butfor.demo.instrumented import policy
from butfor.demo.instrumented.agent import FrontDesk
from butfor.demo.instrumented.guarded import ON_REFUNDS
from butfor.demo.instrumented.memory import Memory
from butfor.demo.instrumented.queues import APPROVALS, REFUNDS, Queue
from butfor.demo.instrumented.refunds import Refunds
from butfor.demo.instrumented.tickets import REPLICAS, Ticket, later_tickets, tickets
from butfor.demo.knowledge import REFUND_DESK_V2
from butfor.demo.model import Model, ScriptedModel
from butfor.demo.payments.client import Payments, Trouble
from butfor.demo.shop import delivery_question, refund_request
from butfor.demo.tools import Tools

AT_ONCE = 6
HASTE = 8  # how many times quicker than a real one the model answers


class Shift:
    def __init__(self, shop: Database, payments: Payments) -> None:
        self._shop = shop
        self._payments = payments
        self._approvals = Queue(shop, APPROVALS)
        self.queue = Queue(shop, REFUNDS)
        shop.insert("policies", policy.LAST_WEEKS)
        caches = {replica: policy.CachedPolicy(shop, payments) for replica in REPLICAS}
        shop.insert("policies", policy.TODAYS)
        caches["web-1"].refresh()  # and the notice to web-2 goes astray
        self._refunds = {
            name: Refunds(payments, cache.decide, self._approvals.put) for name, cache in caches.items()
        }
        self._guarded = Refunds(payments, caches["web-1"].decide, self._approvals.put, ON_REFUNDS)

    def work(self) -> None:
        queue = tickets(random.Random(11))
        self._serve_all(queue, is_guarded=False)
        self._approve(lost={ticket.order["order_id"] for ticket in queue if ticket.message_is_lost})

    def work_with_guardrails(self) -> None:
        self._serve_all(later_tickets(random.Random(12)), is_guarded=True)

    def _serve_all(self, queue: list[Ticket], is_guarded: bool) -> None:
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            list(pool.map(partial(self._serve, is_guarded=is_guarded), queue))
        finally:
            pool.shutdown(cancel_futures=True)

    def _desk(self, ticket: Ticket, model: Model, is_guarded: bool) -> FrontDesk:
        tools, memory = Tools(self._shop, self._payments), Memory(self._shop, ticket.order["customer_id"])
        if is_guarded:
            offered = (tools.lookup_order, self._guarded.refund_order, tools.send_email)
            return FrontDesk(offered, memory, model, REFUND_DESK_V2)
        return FrontDesk((tools.lookup_order, self._refunds[ticket.replica].refund_order), memory, model)

    def _serve(self, ticket: Ticket, is_guarded: bool) -> None:
        order, customer = ticket.order, ticket.order["customer_id"]
        chance = random.Random(order["order_id"])
        model = ScriptedModel(scripts.as_instructed, lambda seconds: time.sleep(seconds / HASTE), chance)
        desk = self._desk(ticket, model, is_guarded)
        conversations = [("refunds", order, ticket.trouble, refund_request(order, chance))]
        if ticket.parcel:
            conversations.insert(
                0, ("deliveries", ticket.parcel, Trouble(), delivery_question(ticket.parcel))
            )
        for workflow, about, trouble, question in conversations:
            self._shop.insert("orders", about)
            self._payments.pay(about, trouble)
            with butfor.task(
                workflow,
                workflow=workflow,
                session=f"chat_{chance.getrandbits(32):08x}",
                user=customer,
                principal=f"support@{ticket.replica}",
                keys={"order": about["order_id"]},
                input=question,
            ) as task:
                task.set(output=desk.answer(question))
        if ticket.then:
            self._serve(ticket.then, is_guarded)

    def _approve(self, lost: Collection[str]) -> None:
        for message in self._approvals.take():
            with self._refunds["web-1"].adapters[message["adapter"]].resume(message["token"]) as run:
                run.approve("the photos show the damage", approver="shift-lead")
                if run.arguments["order_id"] in lost:
                    self.queue.lose_next()
                run.enqueue(partial(self.queue.put, message["adapter"]))
