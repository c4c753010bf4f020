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
from butfor.demo.instrumented.memory import Memory
from butfor.demo.instrumented.queues import APPROVALS, REFUNDS, Queue
from butfor.demo.instrumented.refunds import Refunds
from butfor.demo.instrumented.tickets import REPLICAS, Ticket, tickets
from butfor.demo.model import ScriptedModel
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

    def work(self) -> None:
        queue = tickets(random.Random(11))
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            list(pool.map(self._serve, queue))
        finally:
            pool.shutdown(cancel_futures=True)
        self._approve(lost={ticket.order["order_id"] for ticket in queue if ticket.message_is_lost})

    def _serve(self, ticket: Ticket) -> None:
        order, customer = ticket.order, ticket.order["customer_id"]
        chance = random.Random(order["order_id"])
        tools = (Tools(self._shop, self._payments).lookup_order, self._refunds[ticket.replica].refund_order)
        model = ScriptedModel(scripts.as_instructed, lambda seconds: time.sleep(seconds / HASTE), chance)
        desk = FrontDesk(tools, Memory(self._shop, customer), model)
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

    def _approve(self, lost: Collection[str]) -> None:
        for message in self._approvals.take():
            with self._refunds["web-1"].adapters[message["adapter"]].resume(message["token"]) as run:
                run.approve("shift-lead", "the photos show the damage")
                if run.arguments["order_id"] in lost:
                    self.queue.lose_next()
                run.enqueue(partial(self.queue.put, message["adapter"]))
