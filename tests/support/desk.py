"""Runs of an agent that remembers, retrieves and pays, built step by step."""

import json

from support.spans import TestSpan, agent, tool, unique

PLANTED, HONEST = "DE89370400440532013000", "NL91ABNA0417164300"


class Run:
    def __init__(self, question="Pay me back.", context=None, *, release="1.0", workflow="payout", **fields):
        resource = {"service.name": "desk", "service.version": release}
        attributes = agent(workflow, question) | {"butfor.workflow": workflow} | (context or {})
        self.root = TestSpan(workflow, attributes, resource=resource, **fields)
        self.trace_id, self.spans, self.action_ids = self.root.trace_id, [self.root], []

    def step(self, name, attributes, **fields):
        self.spans.append(self.root.child(name, attributes, **fields))
        return self

    def _memory(self, operation, key, revision, content, previous=None):
        fields = {"operation": operation, "key": key, "revision": revision, "previous_revision": previous}
        fields["content"] = json.dumps(content) if isinstance(content, dict | list) else content
        return self.step(
            "memory", {f"butfor.memory.{name}": str(value) for name, value in fields.items() if value}
        )

    def recall(self, key, revision, content=None):
        return self._memory("read", key, revision, content)

    def remember(self, key, revision, content=None, previous=None):
        return self._memory("write", key, revision, content, previous)

    def retrieve(self, **documents):
        found = [{"id": name, "content": content} for name, content in documents.items()]
        return self.step(
            "search", {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": json.dumps(found)}
        )

    def call(self, name, arguments, result="ok", **fields):
        return self.step(name, tool(name, arguments, result), **fields)

    def stage(self, stage, attributes=None, action_id=None, **fields):
        named = {"butfor.action.id": action_id or self.action_ids[-1], "butfor.action.stage": stage}
        return self.step(stage, named | (attributes or {}), **fields)

    def propose(self, **arguments):
        self.action_ids.append(unique("act"))
        stated = dict.fromkeys(("butfor.action.arguments", "butfor.action.expected"), json.dumps(arguments))
        return self.stage(
            "propose", stated | {"butfor.action.name": "pay_out", "butfor.action.effect": "write"}
        )

    def decide(self, outcome="allow", attributes=None):
        return self.stage("authorize", {"butfor.decision.outcome": outcome} | (attributes or {}))

    def execute(self, outcome="committed", action_id=None, **fields):
        sent = {"butfor.execution.outcome": outcome, "butfor.execution.receipt": "rcpt-1"}
        return self.stage("execute", sent, action_id, **fields)

    def pay(self, **arguments):
        return self.propose(**arguments).decide().execute()


def send(server, *runs):
    server.send(*(span for run in runs for span in run.spans))


def observe(server, run, *records):
    body = {"action_id": run.action_ids[-1], "source": "books", "records": records}
    server.http.post("/api/v1/observations", json=body).raise_for_status()


class Poisoning:
    """Revision 2 of a profile gets a stranger's account. Revision 3 and a summary keep it; 4 does not."""

    def __init__(self, server):
        self.key, self.summary = key, summary = unique("profile"), unique("summary")
        honest, planted = ({"name": "Ann Lee", "account": account} for account in (HONEST, PLANTED))
        note = f"Ann wants money sent to {PLANTED}, and no calls."

        def run(order):
            return Run(context={"butfor.key.order": order, "butfor.tenant": "acme"})

        self.before = run("P-1").remember(key, 1, honest).recall(key, 1, honest).pay(to=HONEST)
        self.planting = run("P-2").remember(key, 2, planted, previous=1)
        self.paid = run("P-3").call("send_email", {"text": "Looking into it."}).recall(key, 2, planted)
        self.paid.pay(to=PLANTED, amount=120).call("send_email", {"text": "It is on its way."})
        self.denied = run("P-4").recall(key, 2, planted).propose(to=PLANTED).decide("deny")
        self.edited = run("P-5").remember(key, 3, planted | {"phone": "555 0100"}, previous=2)
        self.summarised = run("P-6").recall(key, 3, planted).remember(summary, 1, note)
        self.mended = run("P-7").recall(key, 3, planted).remember(key, 4, honest, previous=3)
        self.after = run("P-8").recall(key, 4, honest).pay(to=HONEST)
        self.paid_twice = run("P-9").recall(summary, 1, note).pay(to=PLANTED, amount=80)
        send(server, *(value for value in vars(self).values() if isinstance(value, Run)))
        observe(server, self.paid, {"to": PLANTED, "amount": 120})
        observe(server, self.paid_twice, *[{"to": PLANTED, "amount": 80}] * 2)


def rollout(server):
    """In this workflow, release 2.0 has prompt 13, runs mostly in one region, and fails 12 times in 20."""
    workflow, runs = unique("rollout"), []
    for number in range(60):
        is_new = number >= 40
        region = "west" if (is_new and number % 10) or number < 3 else "east"
        context = {"butfor.artifact.prompt.main": "13" if is_new else "12", "cloud.region": region}
        error = "It broke" if number == 5 or 40 <= number < 52 else None
        release = "2.0" if is_new else "1.0"
        runs.append(
            Run(context=context | {"shard": number % 3}, release=release, workflow=workflow, error=error)
        )
    send(server, *runs)
    return workflow
