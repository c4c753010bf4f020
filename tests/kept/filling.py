"""A small shop, which uses every feature that stores something, through the public API alone."""

import base64
import json
import re
from datetime import timedelta

from support.artifacts import declare_about, release_twice
from support.conversations import turns
from support.desk import Run
from support.evaluated import client_of, evaluate_run, set_up_about
from support.judge import MODEL
from support.people import Member, invite
from support.projects import Project, server_admin
from support.removal import audit, completed, log, observe, settle, until
from support.spans import TestSpan, chat, say, trace_request

from butfor import Signer

CENTURY_IN_DAYS = 36_500
INVOICE = "One kettle, naïve café ☕. " * 3000 + "Paid in zloty."
PHOTO = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20
TURNS = [f"Turn {word}: " + f"tell me of the {word}. " * 250 for word in ("kettle", "toaster", "samovar")]


class Shop:
    """Nothing in it may expire, or be sent anywhere, when it is opened years later."""

    def __init__(self, server):
        self.server, self.project = server, Project(server, "Shop")
        self.admin = server_admin(server, self.project.id)
        server_admin(server).send(TestSpan("of the default project"))
        with client_of(self.admin) as self.client:
            self._set_up()
            self._send_runs()
            self._sample()
            self._investigate()
            self._evaluate()
            self._let_people_in()
        settle(self.admin)

    def _set_up(self):
        client = self.client
        client.prices.set("house-model", input=2, output=10)
        client.tools.set_effect("look_up", "read")
        client.retention.set(content_days=CENTURY_IN_DAYS - 1, traces_days=CENTURY_IN_DAYS)
        client.capture.set_policy(
            {"personal_data": {"email": "pseudonymise"}, "budgets": {"span_names": 500}}
        )
        client.issuers.add("gateway", Signer.new_key_pair()[1], vouches_for=["tenant"])
        client.alerts.destinations.add("pager", "webhook", url=f"{self.server.url}/healthz")
        client.alerts.destinations.change("pager", paused=True)
        condition = {"kind": "duplicated_write"}
        rule = client.alerts.rules.create(
            condition, name="Paid twice", destinations=["pager"], group_seconds=0
        )
        client.alerts.mutes.add(timedelta(days=1), rule_id=rule["id"], labels={"tool": "x"}, reason="Known")

    def _send_runs(self):
        context = {
            "user.id": "ann",
            "session.id": "s-1",
            "butfor.tenant": "acme",
            "butfor.key.order": "A-1042",
        }
        self.refund = refund = Run("Refund A-1042 to ann@example.com, s’il vous plaît.", context)
        refund.step(
            "chat", chat([say("user", "Refund?")], [say("assistant", "Yes.")], (1000, 100), "house-model")
        )
        photo = "data:image/png;base64," + base64.b64encode(PHOTO).decode()
        refund.step("files", {"app.invoice": INVOICE, "app.photo": photo}, events=[("scanned", {"pages": 2})])
        refund.remember("ann/account", 1, "NL91").call("look_up", {"order": "A-1042"}, {"cents": 4000})
        refund.propose(order="A-1042", cents=4000).decide(attributes={"butfor.decision.approver": "maria"})
        refund.execute("unknown", error="Timed out").execute()
        self.turns = turns("json", TURNS, {"session.id": "s-2", "user.id": "bob"})
        self.erased = Run("I live in Quedlinburg.", {"user.id": "customer-77"}).pay(order="A-7", cents=1)
        self.witness = Run("Is customer-77 a friend of mine?", {"user.id": "cleo"})
        self.admin.send(*refund.spans, *self.turns, *self.erased.spans, *self.witness.spans)
        log(self.admin, refund.root, "The bank was slow.")
        paid = {"order": "A-1042", "cents": 4000}
        observe(self.admin, refund.action_ids[0], paid | {"id": "re_1"}, paid | {"id": "re_2"})
        self.photo = re.findall(r"[0-9a-f]{64}", str(self.admin.get(refund.spans[2].path)["attributes"]))[0]
        release_twice(self.admin, "greeter", "guests")

    def _sample(self):
        pings = [Run("Ping", workflow="ping").recall("motd", 1, "Hi") for _ in range(4)]
        self.admin.send(*(span for run in pings for span in run.spans))
        rules = [{"name": "Pings", "filter": "workflow = ping", "rate": 0}]
        self.client.sampling.set(
            enabled=True, rate=1, grace_seconds=1, good_runs=3, rules=rules, include_stored=True
        )

        def dropped():
            found = (run.trace_id for run in pings if not self.admin.request("GET", run.root.path).is_success)
            return next(found, None)

        self.sampled_out = until(dropped, bool, pause=1)

    def _investigate(self):
        client, trace_id = self.client, self.refund.trace_id
        until(lambda: [alert for alert in client.alerts.all("firing") if alert["told"]], bool, pause=0.3)
        self.incident = self.admin.get("/runs", filter="user = ann")["items"][0]["cause"]["incident_id"]
        client.incidents.assign(self.incident, "Payments team")
        client.set_review(trace_id, "bad")
        client.holds.place(incident_id=self.incident, reason="Case 2291")
        client.drills.from_run(trace_id, {"symptom": "Ann was paid twice."})
        client.forwarding.add(
            "archive", self.server.url, paused=True, since="2020-01-01T00:00Z", filter="user = ann"
        )
        until(lambda: self.admin.get("/forwarding")["items"][0]["backlog_spans"], bool, pause=0.3)
        reconciler = {"target": "action", "name": "pay_out", "kind": "sql", "source": "bank", "timeout": 1}
        client.reconcilers.claim_lookups([reconciler | {"needs": ["arguments.order"]}])
        client.remapping.run(dry_run=True)
        client.capture.report()

    def _evaluate(self):
        client, trace_id = self.client, self.refund.trace_id
        client.feedback.add(trace_id, correction="Refund it once.", user_id="dora")
        self.dataset, self.experiment = evaluate_run(client, trace_id, "Paid twice")
        set_up_about(client, "regulars")
        self.dashboard = client.dashboards.get("regulars")["id"]
        declare_about(client, "greeter", "guests")
        client.playground.wait(client.playground.start_batch("Answer {{input}}", "imported", [MODEL])["id"])
        until(lambda: self.admin.get("/prompt-monitor/hits")["items"], bool)

    def _let_people_in(self):
        self.member = Member(self.project, "developer", "ada@example.com")
        invite(self.project, "viewer", "grace@example.com")
        self.sender = self.project.caller("ingest", name="The agent")
        self.stranger = self.project.caller("viewer", name="Globex", tenant="globex")
        self.revoked = self.project.caller("admin", name="Leaked")
        self.admin.request(
            "DELETE", f"/projects/{self.project.id}/keys/{self.revoked.key_id}"
        ).raise_for_status()

    def erase(self):
        completed(
            self.admin, self.admin.post("/erasures", {"user_id": "customer-77", "reference": "Ticket 5"})
        )
        settle(self.admin)
        assert audit(self.admin)["status"] == "passed"

    def questions(self):
        """Each has an answer that is not empty, and does not depend on the day."""
        trace = f"/traces/{self.refund.trace_id}"
        return [
            *("/stats", "/runs", "/sessions", "/users", trace, f"{trace}/scores", f"{trace}/sampling"),
            *(span.path for span in (*self.refund.spans, *self.turns, self.witness.root)),
            f"/observations?action_id={self.refund.action_ids[0]}",
            *("/memory/history?key=ann/account&tenant=acme", "/access-log?action=create_key"),
            *("/projects", f"/projects/{self.project.id}/keys", "/people", "/members", "/issuers"),
            *("/prices", "/tools", "/retention", "/holds", "/erasures", "/capture/policy", "/sampling"),
            *("/prompts", "/prompts/greeting/versions/1", "/prompts/greeting/label-moves", "/manifests"),
            *("/datasets", "/datasets/imported/versions", f"/datasets/{self.dataset}/cases"),
            *("/datasets/imported/cases", "/experiments", f"/experiments/{self.experiment}/trials"),
            *("/evaluators", "/evaluation-rules", "/evaluators/tone/labels", "/scores", "/feedback"),
            *(f"{trace}/replays", f"{trace}/second-opinions", f"/dashboards/{self.dashboard}"),
            *("/saved-filters", "/alerts", "/alert-rules", "/alert-destinations"),
            *("/forwarding", "/drills", "/prompt-monitor/hits", "/agent?name=greeter"),
        ]

    def facts(self):
        """What the test needs in order to ask."""
        return {
            "project": self.project.id,
            "keys": {name: getattr(self, name).key for name in ("sender", "stranger", "revoked")},
            "refund": self.refund.trace_id,
            "incident": self.incident,
            "files": self.refund.spans[2].path,
            "sampled_out": self.sampled_out,
            "photo": self.photo,
            "last_turn": self.turns[-1].path,
            "erased_request": json.dumps(trace_request(self.erased.spans)),
        }
