"""What only several processes show: each effect happens once, and each process can see and steer it."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from operations.test_health import scraped
from support.alerts import AT_ONCE, Payout
from support.cluster import RunningCluster
from support.evaluated import client_of
from support.judge import MODEL, ScriptedJudge
from support.otlp_backend import OtlpBackend
from support.projects import ADMIN_KEY, Project, server_admin
from support.receiver import Receiver
from support.removal import until
from support.spans import TestSpan, agent, unique
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import ButforError
from butfor.server.playground.parts import INTERRUPTED

CAP_TOKENS = 30_000
POLITE = {"type": "judge", "rubric": 'Fail if it says "no way".'}


@pytest.fixture(scope="module")
def model():
    with ScriptedJudge() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def three(tmp_path_factory, model):
    """A process that runs no jobs, and two workers that take no spans."""
    settings = {"admin_key": ADMIN_KEY, "settle_seconds": 0, "spend_cap_tokens": CAP_TOKENS, **model.settings}
    settings["provider_timeout_seconds"] = 600  # or a call that hangs would be made again
    roles = "ingest,web", "web,worker", "web,worker"
    with RunningCluster(tmp_path_factory.mktemp("three"), roles, **settings) as running:
        yield running


class Desk:
    """A project, with a client of each process."""

    def __init__(self, cluster, stack):
        manager = server_admin(cluster, Project(cluster).id)
        self.callers = [manager.at(member) for member in cluster.members]
        self.clients = [stack.enter_context(client_of(caller)) for caller in self.callers]
        self.front, *self.workers = self.clients

    def send(self, *answers):
        runs = [TestSpan("run", agent("desk", "Where is it?", answer)) for answer in answers]
        self.callers[0].send(*runs)
        return [run.trace_id for run in runs]


@pytest.fixture
def desk(three, model):
    model.released.clear()
    with ExitStack() as stack:
        yield Desk(three, stack)
        model.released.set()


@contextmanager
def killed(*members):
    for member in members:
        member.kill()
    try:
        yield
    finally:
        for member in [member.launch() for member in members]:
            member.wait_until_up()


def butfor(member, *words):
    return CliRunner().invoke(app, words, env={"BUTFOR_URL": member.url, "BUTFOR_KEY": ADMIN_KEY})


def test_a_judge_is_asked_once_and_what_dead_workers_had_in_hand_is_taken_up_or_ended(three, desk, model):
    mark, front = unique("customer"), desk.front
    front.evaluators.save("polite", POLITE)
    rule_id = front.rules.create(["polite"])["id"]
    answers = [f"{mark} {one}." for one in ("judge:hang", *"abcde")]
    desk.send(answers[0])
    until(lambda: front.rules.get(rule_id)["progress"], lambda _: model.asked_about(answers[0]), 0.3)
    desk.send(*answers[1:])
    for worker in desk.workers:  # which has each of them look into the queue
        worker.scores.retry(rule_id=rule_id)
    until(lambda: front.rules.get(rule_id)["progress"]["passed"], lambda passed: passed == 5)
    assert [len(model.asked_about(answer)) for answer in answers] == [1] * 6

    front.datasets.add("cases", [{"input": "model:hold"}])
    stopped, orphaned = (
        desk.workers[0].playground.start_batch(prompt, "cases", [MODEL])["id"]
        for prompt in (f"{mark} stop {{{{input}}}}", f"{mark} die {{{{input}}}}")
    )
    until(lambda: model.streams_about(mark), lambda streams: len(streams) == 2)
    assert [client.playground.batch(stopped)["status"] for client in desk.clients] == ["running"] * 3
    front.playground.stop_batch(stopped)
    until(lambda: model.streams_about(f"{mark} stop")[0].was_hung_up_on, bool)
    assert desk.workers[1].playground.wait(stopped)["status"] == "stopped"

    with killed(*three.members[1:]):
        model.released.set()
        batch = front.playground.wait(orphaned)
        assert (batch["status"], batch["parts"][0]["problem"]) == ("stopped", INTERRUPTED)
        status = until(front.status, lambda now: len(now["cluster"]["processes"]) == 1)
        assert status["jobs"] == [] and status["store_error"] is None
        assert "No process has the role worker." in butfor(three.members[0], "status").stdout
    until(lambda: front.rules.get(rule_id)["progress"]["passed"], lambda passed: passed == 6)
    assert [len(model.asked_about(answer)) for answer in answers] == [2, 1, 1, 1, 1, 1]


def test_the_spending_cap_holds_for_all_processes_together(desk, model):
    mark = unique("customer")
    (trace_id,) = desk.send(f"{mark} judge:hang")
    desk.front.evaluators.save("polite", POLITE)
    with ThreadPoolExecutor(9) as pool:
        calls = [pool.submit(client.scores.evaluate, trace_id, ["polite"]) for client in desk.clients * 3]
        until(lambda: len(model.asked_about(mark)) + sum(call.done() for call in calls), lambda n: n == 9)
        (line,) = desk.front.judges.spend()["lines"]
        model.released.set()
    assert line["calls"] == len(model.asked_about(mark)) == CAP_TOKENS // (line["tokens"] // line["calls"])
    assert sum("spending cap" in call.result()[0]["reason"] for call in calls) == 9 - line["calls"] > 0


def test_an_alert_is_told_once_although_its_queue_is_hastened_during_the_attempt(desk):
    alerts, answered = desk.front.alerts, threading.Event()

    def slowly(handler):
        answered.wait(60)
        handler.send_response(204)
        handler.end_headers()

    with Receiver() as receiver:
        receiver.answers["/slow"] = [slowly]
        for name in "slow", "quick":
            alerts.destinations.add(name, "webhook", url=f"{receiver.url}/{name}")
        alerts.rules.create({"kind": "duplicated_write"}, destinations=["slow", "quick"], **AT_ONCE)
        desk.callers[0].send(*(payout := Payout()).spans)
        desk.callers[0].post("/observations", payout.observation(2))
        (alert,) = receiver.wait_for("/slow")[0].json["data"]["alerts"]
        for worker in desk.workers:
            worker.alerts.destinations.change("slow", paused=False)
        alerts.resolve(alert["id"])
        receiver.wait_for("/quick", 2)
        answered.set()
        until(lambda: list(alerts.deliveries.all(state="delivered")), lambda found: len(found) == 4)
        told = [[posted.json["type"] for posted in receiver.at(path)] for path in ("/slow", "/quick")]
        assert told == [["alert.firing", "alert.resolved"]] * 2


def test_a_backend_has_one_sender_which_a_change_through_any_process_reaches(desk):
    forwarding, is_hanging, is_over = desk.front.forwarding, threading.Event(), threading.Event()

    def hang(*_):
        is_hanging.set()
        is_over.wait(120)

    with OtlpBackend(answer=hang) as stuck, OtlpBackend() as backend:
        forwarding.add("b", stuck.url)
        sent = desk.send("a", "b")
        assert is_hanging.wait(120)
        for worker in desk.workers:  # which has each of them look whether the backend is its own
            worker.forwarding.change("b", logs=False)
        forwarding.change("b", url=backend.url)
        backend.wait(lambda: len(backend.spans) >= 2)

        forwarding.pause("b")
        sent += desk.send("c")
        assert [client.forwarding.all()["items"][0]["state"] for client in desk.clients] == ["paused"] * 3
        desk.workers[1].forwarding.resume("b")
        until(lambda: forwarding.all()["items"][0], lambda now: (now["state"], now["sent"]) == ("current", 3))
        assert (sorted(span.trace_id for span in backend.spans), stuck.requests) == (sorted(sent), 1)
        forwarding.remove("b")
        is_over.set()


def test_a_lookup_is_handed_out_once(desk):
    desk.callers[0].send(*(span for _ in range(6) for span in Payout().spans))
    declared = {"target": "action", "name": "refund", "kind": "sql", "source": "bank", "timeout": 60}
    declared["needs"] = ["action_id"]

    def claim(caller):
        return caller.post("/reconcilers/claims", {"reconcilers": [declared]})["assignments"]

    with ThreadPoolExecutor(6) as pool:
        assert sum(map(len, pool.map(claim, desk.callers * 2))) == 6
    assert [client.reconcilers.all()["items"][0]["backlog"] for client in desk.clients] == [6] * 3


def test_a_label_and_a_drill_are_the_same_in_every_process(desk):
    first, second, third = desk.clients
    for version, mover in enumerate(desk.clients, 1):
        first.prompts.save("greeting", text=f"Hello {version}")
        mover.prompts.label("greeting", "production", version)
        assert [one.prompts.version("greeting", "production")["version"] for one in desk.clients] == [
            version
        ] * 3

    drill_id = first.drills.generate()["id"]
    second.drills.start(drill_id)
    within = [one.http.get("/api/v1/runs", headers={"Butfor-Drill": drill_id}).json() for one in desk.callers]
    assert within[0]["items"] and within == within[:1] * 3
    third.drills.answer(drill_id, authority="nobody")
    assert first.drills.get(drill_id)["state"] == "answered"


def test_the_status_shows_the_whole_cluster_and_a_process_is_ready_while_its_stores_answer(three, desk):
    front, viewer = three.members[0], Project(three).caller("viewer")
    status = until(desk.front.status, lambda now: len(now["cluster"]["processes"]) == 3)
    cluster = status["cluster"]
    assert {(one["host"].rpartition(":")[2], *one["roles"]) for one in cluster["processes"]} == {
        (str(member.port), *member.settings["BUTFOR_ROLES"].split(",")) for member in three.members
    }
    assert [bool(store["used_bytes"]) for store in cluster["stores"]] == [True, True, False]
    assert (cluster["warnings"], desk.workers[0].status()["grpc_port"]) == ([], front.grpc_port)
    assert {one["host"] for one in viewer.get("/status")["cluster"]["processes"]} == {None}
    until(desk.front.status, lambda now: now["jobs"] and all(job["last_success_at"] for job in now["jobs"]))

    metrics = scraped(front)
    assert (metrics["butfor_role", "worker"], metrics["butfor_cluster_processes", "worker"]) == (0, 2)
    manual = (Path(__file__).parents[2] / "docs" / "health.md").read_text().partition("## On a cluster")[2]
    assert set(re.findall(r"butfor_\w+", manual)) <= {name for name, *_ in metrics}
    with pytest.raises(ButforError, match=r"Then copy PostgreSQL .* then ClickHouse .* then the S3 bucket"):
        desk.front.backups.take(front.data_dir.parent / "backup.tar")

    def statuses(probe):
        return {member.http.get("/healthz", params={"probe": probe}).status_code for member in three.members}

    three.services.s3.kill()
    try:
        until(lambda: statuses("ready"), lambda found: found == {503})
        assert (statuses("live"), scraped(front)["butfor_store_up", "s3"]) == ({200}, 0)
        assert desk.front.status()["store_error"].startswith("The object store")
    finally:
        three.services.s3.start().wait()
    until(lambda: statuses("ready"), lambda found: found == {200})
