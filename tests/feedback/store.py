"""A shop's project, with the keys of its application and of its admin."""

import time

from support.projects import Project
from support.spans import TestSpan, agent


def run(user="", session="", tenant="", **fields):
    stated = {"user.id": user, "session.id": session, "butfor.tenant": tenant}
    attributes = agent("helpdesk", "Where is my order?", "It ships today.")
    return TestSpan("helpdesk", attributes | {name: one for name, one in stated.items() if one}, **fields)


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


class Store:
    def __init__(self, server):
        self.server, self.project = server, Project(server)
        self.app, self.admin = self.project.caller("ingest"), self.project.caller("admin")

    def runs(self, number, **options):
        spans = [run(**options) for _ in range(number)]
        self.app.send(*spans)
        return spans

    def tell(self, span, sender=None, **said):
        (sender or self.app).post("/feedback/ingest", {"items": [{"trace_id": span.trace_id, **said}]})

    def score(self, span, evaluator, outcome, **more):
        score = {"trace_id": span.trace_id, "evaluator": evaluator, "outcome": outcome, **more}
        self.admin.post("/scores", {"scores": [score]})

    def items(self, reader=None, **question):
        return (reader or self.admin).get("/feedback", **question)["items"]

    def said(self, reader=None, **question):
        found = self.items(reader, **question)
        return sorted(((item["kind"], item["text"] or item["rating"]) for item in found), key=str)

    def matching(self, filter, reader=None):
        return {one["trace_id"] for one in (reader or self.admin).get("/runs", filter=filter)["items"]}

    def settle(self):
        until(lambda: not self.admin.get("/incidents")["lag_seconds"])
