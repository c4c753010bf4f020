"""A project with a support agent's runs to score."""

import json
import time

from support.projects import Project
from support.spans import TestSpan, agent, tool, unique

from butfor import Client

ONLY_LOOKUPS = {"type": "allowed_tools", "tools": ["look_up"]}
NO_APOLOGY = {"type": "judge", "rubric": 'Fail if it says "sorry".'}


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)  # background work gives way to requests
    return found


def run_of(*tools, answer="Done", release="1.0", **attributes):
    """Its spans, the root first."""
    resource = {"service.name": "desk", "service.version": release}
    root = TestSpan(
        "support", agent("support", "Help me", answer) | attributes, resource=resource, duration_ms=90
    )
    return [root, *(root.child(name, tool(name, {"order": "A-1"})) for name in tools)]


def refund_run():
    """Its spans, and the id of an action that should leave one record."""
    [root], action_id = run_of(), unique("refund")
    acted = {"butfor.kind": "action", "butfor.action.id": action_id, "butfor.action.name": "refund"}
    acted |= {"butfor.action.effect": "write", "butfor.action.expected": json.dumps({"order": "A-1"})}
    sent = {"butfor.action.stage": "execute", "butfor.execution.transport": "ok"}
    return [root, root.child("refund", acted), root.child("execute", acted | sent)], action_id


class Desk:
    def __init__(self, server):
        self.server, self.project = server, Project(server)
        self.admin = self.project.caller("admin")
        self.client = Client(server.url, key=self.admin.key)
        self.scores, self.evaluators, self.rules = (
            self.client.scores,
            self.client.evaluators,
            self.client.rules,
        )

    def send(self, *runs):
        """Gives their trace ids."""
        self.admin.send(*(span for spans in runs for span in spans))
        return [spans[0].trace_id for spans in runs]

    def observe(self, action_id, records):
        found = [{"order": "A-1", "id": number} for number in range(records)]
        self.admin.post("/observations", {"action_id": action_id, "source": "db", "records": found})

    def outcomes(self, **question):
        return {score["trace_id"]: score["outcome"] for score in self.scores.all(**question)}
