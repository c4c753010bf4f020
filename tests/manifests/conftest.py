import json
import time

import pytest
from support.projects import Project
from support.spans import TestSpan, agent, chat, say, tool, unique

import butfor

MINUTE = 60 * 10**9
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}


class Desk:
    """An agent of its own, whose runs are stock spans."""

    def __init__(self, project, client):
        self.project, self.client, self.name = project, client, unique("desk")
        self.prompt = unique("refunds")
        self._ingest, self._versions = project.ingest, 0

    def manifest(self, **sections):
        return {"agent": self.name, "release": "2.0", **sections}

    def declare(self, **sections):
        return self.client.manifests.declare(self.manifest(**sections))

    def publish(self, version, label="production"):
        while self._versions < version:
            self._versions = self.client.prompts.save(self.prompt, text=unique("Answer"))["version"][
                "version"
            ]
        self.client.prompts.label(self.prompt, label, version)

    def fetched(self, version, label="production", refresh="60"):
        stated = {"artifact.prompt": str(version), "prompt.source": "server"}
        stated |= {"prompt.label": label, "prompt.refresh": refresh} if label else {}
        return {f"butfor.{prefix}.{self.prompt}": value for prefix, value in stated.items()}

    def run(self, minutes=0, *, call=None, tools=("lookup",), schema=SCHEMA, guardrails=None, **options):
        """It begins so many minutes from now. `guardrails` gives each one's further attributes."""
        start_ns = time.time_ns() + int(minutes * MINUTE)
        resource = {"service.name": "shop", "service.version": options.get("release", "2.0")}
        root = TestSpan(self.name, agent(self.name), resource=resource, start_ns=start_ns, duration_ms=900)
        definitions = [{"type": "function", "name": "lookup", "parameters": schema}]
        asked = chat(
            [say("system", "Be kind."), say("user", "Hi")], model=options.get("model", "gpt-4o-mini")
        )
        steps = [("chat", asked | {"gen_ai.tool.definitions": json.dumps(definitions)} | (call or {}))]
        for name, more in (guardrails or {}).items():
            stated = {
                f"butfor.guardrail.{key}": value for key, value in {"mode": "enforcing", **more}.items()
            }
            steps.append((name, {"butfor.kind": "guardrail", "butfor.guardrail.verdict": "pass"} | stated))
        steps += [(name, tool(name, {})) for name in tools]
        spans = [
            root.child(name, attributes, start_ns=start_ns + place * 10**8, duration_ms=50)
            for place, (name, attributes) in enumerate(steps, 1)
        ]
        spans[:0] = options.get("subagent", lambda _: [])(root)
        root.error = spans[-1].error = options.get("error")
        self._ingest.send(root, *spans)
        return root.trace_id

    def codes(self, trace_id):
        return [finding["code"] for finding in self.client.explanation(trace_id)["findings"]]

    def opened(self, report):
        """Each drift with the runs that its filter lists."""
        found = {}
        for drift in report["drift"]:
            runs = {run["trace_id"] for run in self.client.runs(drift["filter"])}
            assert len(runs) == drift["runs"]
            found[drift["kind"], drift["name"], drift["seen"]] = runs
        return found


@pytest.fixture(scope="package")
def project(guarded_server):
    project = Project(guarded_server)
    project.ingest, project.admin = project.caller("ingest"), project.caller("admin", name="release-bot")
    return project


@pytest.fixture(scope="package")
def client(project):
    with butfor.Client(project.server.url, key=project.admin.key) as client:
        yield client


@pytest.fixture
def desk(project, client):
    return Desk(project, client)
