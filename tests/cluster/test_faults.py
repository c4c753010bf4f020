"""A process, a shard and PostgreSQL are killed in turn while spans arrive and are read."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from support.projects import Project
from support.removal import audit, until
from support.spans import TestSpan, chat, trace_request

RUNS, SPANS_A_RUN = 8, 3  # a request then has rows for both shards, but for 1 in 128


class Traffic:
    """Senders that retry as exporters do, and a reader that checks each answer that it is given."""

    def __init__(self, admin):
        self.admin = admin
        self.acknowledged = []
        self.seen = Counter()
        self._is_over = threading.Event()

    def _status(self, kind, ask):
        try:
            reply = ask()
        except httpx.TransportError:
            self.seen[kind, "cut off"] += 1
            return None
        self.seen[kind, reply.status_code] += 1
        assert reply.status_code == 200 or (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
        return reply if reply.status_code == 200 else None

    def _send(self):
        while not self._is_over.wait(0.1):
            roots = [TestSpan("agent") for _ in range(RUNS)]
            calls = [
                root.child("chat", chat(tokens=(1, 1))) for root in roots for _ in range(SPANS_A_RUN - 1)
            ]
            request = trace_request(roots + calls)
            while not self._status("send", lambda: self.admin.http.post("/v1/traces", json=request)):  # noqa: B023
                time.sleep(0.2)
            self.acknowledged += roots

    def _read(self):
        while not self._is_over.wait(0.2):
            runs = len(self.acknowledged)
            if reply := self._status("read", lambda: self.admin.request("GET", "/stats")):
                assert reply.json()["spans"] >= runs * SPANS_A_RUN

    @contextmanager
    def flowing(self):
        with ThreadPoolExecutor() as pool:
            self._threads = [pool.submit(work) for work in (self._send, self._send, self._send, self._read)]
            try:
                self.goes_on()
                yield
            finally:
                self._is_over.set()
        for thread in self._threads:
            thread.result()

    def gets(self, *answers):
        before = self.seen.copy()

        def new_answers():
            assert not [thread.result() for thread in self._threads if thread.done()]
            return self.seen - before

        until(new_answers, lambda new: all(new[answer] >= 2 for answer in answers))

    def goes_on(self):
        self.gets(("send", 200), ("read", 200))

    def is_refused(self):
        self.gets(("send", 503), ("read", 503))


@contextmanager
def killed(part):
    part.kill()
    try:
        yield
    finally:
        part.start()


def ready(cluster):
    return [member.http.get("/healthz").status_code for member in cluster.members]


@pytest.mark.parametrize("victim", ["process", "shard", "postgres"])
def test_a_kill_under_load_loses_and_doubles_nothing(cluster, victim):
    traffic = Traffic(admin := Project(cluster).caller("admin"))
    nodes = cluster.services.clickhouse.nodes
    part = {"process": cluster.members[0], "shard": nodes[1], "postgres": cluster.services.postgres}[victim]
    with traffic.flowing():
        with killed(part):
            if victim == "process":
                traffic.goes_on()
            else:
                traffic.is_refused()
                until(lambda: ready(cluster), lambda statuses: statuses == [503, 503])
        until(lambda: ready(cluster), lambda statuses: statuses == [200, 200])
        traffic.goes_on()

    runs = len(traffic.acknowledged)
    for member in cluster.members:
        assert admin.at(member).get("/stats") == {"spans": runs * SPANS_A_RUN, "traces": runs}
        overview = admin.at(member).get("/runs/overview")
        assert (overview["runs"], overview["usage"]["input_tokens"]) == (runs, runs * (SPANS_A_RUN - 1))
    assert audit(admin)["status"] == "passed"
