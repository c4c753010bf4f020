"""A client leaves a server in this process, where a test can make a query slow and watch the engine."""

import json
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import uvicorn

from butfor.server.api.application import create_application
from butfor.server.api.guard import MAX_API_BODY_BYTES
from butfor.server.investigation import catching_up
from butfor.server.model.scope import Scope
from butfor.server.settings import Settings
from butfor.server.store.askers import Asker, AskerLeft, asked_by, to_its_end
from butfor.server.store.metrics import MetricStore
from butfor.server.store.peers import Peers
from butfor.server.store.query import Query
from butfor.server.store.spans import Counts
from butfor.server.store.stores import Stores
from butfor.server.wiring import wire

PROJECT = Scope("default", "admin")
SLOW = "SELECT count() FROM numbers({}) WHERE NOT sleepEachRow(0.02) SETTINGS max_block_size = 1"
TWO_SCANS = {"questions": [{"metric": "runs"}, {"metric": "tool_calls"}]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, temporary_folder = tmp_path_factory.mktemp("leaving"), tempfile.tempdir
    with ExitStack() as stack:
        stores, application = stack.enter_context(closing(Stores(folder, 0))), create_application()
        application.state.services = wire(Settings(data_dir=folder), stores, "", stack)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(application, ws="none", lifespan="off", log_config=None))
        serving = threading.Thread(target=server.run, args=([listener],))
        serving.start()
        yield SimpleNamespace(stores=stores, address=listener.getsockname())
        server.should_exit = True
        serving.join()
    tempfile.tempdir = temporary_folder


def until(condition):
    deadline = time.monotonic() + 40  # a slow query would go on for longer
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def slow_queries(stores):
    return len(stores.engine.rows("SELECT 1 FROM system.processes WHERE query LIKE '%sleep' || 'Each%'", {}))


def ask(served, line, body=""):
    client = socket.create_connection(served.address)
    headers = f"Host: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    client.sendall(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
    return client


@pytest.mark.parametrize(
    ("line", "body", "queries"),
    [("GET /api/v1/stats", "", 1), ("POST /api/v1/metrics/query", json.dumps(TWO_SCANS), 2)],
)
def test_running_queries_are_cancelled_and_no_other_begins(served, monkeypatch, line, body, queries):
    stores, ends = served.stores, []

    def read_slowly(*_):
        for sql in SLOW.format(2900), "SELECT 1":
            try:
                Query(stores.engine, PROJECT).rows(sql)
                ends.append("answered")
            except AskerLeft:
                ends.append("given up")
        raise AskerLeft

    monkeypatch.setattr(stores.spans, "counts", read_slowly)
    monkeypatch.setattr(MetricStore, "cells", read_slowly)
    with ask(served, line, body):
        until(lambda: slow_queries(stores) == queries)
    until(lambda: len(ends) == 2 * queries)
    assert (set(ends), slow_queries(stores)) == ({"given up"}, 0)


def test_a_question_that_is_too_large_is_still_refused(served):
    with ask(served, "POST /api/v1/metrics/query", " " * (MAX_API_BODY_BYTES + 1)) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_shared_work_goes_on_to_its_end(served, monkeypatch):
    stores, counted, has_begun = served.stores, [], threading.Event()

    def share(_):
        with to_its_end():
            has_begun.set()
            counted.extend(Query(stores.engine, PROJECT).rows(SLOW.format(rows))[0][0] for rows in (20, 1))
        return Counts(0, 0)

    monkeypatch.setattr(stores.spans, "counts", share)
    with ask(served, "GET /api/v1/stats"):
        has_begun.wait()
    until(lambda: counted == [20, 1])


@pytest.mark.parametrize(
    ("rows", "is_asked", "do_more_arrive", "steps"),
    [(9000, True, True, 1), (9000, True, False, 3), (100, True, True, 3), (9000, False, True, 3)],
)
def test_only_a_reader_under_heavy_ingest_stops_catching_up(
    monkeypatch, rows, is_asked, do_more_arrive, steps
):
    monkeypatch.setattr(catching_up, "PATIENCE_SECONDS", 0)
    taken = []
    writer = SimpleNamespace(committed_through=lambda _: len(taken) * do_more_arrive)
    stores = SimpleNamespace(writer=writer, peers=Peers())
    with asked_by(Asker() if is_asked else None):
        is_done = catching_up.catch_up(
            stores, PROJECT, rows, threading.RLock(), lambda: taken.append(1) or len(taken) < 3
        )
    assert (len(taken), is_done) == (steps, steps == 3)
