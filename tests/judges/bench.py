"""A project with a judge, and runs for it."""

import time

from support.projects import Project
from support.spans import TestSpan, agent, chat, say, tool
from typer.testing import CliRunner

from butfor import Client
from butfor.cli import app

TONE = {"type": "judge", "rubric": 'Fail if it says "no way".'}


class Bench:
    def __init__(self, server):
        self.project = Project(server)
        self.admin = self.project.caller("admin", name="Bench")
        self.client = Client(server.url, self.admin.key)
        self.spans = {}

    def run(self, answer="Gladly.", found="a kettle", error=None, **attributes):
        root = TestSpan("support", agent("support", "Can I return it?", answer) | attributes, error=error)
        lookup = root.child(
            "find_order", tool("find_order", {"order": "A-1"}, found) | attributes, error=error
        )
        reply = root.child(
            "chat", chat([say("user", "Can I return it?")], [say("assistant", answer)]) | attributes
        )
        self.admin.send(root, lookup, reply)
        self.spans[root.trace_id] = {span.name: span.span_id for span in (root, lookup, reply)}
        return root.trace_id

    def judged(self, answer, **details):
        trace_id = self.run(answer, **details)
        self.client.scores.evaluate(trace_id, ["tone"])
        return trace_id

    def measured(self, version, name="tone"):
        """The version's figures, once it has judged all labelled runs."""
        self.client.calibration.judge_labelled(name, version=version)
        deadline = time.monotonic() + 60
        while (found := self.client.calibration.report(name)["versions"][-version])["waiting"]:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    def butfor(self, *arguments, status=0):
        settings = {
            "BUTFOR_URL": self.client.url,
            "BUTFOR_KEY": self.admin.key,
            "COLUMNS": None,
            "FORCE_COLOR": None,
        }
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())
