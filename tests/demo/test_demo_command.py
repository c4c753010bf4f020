import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.demo import running_demo

from butfor.demo import server as demo_server

COMMAND = [sys.executable, "-m", "butfor", "demo"]
ALL_SPAWNED, ALL_STARTED = "stock OpenTelemetry", "uses the SDK"

needs_proc = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="finds processes in /proc")


def living():
    """Each process's parent."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent, *_ = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if state != "Z":
            parents[int(stat.parent.name)] = int(parent)
    return parents


def children_of(demo):
    children = {pid for pid, parent in living().items() if parent == demo.process.pid}
    assert len(children) == 3
    return children


@needs_proc
def test_stopping_it_halfway_leaves_nothing_behind(tmp_path, server):
    own_model = {"BUTFOR_PROVIDER_URL": f"{server.url}/v1", "BUTFOR_PROVIDER_MODELS": "the-users-model"}
    with running_demo(tmp_path, until=ALL_STARTED, **own_model) as demo:
        children = children_of(demo)
        assert [one["model"] for one in demo.client.playground.models()] == ["the-users-model"]
        time.sleep(0.5)
        assert_it_stops(demo, signal.SIGINT, children)


@needs_proc
def test_so_does_closing_its_terminal_while_the_server_starts(tmp_path):
    with running_demo(tmp_path, until=ALL_SPAWNED) as demo:
        assert_it_stops(demo, signal.SIGHUP, children_of(demo))


def assert_it_stops(demo, stop, children):
    demo.process.send_signal(stop)
    assert demo.process.wait(60) == 130
    assert demo.process.stdout.read().strip() == ""
    assert not children & living().keys()
    assert list(demo.scratch.iterdir()) == []


@needs_proc
def test_killing_it_leaves_no_process_behind(tmp_path):
    with running_demo(tmp_path, until=ALL_SPAWNED) as demo:
        children = children_of(demo)
        demo.process.kill()
    deadline = time.monotonic() + 30
    while children & living().keys():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_it_refuses_a_folder_that_holds_something(tmp_path):
    (tmp_path / "records.sqlite").touch()
    refused = subprocess.run([*COMMAND, "--data-dir", tmp_path], capture_output=True, text=True, timeout=120)
    assert refused.returncode == 3
    assert "is not empty" in refused.stderr


def test_it_takes_another_port_when_the_usual_one_is_taken(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        taken = other_program.getsockname()[1]
        monkeypatch.setattr(demo_server, "USUAL_PORT", taken)
        with demo_server.launch(tmp_path, tmp_path / "data", None) as started:
            started.wait_until_ready()
            assert not started.client.url.endswith(f":{taken}")

        named = subprocess.run([*COMMAND, "--port", str(taken)], capture_output=True, text=True, timeout=60)
    assert named.returncode == 3
    assert f"Port {taken} is not free" in named.stderr
