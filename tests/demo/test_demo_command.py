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
ALL_STARTED = "uses the SDK"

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
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_stopping_it_halfway_leaves_nothing_behind(tmp_path, stop):
    with running_demo(tmp_path, until=ALL_STARTED) as demo:
        children = children_of(demo)
        time.sleep(1)
        demo.process.send_signal(stop)
        assert demo.process.wait(60) == 130
        assert demo.process.stdout.read().strip() == ""
    assert not children & living().keys()
    assert list(tmp_path.iterdir()) == []


@needs_proc
def test_killing_it_leaves_no_process_behind(tmp_path):
    with running_demo(tmp_path, until=ALL_STARTED) as demo:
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
