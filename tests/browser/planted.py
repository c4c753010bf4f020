"""A project in which every text that a user can choose is both a formula and markup."""

import json
from urllib.parse import quote, urlencode

from support.alerts import alert_about, eventually
from support.artifacts import declare_about, release_twice
from support.evaluated import client_of, evaluate_run, set_up_about
from support.people import Member, token_of
from support.projects import Project, server_admin
from support.spans import TestSpan, agent, chat, say, tool, unique

from butfor import Signer
from butfor.server.model.filter import quoted

MARKUP = "\"'></title><img id=planted src=x onerror=throw(1)>"


def text(name):
    return f"={name};=1{MARKUP}"


def as_shown(name):
    """The backend's text is part of a filter."""
    return quoted(text(name)) if name == "backend" else text(name)


def as_json(*names):
    return json.dumps({text(name): text(f"{name} value") for name in names})


def payout(task, account):
    """Pays out to the account that it remembers, against a denial."""
    context = {"user.id": text("user"), "session.id": text("session"), "butfor.task.id": text(task)}
    context |= {f"butfor.{name}": text(name) for name in ("tenant", "principal", "workflow")}
    context |= {f"butfor.key.{text('key')}": text("order"), f"butfor.artifact.prompt.{text('p')}": text(task)}
    resource = {
        name: text(name) for name in ("service.name", "service.version", "deployment.environment.name")
    }
    asked = agent(text("agent"), text("question"), text("answer")) | {text("attribute"): "a@b.example"}
    root = TestSpan(text("run"), asked | context, resource=resource, scope=text("library"), duration_ms=200)
    arguments = json.dumps({text("account"): text(account)})
    action = {"id": text(task), "name": text("pay"), "effect": "write", "expected": arguments}

    def step(name, attributes, **fields):
        return root.child(text(name), attributes, scope=text("library"), **fields)

    def stage(name, prefix, **fields):
        shared = {f"butfor.action.{key}": value for key, value in (action | {"stage": name}).items()}
        return step(name, shared | {f"butfor.{prefix}.{key}": value for key, value in fields.items()})

    memory = {"operation": "read", "key": text("memory"), "revision": text("revision"), "content": arguments}
    decision = {name: text(name) for name in ("id", "reason", "approver")} | {
        "prerequisites": as_json("limit")
    }
    execution = {name: text(name) for name in ("idempotency_key", "correlation_id", "receipt")}
    claim = {"butfor.action.id": text(task), "butfor.claim": "succeeded", "output.value": text("told")}
    return [
        root,
        step("memory", {f"butfor.memory.{key}": value for key, value in memory.items()}),
        step(
            "chat",
            chat([say("user", text("prompt"))], [say("assistant", text("reply"))], (5, 5), text("llm")),
        ),
        step(
            "tool", tool(text("tool"), {text("name"): text(account)}, as_json("result")), error=text("error")
        ),
        stage("propose", "action", arguments=arguments),
        stage("authorize", "decision", outcome="deny", **decision),
        stage("execute", "execution", outcome="committed", **execution),
        step("reply", claim, events=[(text("event"), {text("field"): text("value")})]),
    ]


class Planted:
    def __init__(self, server):
        project = Project(server, text(unique("project")))
        self.admin = admin = Member(project, "admin", name=text("person"))
        good, bad = payout("good task", "ACC-1001"), payout("bad task", "ACC-2002")
        self.good_id, self.trace_id, self.span_id = good[0].trace_id, bad[0].trace_id, bad[-1].span_id
        project.caller("ingest", name=text("key")).send(*good, *bad)
        records = [{text("account"): text("held")}]
        admin.post("/observations", {"action_id": text("bad task"), "source": text("db"), "records": records})
        admin.put(f"/traces/{self.trace_id}/review", {"outcome": "bad"})
        with client_of(project.caller("admin")) as client:
            set_up_about(client, text("setting"))
            self.dataset, self.experiment = evaluate_run(client, self.trace_id, text("opinion"))
            self.model_call = release_twice(project.caller("ingest"), text("desk"), text("said"))
            declare_about(client, text("desk"), text("declaration"))

        project.caller("viewer", name=text("key"), tenant=text("tenant")).request("GET", "/access-log")
        admin.put(f"/tools/{quote(text('declared'))}", {"effect": "read"})
        admin.put(f"/prices/{quote(text('priced'))}", {"input": 1, "output": 1})
        invited = {"email": "bo@example.com", "role": "viewer", "tenant": text("tenant")}
        self.invitation = token_of(admin.post("/invitations", invited))
        trusted = {"vouches_for": ["tenant"], "public_keys": Signer.new_key_pair()[1]}
        admin.post("/issuers", {"name": "gateway", "iss": text("iss"), **trusted})
        rules = {"content": {"default": {"keep": "store", "purpose": text("purpose")}}}
        admin.put("/capture/policy", rules | {"budgets": {"attributes": {text("budget"): 5}}})
        rule = {"name": text("sampling rule"), "filter": "status = ok"}
        admin.put(
            "/sampling",
            {"enabled": True, "rate": 1, "grace_seconds": 1, "rules": [rule], "include_stored": True},
        )
        backend = {
            "name": "b",
            "url": server.url,
            "paused": True,
            "filter": f"user = {quoted(text('backend'))}",
        }
        server_admin(server, project.id).post("/forwarding", backend)
        self.alert = alert_about(server_admin(server, project.id), text("watch"))
        admin.post("/holds", {"trace_id": self.trace_id, "reason": text("hold")})
        admin.post("/erasures", {"user_id": text("another user"), "reference": text("reference")})
        self.drill = admin.post("/drills", {"source": "reviewed", "trace_id": self.trace_id})["id"]

    def pages(self):
        """Each page's address, with the name of a text that it must show."""
        incident = eventually(lambda: self.admin.get("/incidents")["items"])[0]["id"]
        rule = self.admin.get("/alert-rules")["items"][0]["id"]
        baseline = self.admin.get("/experiments")["items"][-1]["id"]
        run, desk, call = f"/runs/{self.trace_id}", quote(text("desk"), safe=""), self.model_call
        return {
            "/audit/access-log": "priced",  # first, since the visits that follow are logged too
            "/runs": "workflow",
            f"{run}?span={self.span_id}": "told",
            f"{run}?find={self.span_id}": None,
            f"{run}/explanation": "approver",
            f"{run}/conversation": "prompt",
            f"{run}/comparison?baseline={self.good_id}": "tool",
            f"{run}/scores": "opinion",
            "/evaluation": "opinion",
            "/evaluation/evaluators": "setting",
            "/evaluation/rules": "setting",
            "/evaluation/feedback": "opinion",
            "/datasets": "setting",
            f"/datasets/{self.dataset}": "question",
            "/experiments": "setting",
            f"/experiments/{self.experiment}": "opinion",
            "/prompts": "declaration",
            "/prompts/greeting": "declaration",
            f"/playground?trace={call.trace_id}&span={call.span_id}": "said",
            "/agents": "desk",
            f"/agents/{desk}": "declaration",
            f"/agents/{desk}/comparison": "desk",
            "/guardrails": "desk",
            f"/safety-case?agent={desk}": "desk",
            "/doctor": "workflow",
            "/dashboards": "workflow",
            "/dashboards?split=user": "setting",
            "/alerts": "watch",
            f"/alerts/{self.alert['id']}": "watch",
            "/alerts/rules": "watch",
            "/alerts/mutes": "watch",
            "/sessions": "session",
            "/users": "user",
            f"/blast-radius?{urlencode({'kind': 'memory', 'name': text('memory')})}": "pay",
            "/status": "service.name",
            "/account": "person",
            "/settings": "declared",
            "/settings/keys": "key",
            "/settings/people": "tenant",
            "/settings/issuers": "iss",
            "/settings/capture": "budget",
            "/settings/retention": "hold",
            "/settings/sampling": "sampling rule",
            "/audit/erasures": "reference",
            "/audit/capture": "library",
            "/": "workflow",
            f"/incidents/{incident}": "pay",
            "/what-changed": None,
            "/drills": None,
            f"/drills/{self.drill}": None,
            f"/drills/set/{self.trace_id}": None,
            f"/experiments/{self.experiment}/comparison?baseline={baseline}": "setting",
            "/evaluation/queue": None,
            "/evaluation/calibration": None,
            "/guardrails/try": None,
            "/alerts/new": None,
            f"/alerts/rules/{rule}": None,
            "/alerts/deliveries": None,
            "/alerts/destinations": None,
            "/settings/forwarding": "backend",
            "/settings/projects": None,
            "/audit": None,
        }
