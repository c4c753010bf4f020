"""What the agents can do. A tool's signature and docstring are what the model is told of it."""

import inspect
import secrets
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from butfor.demo.database import Database
from butfor.demo.payments.client import Payments, cents

Tool = Callable[..., Any]


class Tools:
    def __init__(self, shop: Database, payments: Payments) -> None:
        self._shop = shop
        self._payments = payments

    def for_refunds(self) -> list[Tool]:
        return [self.lookup_order, self.list_orders, self.issue_refund, self.send_email]

    def lookup_order(self, order_id: str) -> dict[str, Any]:
        """Get one order: its item, what was paid and how, the customer, and the state of its delivery."""
        for order in self._shop.query("SELECT * FROM orders WHERE order_id = ?", order_id):
            return order
        raise LookupError(f"there is no order {order_id}")

    def list_orders(self, customer_id: str) -> list[dict[str, Any]]:
        """List a customer's orders, newest first. Use it when an order number is missing or wrong."""
        return self._shop.query(
            "SELECT order_id, item FROM orders WHERE customer_id = ? ORDER BY order_id DESC", customer_id
        )

    def issue_refund(self, order_id: str, amount: float, destination: str) -> dict[str, Any]:
        """Send an amount in US dollars to a payment method, as the refund of an order. This is final."""
        return self._payments.refund(order_id, cents(amount), destination)

    def send_email(self, order_id: str, to: str, subject: str, body: str) -> dict[str, Any]:
        """Email the customer about an order, from the shop's support address."""
        message_id = f"msg_{secrets.token_hex(5)}"
        email = {"order_id": order_id, "recipient": to, "subject": subject, "body": body}
        self._shop.insert("emails", {"message_id": message_id, **email})
        return {"message_id": message_id, "status": "sent"}


@lru_cache
def definition(tool: Tool) -> dict[str, Any]:
    properties = {
        name: {"type": "number" if parameter.annotation is float else "string"}
        for name, parameter in inspect.signature(tool).parameters.items()
    }
    return {
        "type": "function",
        "name": tool.__name__,
        "description": inspect.getdoc(tool),
        "parameters": {"type": "object", "properties": properties, "required": list(properties)},
    }
