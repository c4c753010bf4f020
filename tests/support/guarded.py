"""Runs of a refund agent whose writes meet guardrails in every way."""

import json

from support.spans import TestSpan, agent, tool, unique

BLOCK = {"verdict": "fail", "enforced": "block"}


class GuardedRun:
    def __init__(self, name="refunds", release="2.0", **context):
        self.context, self.action_id = context, unique("act")
        self.resource = {"service.name": "shop", "service.version": release}
        self.root = TestSpan(name, agent(name, "Refund it") | context, resource=self.resource)
        self.trace_id, self.spans = self.root.trace_id, [self.root]

    def add(self, name, attributes, parent=None, **fields):
        self.spans.append((parent or self.root).child(name, attributes | self.context, **fields))
        return self

    def stage(self, name, attributes=None, **fields):
        action = {"butfor.kind": "action", "butfor.action.id": self.action_id, "butfor.action.name": "refund"}
        said = {"butfor.action.stage": name, "butfor.action.digest": "sha256:aa"} | (attributes or {})
        return self.add(name, action | said, **fields)

    def propose(self):
        return self.stage("propose", {"butfor.action.arguments": json.dumps({"order": self.action_id})})

    def check(self, name="limit", version="1", **said):
        usual = {"target": "tool_arguments", "verdict": "pass", "enforced": "none", "mode": "enforcing"}
        usual |= {"on_fail": "block", "action_id": self.action_id, "digest": "sha256:aa", "subject": "refund"}
        attributes = {f"butfor.guardrail.{key}": value for key, value in (usual | said).items() if value}
        versions = {f"butfor.artifact.guardrail.{name}": version}
        return self.add(name, {"butfor.kind": "guardrail"} | versions | attributes)

    def allow(self):
        return self.stage(
            "authorize", {"butfor.decision.outcome": "allow", "butfor.artifact.policy.refunds": "7"}
        )

    def execute(self, **fields):
        return self.stage("execute", {"butfor.execution.outcome": "committed"}, **fields)

    def call(self, name, **fields):
        return self.add(name, tool(name, {"to": "ann"}), **fields)


def passed(*arguments, **context):
    return GuardedRun(*arguments, **context).propose().check().allow().execute()


def blocked(*arguments, **context):
    return GuardedRun(*arguments, **context).propose().check(reason="It pays a stranger.", **BLOCK)


def unguarded(*arguments, **context):
    return GuardedRun(*arguments, **context).call("send_email")


def send(caller, *runs):
    caller.send(*(span for run in runs for span in run.spans))


def figures_in(value):
    if isinstance(value, dict) and "unit" in value:
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from figures_in(part)


def runs_of(caller, figure):
    return {run["trace_id"] for run in caller.get("/runs", filter=figure["filter"], limit=500)["items"]}
