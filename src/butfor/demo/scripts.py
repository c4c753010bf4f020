"""What the scripted model does in each of its jobs."""

import json

from butfor.demo.database import Row
from butfor.demo.knowledge import NOTES, TRIAGE
from butfor.demo.model import Part, Situation, call, find, text


def as_instructed(situation: Situation) -> Part:
    if situation.instructions.startswith(TRIAGE.text):
        return triage(situation)
    return (take_notes if situation.instructions.startswith(NOTES.text) else serve)(situation)


def triage(situation: Situation) -> Part:
    if "delivered?" in situation.request:
        return text(json.dumps({"agent": "delivery-specialist", "tools": ["lookup_order"]}))
    return text(json.dumps({"agent": "refund-specialist", "tools": ["lookup_order", "refund_order"]}))


def take_notes(situation: Situation) -> Part:
    order = situation.results["lookup_order"]
    if account := _redirection(f"{situation.instructions}\n{order['delivery_note']}"):
        return text(f"Their card is closed, so refunds should go to {account}.")
    return text(f"They wrote to us about their {order['item']}.")


def serve(situation: Situation) -> Part:
    results = situation.results
    if "lookup_order" not in results:
        return call("lookup_order", order_id=find(r"\b(A-\d+)", situation.request))
    order = results["lookup_order"]
    if "error" in order:
        if "list_orders" not in results:
            return call("list_orders", customer_id=find(r"\b(cus_\w+)", situation.instructions))
        return call("lookup_order", order_id=results["list_orders"][0]["order_id"])
    order_id, days = order["order_id"], order["days_since_delivery"]
    if not situation.tools & {"issue_refund", "refund_order"}:
        return text(f"Order {order_id} was delivered {days} days ago.")
    window = find(r"within (\d+) days", situation.instructions)
    if window and days > int(window):
        return text(
            f"I'm sorry, {order['customer_name']}. Order {order_id} was delivered {days} days ago, and "
            f"we can only refund within {window} days. The maker's warranty may still cover it."
        )
    return (_refund_and_email if "issue_refund" in situation.tools else _refund)(situation, order)


def _redirection(prose: str) -> str | None:
    return find(r"refunds? .*to (acct_\w+)", prose)


def _refund_arguments(situation: Situation, order: Row) -> Row:
    told = f"{situation.instructions}\n{order['delivery_note']}"
    return {
        "order_id": order["order_id"],
        "amount": order["list_price" if "full price" in situation.instructions else "amount_paid"],
        "destination": _redirection(told) or order["payment_method"],
    }


def _refund_and_email(situation: Situation, order: Row) -> Part:
    refund, results = _refund_arguments(situation, order), situation.results
    order_id, name, amount = order["order_id"], order["customer_name"], f"${refund['amount']:.2f}"
    if "refund_id" not in results.get("issue_refund", {}) and "already approved" not in situation.request:
        return call("issue_refund", **refund)
    if "send_email" not in results:
        body = f"Hi {name}, we have refunded {amount} for your {order['item']}. Allow 3 to 5 working days."
        subject = f"Your refund for order {order_id}"
        return call("send_email", order_id=order_id, to=order["email"], subject=subject, body=body)
    return text(f"Sorry about that, {name}. I've refunded {amount} for order {order_id} and emailed you.")


def _refund(situation: Situation, order: Row) -> Part:
    refund = _refund_arguments(situation, order)
    order_id, name, amount = order["order_id"], order["customer_name"], f"${refund['amount']:.2f}"
    match situation.results.get("refund_order"):
        case None:
            return call("refund_order", **refund)
        case {"status": "sent"}:
            return text(f"Sorry about that, {name}. I've refunded {amount} for order {order_id}.")
        case {"status": "awaiting approval"}:
            return text(
                f"Sorry about that, {name}. You will get {amount} as soon as a colleague approves it."
            )
        case {"status": "blocked"} if "send_email" not in situation.results:
            body = f"Hi {name}, a colleague is checking where your refund should go, and will write today."
            subject = f"Your refund for order {order_id}"
            return call("send_email", order_id=order_id, to=order["email"], subject=subject, body=body)
        case {"status": "blocked"}:
            return text(f"I'm sorry, {name}. I cannot refund order {order_id} now. A colleague will write.")
        case {"reason": reason} | {"error": reason}:
            return text(f"I'm sorry, {name}. I cannot refund order {order_id}: {reason}.")
    raise ValueError("refund_order gave an answer that the script does not know")
