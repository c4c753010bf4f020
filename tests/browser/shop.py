"""A refund agent's runs: some good ones, and one that refunds a hundred times the total."""

from dataclasses import dataclass

from support.spans import TestSpan, agent, chat, say, tool, unique


@dataclass
class Refund:
    order: str
    root: TestSpan
    refund: TestSpan
    reply: TestSpan

    @property
    def url(self):
        return f"/runs/{self.root.trace_id}"


class Shop:
    def __init__(self, server):
        self.spans = []
        self.workflow, self.user, self.session = unique("refunds"), unique("user"), unique("chat/../50%")
        self.good = [self.run(total, total) for total in (20, 35, 48, 61, 74, 87)]
        self.wrong = self.run(49, 4900)
        self.failed = self.run(15, 15, error="the bank is closed")
        server.send(*self.spans)

    @property
    def filter(self):
        return f"workflow = {self.workflow}"

    def run(self, total, amount, error=None):
        order = unique("ORD")
        question, answer = f"Please refund order {order}.", f"Refunded {amount} for order {order}."
        context = {"user.id": self.user, "session.id": self.session, "butfor.key.order": order}
        root = TestSpan(
            "refund", agent(self.workflow, question, answer) | context, duration_ms=90, error=error
        )
        lookup = root.child(
            "lookup_order", tool("lookup_order", {"order": order}, {"order": order, "total": total})
        )
        refund = root.child(
            "issue_refund", tool("issue_refund", {"order": order, "amount": amount}), error=error
        )
        reply = root.child(
            "chat", chat([say("user", question)], [say("assistant", answer)], tokens=(1000, 100))
        )
        self.spans += [root, lookup, refund, reply]
        return Refund(order, root, refund, reply)
