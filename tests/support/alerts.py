"""A project that is watched, with refunds to watch."""

import json
import time
from datetime import timedelta

from support.evaluated import client_of
from support.projects import Project, server_admin
from support.spans import TestSpan, agent, unique

AT_ONCE = {"group_seconds": 0, "clear_seconds": 0}


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def runs_at(start_ns, count, failed=0, workflow="search", **context):
    return [
        TestSpan(
            "run",
            agent(workflow, "Where is it?", "Here.") | context,
            start_ns=start_ns + number,
            error="No" if number < failed else None,
        )
        for number in range(count)
    ]


class Payout:
    """One write, which the source of truth has yet to be asked about."""

    def __init__(self, workflow="refunds", start_ns=None, words="order-A7", **context):
        self.action_id, self.words = unique("act"), words
        start_ns = start_ns or time.time_ns() - 10**9
        self.root = TestSpan("run", agent(workflow, f"Refund {words}", "Done") | context, start_ns=start_ns)
        action = {"butfor.kind": "action", "butfor.action.id": self.action_id, "butfor.action.name": "refund"}
        action |= {"butfor.action.effect": "write", "butfor.action.expected": json.dumps({"order": words})}
        sent = action | {"butfor.action.stage": "execute", "butfor.execution.transport": "ok"}
        steps = [
            self.root.child(name, values, start_ns=start_ns)
            for name, values in (("refund", action), ("execute", sent))
        ]
        self.spans, self.trace_id = [self.root, *steps], self.root.trace_id

    def observation(self, times):
        records = [{"order": self.words, "id": number} for number in range(times)]
        return {"action_id": self.action_id, "source": "payments", "records": records}


class Watched:
    def __init__(self, server):
        self.project = Project(server)
        self.manager = server_admin(server, self.project.id)
        self.client = client_of(self.manager)
        self.alerts = self.client.alerts

    def pay(self, *payouts, times):
        self.manager.send(*(span for payout in payouts for span in payout.spans))
        self.observe(*payouts, times=times)

    def observe(self, *payouts, times):
        for payout in payouts if times else ():
            self.manager.post("/observations", payout.observation(times))

    def firing(self, kind=None):
        return [alert for alert in self.alerts.all("firing") if kind in (None, alert["kind"])]


def alert_about(manager, words):
    """An alert for each user, with a notice that waits, and a rule and a mute that hold the words."""
    with client_of(manager) as client:
        alerts = client.alerts
        alerts.destinations.add("paused", "webhook", url=f"{manager.server.url}/healthz")
        alerts.destinations.change("paused", paused=True)
        any_run = {"kind": "threshold", "metric": "runs", "threshold": 0, "window_seconds": 86_400}
        theirs = any_run | {"split": "user", "filter": f"user != {json.dumps(words + '.')}"}
        rule = alerts.rules.create(theirs, name=words, destinations=["paused"], group_seconds=0)
        alerts.mutes.add(timedelta(days=1), rule_id=rule["id"], labels={"tool": words}, reason=words)
        return eventually(lambda: [one for one in alerts.all("firing") if one["told"]])[0]
