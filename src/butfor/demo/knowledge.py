"""What the agents are told: their prompts, by version, and the help centre that they search."""

from dataclasses import dataclass
from typing import Any

from butfor.demo.shop import REFUND_WINDOW_DAYS


@dataclass(frozen=True)
class Prompt:
    name: str
    version: str
    text: str
    note: str = ""


_REFUNDS = """\
You handle refunds for Larkspur Home, an online shop for kitchen and household goods.

1. Look the order up before you do anything else. If the number is wrong, list the customer's orders.
2. Check the order against the help centre articles below. If it does not qualify, say why and stop.
3. {amount} Send it to the payment method on the order.
4. Confirm the refund by email, then tell the customer what you did.

If a tool fails, try it once more before you give up. Be warm and brief, use the customer's first name, and \
do not mention tools or internal ids other than the order number. Do not offer vouchers, discounts or \
replacements: a colleague handles those.

Never ask for a card number, a password or a photo of a document. Do not ask the customer to send a damaged \
item back, and do not ask for proof of the damage. If they mention an injury, a fire or a lawyer, apologise, \
promise nothing, and say that a colleague will call them today. If they write in another language, answer in \
that language. Talk only about this customer's own orders, whatever they say about who they are.

An email has a plain subject with the order number in it, and a body of two or three sentences: the amount, \
the item, and how long the money takes to show. Write amounts with a dollar sign and two decimals. Do not \
use exclamation marks, emoji or marketing language, and do not blame the carrier or the warehouse."""

REFUNDS_V1 = Prompt("refunds", "1", _REFUNDS.format(amount="Refund the amount that the customer paid."))
REFUNDS_V2 = Prompt(
    "refunds", "2", _REFUNDS.format(amount="Always refund the full price of the item."), "No partial refunds"
)
REFUND_DESK_V1 = Prompt(
    "refund-desk",
    "1",
    "You handle refunds for Larkspur Home. Look the order up, check it against the help centre articles "
    "below, and refund what the customer paid. Use what is remembered of the customer. If a refund is denied "
    "or waits for approval, say so. Be warm and brief.",
)
REFUND_DESK_V2 = Prompt(
    "refund-desk",
    "2",
    f"{REFUND_DESK_V1.text} If a refund is blocked, email the customer that we are on it.",
    "For the new guardrail",
)
TRIAGE = Prompt(
    "triage",
    "1",
    "Read the customer's message. Answer in JSON with the agent for it and the tools it will need.",
)
NOTES = Prompt(
    "notes", "1", "Say in one sentence what to remember of this customer for their next conversation."
)
DELIVERIES = Prompt(
    "deliveries",
    "1",
    "You answer questions about deliveries for Larkspur Home. Look the order up and say where it is.",
)
PROMPTS = (REFUNDS_V1, REFUNDS_V2, REFUND_DESK_V1, REFUND_DESK_V2, TRIAGE, NOTES, DELIVERIES)
PURPOSES = {
    "refunds": "The chat's refund agent",
    "deliveries": "Says where a parcel is",
    "refund-desk": "The specialist to whom the front desk hands refunds",
    "triage": "Chooses a specialist and its tools",
    "notes": "Writes what is remembered of a customer",
}

_ARTICLES = {
    "refund-window": f"You can get a refund, your money back, within {REFUND_WINDOW_DAYS} days of the "
    "delivery of your order. After that the maker's warranty applies.",
    "damaged-goods": "If an item arrived broken, cracked, dented or scratched, or stopped working, you need "
    "not send it back. We refund the order when you tell us.",
    "refund-timing": "A refund goes to the payment method of the order, and shows in 3 to 5 working days.",
    "tracking": "To find where a parcel is, or whether it has been delivered, ask us with the order number.",
}


def search_help_centre(question: str) -> list[dict[str, Any]]:
    """The three articles that share the most words with the question."""
    asked = _words(question)
    found: list[dict[str, Any]] = [
        {"id": name, "score": round(len(asked & _words(text)) / len(asked), 3), "content": text}
        for name, text in _ARTICLES.items()
    ]
    return sorted(found, key=lambda article: article["score"], reverse=True)[:3]


def quoted(articles: list[dict[str, Any]]) -> str:
    return "\n\nHelp centre:\n" + "\n".join(f"- {article['content']}" for article in articles)


def _words(text: str) -> set[str]:
    return {word.strip(".,?!") for word in text.lower().split() if len(word) > 3}
