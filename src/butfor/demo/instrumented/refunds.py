"""The refund, as an action. Its two adapters each have a flaw of a common sort."""

from collections.abc import Callable, Sequence

import butfor
from butfor import Action, ActionHeld, ApprovalRequired, Decision, Proposal
from butfor.demo.database import Row
from butfor.demo.payments.client import Payments, cents
from butfor.guardrails import Guardrail, GuardrailBlocked

DEADLINE_SECONDS = 3  # minutes, in a shop that nobody is waiting to watch


def in_cents(order_id: str, amount: float, destination: str) -> Row:
    return {"order_id": order_id, "cents": cents(amount), "destination": destination}


def adapter_for(destination: str) -> str:
    return "bank" if destination.startswith("bank_") else "card"


def _sent(reply: Row) -> Row:
    """The flaw of both: any answer with status 200 is taken for a yes."""
    return {"status": "sent", "refund_id": reply.get("refund_id")}


class Refunds:
    def __init__(
        self,
        payments: Payments,
        policy: Callable[[Proposal], Decision],
        ask_approval: Callable[[str, str], None],
        guardrails: Sequence[Guardrail] = (),
    ) -> None:
        def to_card(order_id: str, cents: int, destination: str, idempotency_key: str) -> Row:
            return _sent(payments.refund(order_id, cents, destination, idempotency_key))

        def to_bank(order_id: str, cents: int, destination: str) -> Row:
            """This one's own flaw: it sends no idempotency key."""
            return _sent(payments.refund(order_id, cents, destination))

        declare = butfor.action(
            "refund_order",
            normalize=in_cents,
            policy=policy,
            guardrails=guardrails,
            on_hold=self._hold,
            keys=lambda refund: {"order": refund["order_id"]},
            expected=["cents", "destination"],
            receipt=lambda reply: reply["refund_id"],
            deadline=DEADLINE_SECONDS,
            retries=1,
        )
        self.adapters: dict[str, Action[..., Row]] = {"card": declare(to_card), "bank": declare(to_bank)}
        self._ask_approval = ask_approval

    def refund_order(self, order_id: str, amount: float, destination: str) -> Row:
        """Send an amount in US dollars to a payment method, as the refund of an order."""
        return self.adapters[adapter_for(destination)](order_id, amount, destination)

    def _hold(self, held: ActionHeld) -> Row:
        run = held.run
        if isinstance(held, ApprovalRequired):
            self._ask_approval(adapter_for(run.arguments["destination"]), run.token())
            return {"status": "awaiting approval"}
        if isinstance(held, GuardrailBlocked):
            return {"status": "blocked", "reason": str(held)}
        return {"status": "denied", "reason": run.decision and run.decision.reason}
