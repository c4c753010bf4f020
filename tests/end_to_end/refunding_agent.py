"""Refunds one order. Content is off, as it is by default."""

import argparse
import queue

import httpx

import butfor

parser = argparse.ArgumentParser()
parser.add_argument("payments_url")
parser.add_argument("order_id")
parser.add_argument("--keyless", action="store_true")
parser.add_argument("--patient", action="store_true", help="never time out")
parser.add_argument("--retried-by-caller", action="store_true", help="as a model would, not by the SDK")
parser.add_argument("--queued", action="store_true")
parser.add_argument("--idle", action="store_true", help="only start and stop")
options = parser.parse_args()

butfor.init("refunding-agent")
payments = httpx.Client(
    base_url=options.payments_url, timeout=None if options.patient else 2, trust_env=False
)


def keyless(order_id: str, cents: int) -> dict:
    return keyed(order_id, cents, "")


def keyed(order_id: str, cents: int, idempotency_key: str) -> dict:
    headers = {"idempotency-key": idempotency_key} if idempotency_key else {}
    refund = {"order_id": order_id, "cents": cents, "destination": "pm_1"}
    return payments.post("/refunds", json=refund, headers=headers).raise_for_status().json()


issue_refund = butfor.action(
    "issue_refund",
    policy=lambda proposal: proposal.arguments["cents"] <= 10_000,
    keys=lambda refund: {"order": refund["order_id"]},
    expected=["cents"],
    receipt=lambda reply: reply["refund_id"],
    retries=0 if options.retried_by_caller else 1,
    deadline=1,
)(keyless if options.keyless else keyed)


def refund_through_a_queue():
    messages = queue.SimpleQueue()
    issue_refund.propose(options.order_id, 1250).enqueue(messages.put)
    with issue_refund.resume(messages.get()) as run:
        run.execute()


def refund():
    try:
        issue_refund(options.order_id, 1250)
    except httpx.TimeoutException:
        issue_refund(options.order_id, 1250)
    butfor.claim("succeeded", "I have refunded 12.50.")


if not options.idle:
    with butfor.task("refund"):
        refund_through_a_queue() if options.queued else refund()
assert butfor.flush(60)
