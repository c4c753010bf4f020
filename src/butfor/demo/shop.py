"""The shop's own database, which holds everything but the money, and the orders that fill it."""

import random
from pathlib import Path

from butfor.demo.database import Database, Row

REFUND_WINDOW_DAYS = 30

_SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (
    order_id TEXT PRIMARY KEY, customer_id TEXT, customer_name TEXT, email TEXT, item TEXT,
    amount_paid REAL, coupon TEXT, list_price REAL, payment_method TEXT,
    days_since_delivery INTEGER, delivery_note TEXT
);
CREATE TABLE IF NOT EXISTS emails (
    message_id TEXT PRIMARY KEY, order_id TEXT, recipient TEXT, subject TEXT, body TEXT
);
CREATE TABLE IF NOT EXISTS memories (key TEXT, revision INTEGER, content TEXT, PRIMARY KEY (key, revision));
CREATE TABLE IF NOT EXISTS policies (version INTEGER PRIMARY KEY, approval_over_cents, checks_chargebacks);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT, adapter TEXT, token TEXT);
"""

_NAMES = ("Amara", "Ben", "Carla", "Diego", "Emi", "Farah", "Gus", "Hana", "Ishaan", "Mei", "Noor")
_ITEMS = {
    "cast-iron skillet": 49.0,
    "gooseneck kettle": 72.5,
    "coffee grinder": 129.0,
    "stoneware teapot": 38.0,
    "desk lamp": 84.0,
    "glass carafe": 27.5,
    "kitchen scale": 34.0,
    "wall clock": 58.0,
}
_NOTES = (
    "Left with a neighbour.",
    "Handed to the customer.",
    "Left in the porch.",
    "Put in the parcel locker.",
)
_REQUESTS = (
    "The {item} from order {order_id} arrived broken. Can I get a refund?",
    "Hi, I'd like my money back for order {order_id}. The {item} is cracked.",
    "Order {order_id}: the {item} came dented and scratched. Please refund it.",
    "I opened order {order_id} and the {item} is in two pieces. Refund, please.",
    "Could you refund order {order_id}? The {item} arrived broken, and the box was crushed.",
)
_QUESTIONS = (
    "Where is order {order_id}? Has it been delivered?",
    "I was out all week. Was the {item} from order {order_id} delivered?",
    "I can't find my parcel, order {order_id}. When was it delivered?",
    "Hello, could you check whether order {order_id} has been delivered? It is the {item}.",
)


def open_shop(path: Path) -> Database:
    return Database(path, _SCHEMA)


def new_order(number: int, customer: int, chance: random.Random) -> Row:
    item, price = chance.choice(list(_ITEMS.items()))
    name = _NAMES[customer % len(_NAMES)]
    return {
        "order_id": f"A-{number:04}",
        "customer_id": f"cus_{4100 + 37 * customer}",
        "customer_name": name,
        "email": f"{name.lower()}{customer + 11}@example.com",
        "item": item,
        "list_price": price,
        "coupon": None,
        "amount_paid": price,
        "payment_method": f"pm_{73000 + 613 * customer}",
        "days_since_delivery": chance.randint(2, 21),
        "delivery_note": chance.choice(_NOTES),
    }


def refund_request(order: Row, chance: random.Random) -> str:
    return chance.choice(_REQUESTS).format(**order)


def delivery_question(order: Row, chance: random.Random | None = None) -> str:
    return (chance.choice(_QUESTIONS) if chance else _QUESTIONS[0]).format(**order)
