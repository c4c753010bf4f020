import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.demo import running_demo
from support.server import RunningServer, free_port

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


def test_with_exit_and_a_folder_the_runs_can_be_served_again(tmp_path):
    command = [*COMMAND, "--exit", "--port", str(free_port()), "--data-dir", tmp_path / "data"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    with RunningServer(tmp_path) as again:
        (trace_id,) = again.search("A-2016")
        assert trace_id in done.stdout
        assert again.get(f"/traces/{trace_id}/explanation")["actions"][0]["final_state"] == "duplicated"

    repeated = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert repeated.returncode == 1
    assert "is not empty" in repeated.stderr


def test_it_takes_another_port_when_the_usual_one_is_taken(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        taken = other_program.getsockname()[1]
        monkeypatch.setattr(demo_server, "USUAL_PORT", taken)
        with demo_server.launch(tmp_path, tmp_path / "data", None) as started:
            started.wait_until_ready()
            assert not started.client.url.endswith(f":{taken}")

        named = subprocess.run([*COMMAND, "--port", str(taken)], capture_output=True, text=True, timeout=60)
    assert named.returncode == 1
    assert f"Port {taken} is not free" in named.stderr
