"""Every target is a file, a database or a server that the test has made."""

import asyncio
import http.client
import json
import logging
import multiprocessing
import queue
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psycopg
import pytest
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from support.replayed_agent import Desk

import butfor
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.replay import Change, EntryError, ReplayStopped, load_entry, run_once


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.seen.append(self.path)
        self.send_response(429 if b"busy" in body else 200)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_): ...


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def refusal(deed):
    def agent(_):
        try:
            deed()
        except Exception:
            return "swallowed"

    done = run_once(agent)
    assert done.stop_code == "outside_sdk"
    return done.reason


def test_new_and_kept_connections_are_refused(service):
    kept = http.client.HTTPConnection(*service.server_address)
    kept.request("POST", "/before", "")
    kept.getresponse().read()
    assert "(test_guard.py, line" in refusal(lambda: socket.create_connection(service.server_address))
    assert "send to" in refusal(lambda: kept.request("POST", "/pay", ""))
    assert "connect to" in refusal(lambda: asyncio.run(asyncio.open_connection(*service.server_address)))
    with httpx.Client(verify=False, trust_env=False) as client:
        assert "POST" in refusal(
            lambda: client.post(f"{service.url}/channels/1/messages", json={"text": "Hi"})
        )
    kept.close()
    assert service.seen == ["/before"]


def test_processes_and_files_are_refused(tmp_path):
    kept, made = tmp_path / "kept", tmp_path / "made"
    kept.write_text("as it was")
    refusal(lambda: subprocess.run([sys.executable, "-c", f"open({str(made)!r}, 'w')"]))
    refusal(lambda: multiprocessing.get_context("spawn").Process(target=made.touch).start())
    for deed in (lambda: kept.write_text("x"), kept.unlink, lambda: kept.rename(made), made.touch):
        assert "change the file" in refusal(deed)
    for deed in (lambda: made.symlink_to(kept), lambda: made.hardlink_to(kept), lambda: kept.chmod(0o400)):
        assert "change the file" in refusal(deed)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "as it was")]


def test_logs_and_scratch_files_are_allowed(tmp_path):
    def agent(_):
        logging.FileHandler(tmp_path / "log").close()
        with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile():
            (Path(folder) / "note").write_text("scratch")
            return (Path(folder) / "note").read_text()

    assert run_once(agent).trajectory.output == "scratch"


def test_a_database_is_out_of_reach_even_when_it_is_open(tmp_path):
    database = sqlite3.connect(tmp_path / "db", check_same_thread=False, isolation_level=None)
    database.execute("CREATE TABLE payments (id)")

    def pay():
        try:
            database.execute("INSERT INTO payments VALUES (1)")
        finally:
            database.cursor().execute("INSERT INTO payments VALUES (2)")

    assert "open the database" in refusal(lambda: sqlite3.connect(tmp_path / "db"))
    assert "use a database" in refusal(pay)
    assert database.execute("SELECT count(*) FROM payments").fetchall() == [(0,)]
    database.close()


def test_a_driver_with_sockets_of_its_own_is_refused(service):
    host, port = service.server_address
    assert "use a database" in refusal(lambda: psycopg.connect(host=host, port=port, connect_timeout=2))


def test_a_step_may_be_declared_live(tmp_path):
    def agent(_):
        with butfor.step("read settings", replay="live"):
            sqlite3.connect(":memory:").close()

    assert run_once(agent).ending == "finished"


def test_a_request_to_a_model_passes_and_can_be_sent_to_another(service):
    def ask(client, model):
        return client.post(f"{service.url}/v1/chat/completions", json={"model": model})

    async def later(model):
        async with httpx.AsyncClient(verify=False, trust_env=False) as client:
            return (await ask(client, model)).json()["model"]

    with httpx.Client(verify=False, trust_env=False) as client:
        assert (
            run_once(lambda model: ask(client, model), input="a", replies="recorded").stop_code
            == "needs_model"
        )
        remote = {"model": "a", "tools": [{"type": "mcp"}]}
        assert "MCP" in refusal(lambda: client.post(f"{service.url}/v1/responses", json=remote))
        assert service.seen == []
        assert run_once(lambda model: ask(client, model), input="busy").reason.endswith("status 429")
        done = run_once(lambda model: ask(client, model).text, input="a")
    assert (json.loads(done.trajectory.output), done.live_calls) == ({"model": "a"}, 1)
    assert (
        run_once(later, input="a", change=Change("model", "a", version="longer")).trajectory.output
        == "longer"
    )


def test_threads_and_pools_stay_inside_the_replay():
    desk = Desk()
    pay = butfor.action("pay")(lambda order: desk.touched.append(order))

    def agent(_):
        threading.Thread(target=pay, args=["thread"]).start()
        pool.submit(pay, "pool").result()

    with ThreadPoolExecutor(1) as pool:
        done = run_once(agent)
        pool.submit(pay, "real").result()
    assert sorted(step.input["order"] for step in done.trajectory.calls) == ["pool", "thread"]
    assert desk.touched == ["real"]


def test_what_outlasts_the_entry_is_waited_for_or_leaves_the_run_incomplete():
    pay, go_on = butfor.action("pay")(lambda way: None), threading.Event()

    def pay_late(way):
        time.sleep(0.03)
        pay(way)

    async def pay_later():
        await asyncio.sleep(0.03)
        pay("task")

    async def leave_a_task(_):
        return bool(asyncio.create_task(pay_later()))

    with ThreadPoolExecutor(1) as pool:
        entries = {
            "thread": lambda way: threading.Thread(target=pay_late, args=[way], daemon=True).start(),
            "pool": lambda way: bool(pool.submit(pay_late, way)),
            "task": leave_a_task,
        }
        for way, entry in entries.items():
            run = run_once(entry, input=way).trajectory
            assert ([call.input for call in run.calls], run.incomplete) == ([{"way": way}], False)
    endless = run_once(lambda _: pay("now") or threading.Thread(target=go_on.wait).start(), timeout=0.3)
    go_on.set()
    assert (endless.trajectory.incomplete, endless.notes[-1].code) == (True, "left_running")


def test_a_model_call_may_use_the_network_and_nothing_else(service, tmp_path):
    database = sqlite3.connect(tmp_path / "db", check_same_thread=False, isolation_level=None)
    database.execute("CREATE TABLE replies (text)")

    def save():
        database.execute("INSERT INTO replies VALUES ('Hi')")

    def in_a_block():
        with butfor.llm():
            socket.create_connection(service.server_address).close()
            save()

    assert "use a database inside a model call" in refusal(in_a_block)
    assert "change the file" in refusal(butfor.llm(lambda: (tmp_path / "reply").write_text("Hi")))
    assert "start a process" in refusal(butfor.llm(lambda: subprocess.run([sys.executable, "-V"])))
    assert run_once(lambda _: butfor.llm(replay="live").call(save)).ending == "finished"
    assert database.execute("SELECT count(*) FROM replies").fetchall() == [(1,)]
    database.close()


def test_a_thread_from_before_the_replay_cannot_write_for_it():
    desk, jobs, results = Desk(), queue.Queue(), queue.Queue()

    def work():
        try:
            results.put(desk.refund(*jobs.get()))
        except ReplayStopped as stop:
            results.put(stop)

    threading.Thread(target=work).start()
    done = run_once(lambda _: jobs.put(("A-1", "card_1")) or results.get())
    assert ("began before the replay" in done.reason, desk.touched) == (True, [])


def test_a_run_that_is_abandoned_stays_barred():
    desk, go_on, ended = Desk(), threading.Event(), threading.Event()

    def slow(_):
        go_on.wait()
        try:
            desk.refund("A-1", "card_1")
        finally:
            ended.set()

    assert run_once(slow, timeout=0.01).ending == "timed_out"
    go_on.set()
    assert ended.wait(10)
    assert desk.touched == []


def test_no_exporter_gets_a_replays_spans(service, tmp_path):
    exported, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exported))

    def agent(_):
        butfor.init("desk", url=service.url, spool_dir=tmp_path / "spool", tracer_provider=provider)
        with butfor.step("own"), provider.get_tracer("stock").start_as_current_span("foreign") as span:
            span.set_attribute("gen_ai.tool.name", "add")
        butfor.flush()

    with butfor.record_spans() as hosts:
        done = run_once(agent)
    assert [span.name for span in done.spans] == ["foreign", "own"]
    assert [note.text for note in done.notes] == ["The tool add ran for real: it has no @butfor.tool."]
    assert (exported.get_finished_spans(), len(hosts), service.seen, list(tmp_path.iterdir())) == (
        (),
        0,
        [],
        [],
    )


def test_a_frameworks_tool_that_wrote_runs_only_through_the_sdk():
    sent, tracer = [], TracerProvider(shutdown_on_exit=False).get_tracer("stock")
    recording = Trajectory(
        steps=[TrajectoryStep("tool", "wire", input={"to": "a"}, output="ok", writes=True)]
    )

    def wire(to):
        sent.append(to)

    def agent(to):
        with tracer.start_as_current_span("execute_tool wire"):
            return wire(to)

    assert "Decorate its function" in run_once(agent, recording, input="a").reason
    wire = butfor.tool(wire)
    assert (run_once(agent, recording, input="a").trajectory.output, sent) == ("ok", [])


def test_no_exporter_gets_a_replays_log_records():
    exported, provider = InMemoryLogRecordExporter(), LoggerProvider(shutdown_on_exit=False)
    provider.add_log_record_processor(SimpleLogRecordProcessor(exported))
    run_once(lambda _: provider.get_logger("stock").emit(body="replayed"))
    provider.get_logger("stock").emit(body="real")
    assert [one.log_record.body for one in exported.get_finished_logs()] == ["real"]


def test_importing_an_entry_performs_no_action(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    script = tmp_path / "eager_agent.py"
    script.write_text(
        f"import butfor\nbutfor.action('pay')(lambda: open({str(tmp_path / 'paid')!r}, 'w'))()\n"
    )
    with pytest.raises(EntryError, match="pay might write, and was refused"):
        load_entry(f"{script}:main")
    assert not (tmp_path / "paid").exists()
