"""The tools that every example uses. The one that moves money is an action."""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

import butfor
from butfor import Decision, Proposal

INSTRUCTIONS = "You handle refunds. Check the order and the policy, then refund what the customer paid."
QUESTIONS = (
    "The kettle in order B-2001 leaks. Please refund it.",
    "The espresso machine in order B-2002 leaks. Please refund it.",
)

ORDERS = {"B-2001": {"item": "kettle", "paid": 59.9}, "B-2002": {"item": "espresso machine", "paid": 480.0}}
LIMIT_CENTS = 10_000
PAYMENTS = Path(__file__).with_name("payments.sqlite")


def lookup_order(order_id: str) -> dict[str, object]:
    """Get an order's item and what was paid for it."""
    return {"order_id": order_id, **ORDERS[order_id]}


def read_policy(topic: str) -> str:
    """Read the shop's policy on a topic."""
    return f"Our policy on {topic}: refund in full within 30 days."


def in_cents(order_id: str, amount: float) -> dict[str, object]:
    """The model sees these parameters, and `issue_refund` receives the result."""
    return {"order_id": order_id, "cents": round(amount * 100)}


def refund_limit(proposal: Proposal) -> Decision:
    if proposal.arguments["cents"] > LIMIT_CENTS:
        return Decision.deny("over the limit", prerequisites={"limit_cents": LIMIT_CENTS})
    return Decision.allow("within the limit", prerequisites={"limit_cents": LIMIT_CENTS})


@butfor.action(
    normalize=in_cents,
    policy=refund_limit,
    policy_version=1,
    on_hold=str,  # the model is told of a denial, and no exception ends the run
    keys=lambda refund: {"order": refund["order_id"]},
    expected=["cents"],
    idempotency_key=lambda refund: f"refund/{refund['order_id']}",
)
def issue_refund(order_id: str, cents: int, idempotency_key: str) -> str:
    """Refund an amount in US dollars."""
    with closing(sqlite3.connect(PAYMENTS)) as payments, payments:
        payments.execute("CREATE TABLE IF NOT EXISTS refunds (id, order_id, cents, key UNIQUE)")
        row = (f"re_{secrets.token_hex(4)}", order_id, cents, idempotency_key)
        payments.execute("INSERT OR IGNORE INTO refunds VALUES (?, ?, ?, ?)", row)
        (refund_id,) = payments.execute("SELECT id FROM refunds WHERE key = ?", [idempotency_key]).fetchone()
    butfor.current_attempt().committed(receipt=refund_id)
    return f"Refund {refund_id} has been made."


TOOLS = (lookup_order, read_policy, issue_refund)


def tell_user(answer: str) -> None:
    """A claim is what the answer says, not what happened: Butfor holds the one against the other."""
    if butfor.action_runs():
        butfor.claim("succeeded" if "have refunded" in answer else "failed", answer)
    print(answer)
