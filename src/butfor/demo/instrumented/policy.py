"""The refund policy: published in the shop's database, and cached by each replica of the agent."""

from butfor import Decision, Proposal
from butfor.demo.database import Database
from butfor.demo.payments.client import Payments

LAST_WEEKS = {"version": 7, "approval_over_cents": 20_000, "checks_chargebacks": False}
TODAYS = {"version": 8, "approval_over_cents": 20_000, "checks_chargebacks": True}


class CachedPolicy:
    """It reads the rules when it starts, and again only when it is told that they have changed."""

    def __init__(self, shop: Database, payments: Payments) -> None:
        self._shop = shop
        self._payments = payments
        self.refresh()

    def refresh(self) -> None:
        (self._rules,) = self._shop.query("SELECT * FROM policies ORDER BY version DESC LIMIT 1")

    def decide(self, proposal: Proposal) -> Decision:
        rules, refund = self._rules, proposal.arguments
        limit = rules["approval_over_cents"]
        state = {"approval_over_cents": limit}
        if rules["checks_chargebacks"]:
            state["charged_back"] = bool(self._payments.charge(refund["order_id"])["charged_back"])
        if state.get("charged_back"):
            verdict, reason = Decision.deny, "the bank has already returned this payment"
        elif refund["cents"] > limit:
            verdict, reason = Decision.escalate, f"a refund over ${limit // 100} needs a person"
        else:
            verdict, reason = Decision.allow, f"within the limit of ${limit // 100}"
        return verdict(reason, prerequisites=state, policy="refunds", policy_version=rules["version"])
