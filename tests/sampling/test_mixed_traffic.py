"""Mixed traffic at 1%, with re-deliveries, late approvals and a kill. SAMPLING_RUNS sets how much."""

import json
import os
import random
import statistics
import time
from collections import Counter, defaultdict

import pytest
from support.evaluated import client_of
from support.mixed_traffic import MODEL, PRICE, MixedTraffic
from support.projects import ADMIN_KEY, server_admin
from support.removal import audit
from support.server import RunningServer
from support.spans import trace_request

RUNS = int(os.environ.get("SAMPLING_RUNS", "300"))
AT_ONCE = min(RUNS // 8, 1000)
PATIENCE_SECONDS = 180 + RUNS / 20
RATE, GOOD_RUNS = 0.01, 3
IS_LARGE = RUNS > 5000


def wait_for(admin, is_done):
    """Asks seldom, since jobs give way to requests."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done(state := admin.get("/sampling")):
        assert time.monotonic() < deadline, state
        assert not state["backlog"]["obstacle"], admin.server.log.read_text()
        time.sleep(5 if IS_LARGE else 0.3)
    return state


def is_idle(state):
    return not (state["backlog"]["in_grace"] or state["backlog"]["due"])


class Sender:
    """Keeps the tasks that matter, and some of the others to send again."""

    def __init__(self, admin):
        self.admin, self.traffic, self._random = admin, MixedTraffic(), random.Random(2)
        self.consequential, self.repeated = [], []

    def export(self, spans):
        for first in range(0, len(spans), 4000):
            request = trace_request(spans[first : first + 4000])
            while (reply := self.admin.http.post("/v1/traces", json=request)).status_code == 503:
                time.sleep(1)
            assert reply.raise_for_status().json() == {}

    def send(self, count):
        for first in range(0, count, AT_ONCE):
            tasks = self.traffic.tasks(min(AT_ONCE, count - first))
            for task in (task for task in tasks if task.kind == "disliked"):
                self.admin.post("/feedback/ingest", {"items": [{"trace_id": task.trace_id, "rating": "bad"}]})
            again = self._random.sample(tasks, len(tasks) // 10)
            self.export([span for task in tasks for span in task.spans])
            self.export([span for task in again[::2] for span in task.spans])
            self.consequential += (task for task in tasks if task.reason)
            self.repeated += again[1::2]

    def send_again(self):
        """Some whole, and some only in part."""
        self.export([span for place, task in enumerate(self.repeated) for span in task.spans[place % 2 :]])

    def approve(self):
        self.export([span for task in self.consequential for span in task.late])


def total(admin, metric, **question):
    return admin.get("/metrics/query", metric=metric, bucket="whole", **question)["total"]


def test_every_consequential_task_is_whole_and_the_figures_are_those_of_all_traffic(tmp_path):
    with RunningServer(tmp_path, admin_key=ADMIN_KEY, settle_seconds=0) as server:
        sender = Sender(admin := server_admin(server))
        admin.put(f"/prices/{MODEL}", PRICE)
        admin.put("/sampling", {"enabled": True, "rate": RATE, "grace_seconds": 1, "good_runs": GOOD_RUNS})
        sender.send(RUNS // 2)
        wait_for(admin, lambda state: state["dropped_runs"])
        sender.send(RUNS // 8)
        server.kill()
        server.start()
        sender.send(RUNS - RUNS // 2 - RUNS // 8)
        wait_for(admin, is_idle)
        sender.send_again()
        sender.approve()
        state = wait_for(admin, is_idle)

        stored = defaultdict(list)
        for line in admin.request("GET", "/exports/spans").raise_for_status().iter_lines():
            span = json.loads(line)
            stored[span["trace_id"]].append(span["span_id"])
        with client_of(admin) as client:
            why = {
                run["trace_id"]: [one["reason"] for one in run["reasons"]] for run in client.sampling.kept()
            }
        assert why.keys() == stored.keys()
        for task in sender.consequential:
            for spans in task.traces():
                assert sorted(stored[spans[0].trace_id]) == sorted(span.span_id for span in spans), task.kind
                assert task.reason in why[spans[0].trace_id], task.kind

        sent, kept = (
            sender.traffic.totals,
            Counter({one["reason"]: one["foremost"] for one in state["reasons"]}),
        )
        assert state["kept_runs"] + state["dropped_runs"] == sent.runs
        assert state["dropped_runs"] > 0.7 * RUNS
        assert abs(kept["rate"] - RATE * state["dropped_runs"]) < 4 * (RATE * RUNS) ** 0.5
        causes = [one for one in admin.get("/incidents")["items"] if one["code"] != "failed_evaluation"]
        assert 0 < sum(one["count"] for one in causes) <= kept["finding"]  # none from a part that came again
        assert admin.get("/stats")["traces"] == state["kept_runs"]  # so the copies have gone too
        assert {
            name: total(admin, name) for name in ("runs", "spans", "errors", "input_tokens", "output_tokens")
        } == {
            "runs": sent.runs,
            "spans": sent.spans,
            "errors": sent.failed,
            "input_tokens": sent.input_tokens,
            "output_tokens": sent.output_tokens,
        }
        assert total(admin, "cost") == pytest.approx(sent.cost, rel=1e-9)
        percentiles = statistics.quantiles(sent.durations_ms, n=100, method="inclusive")
        for percentile in 50, 90, 95, 99:
            found = total(admin, "run_latency", percentile=percentile)
            assert found == pytest.approx(percentiles[percentile - 1], rel=0.02), percentile

        report = audit(admin)
        assert (report["status"], report["discrepancies"]) == ("passed", [])
        assert report["sampling"]["removed"] > 0.2 * RUNS  # memory reads and guardrails that passed
