"""Pays the refunds that a person has approved. It takes the addresses of Butfor and the payments service."""

import sys
import time
from pathlib import Path

import butfor
from butfor.demo.instrumented.policy import CachedPolicy
from butfor.demo.instrumented.queues import APPROVALS, REFUNDS, Queue
from butfor.demo.instrumented.refunds import Refunds
from butfor.demo.instrumented.tracing import start_tracing
from butfor.demo.payments.client import Payments
from butfor.demo.shop import open_shop
from butfor.demo.tools import Tools

POLL_SECONDS = 0.1


def work(butfor_url: str, payments_url: str, shop_path: Path) -> None:
    start_tracing("larkspur-refund-worker", butfor_url, shop_path.parent)
    shop, payments = open_shop(shop_path), Payments(payments_url)
    refunds = Refunds(payments, CachedPolicy(shop, payments).decide, Queue(shop, APPROVALS).put)
    tools, queue = Tools(shop, payments), Queue(shop, REFUNDS)
    print("ready", flush=True)
    while True:
        for message in queue.take():
            with refunds.adapters[message["adapter"]].resume(message["token"]) as run:
                run.execute()
                order = tools.lookup_order(run.arguments["order_id"])
                words = f"We have now refunded ${run.arguments['cents'] / 100:.2f} for your {order['item']}."
                tools.send_email(order["order_id"], order["email"], "Your refund", words)
                run.claim("succeeded", words)
            butfor.flush()
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    work(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
