"""The job that every example does, and the tools for it."""

import sys

INSTRUCTIONS = "You handle refunds. Check the order and the policy, then refund what the customer paid."
QUESTION = sys.argv[1] if len(sys.argv) > 1 else "The kettle in order B-2001 leaks. Please refund it."
SESSION_ID = "chat-7"
USER_ID = "customer-42"


def lookup_order(order_id: str) -> dict[str, object]:
    """Get an order's item and what was paid for it."""
    return {"order_id": order_id, "item": "kettle", "paid": 59.9}


def read_policy(topic: str) -> str:
    """Read the shop's policy on a topic."""
    return f"Our policy on {topic}: refund in full within 30 days."


def issue_refund(order_id: str, amount: float) -> dict[str, object]:
    """Refund an amount in US dollars."""
    return {"refund_id": f"R-{order_id}", "amount": amount}
