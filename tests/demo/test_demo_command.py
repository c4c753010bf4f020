import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from support.server import RunningServer, free_port

from butfor import Client
from butfor.demo import server as demo_server

COMMAND = [sys.executable, "-m", "butfor", "demo"]
FAULTS = {
    "A-1042": "downstream_ambiguity",
    "A-1046": "bad_input",
    "A-1053": "bad_input",
    "A-1034": "model_error",
}


def heed_signals():
    """A test run in the background, or under nohup, would pass on that these are ignored."""
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, signal.SIG_DFL)


@contextmanager
def serving(scratch, **settings):
    environment = os.environ | {"TMPDIR": str(scratch)} | settings
    command = [*COMMAND, "--port", str(free_port())]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, preexec_fn=heed_signals
    ) as process:
        try:
            output = ""
            while "Serving at" not in output and (line := process.stdout.readline()):
                output += line
            with Client(re.search(r"Serving at (\S+)\. ", output)[1], key="") as client:
                yield SimpleNamespace(process=process, output=output, client=client)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def users_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("real-data")


@pytest.fixture(scope="module")
def demo(tmp_path_factory, users_folder, server):
    users_settings = {
        "BUTFOR_DATA_DIR": str(users_folder),
        "BUTFOR_URL": server.url,
        "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
        "OTEL_SDK_DISABLED": "true",
    }
    with serving(tmp_path_factory.mktemp("scratch"), **users_settings) as running:
        yield running


def test_it_prints_the_explanation_that_the_server_gives(demo):
    (run,) = demo.client.runs("key.order = A-1042")
    assert demo.client.explanation(run["trace_id"])["root_cause"]["summary"] in demo.output
    assert demo.client.page_url(run["trace_id"], "explanation") in demo.output.splitlines()


def test_the_faulty_runs_and_no_others_get_a_cause_with_none_marked(demo):
    runs = list(demo.client.runs())
    causes = {
        run["keys"]["order"]: cause["category"]
        for run in runs
        if (cause := demo.client.explanation(run["trace_id"])["root_cause"])
    }
    assert causes == FAULTS
    assert len(runs) == 53
    assert all(run["review"] is None and run["usage"]["cost"] and run["session_id"] for run in runs)


def test_it_keeps_clear_of_the_users_data(demo, users_folder, server):
    assert list(users_folder.iterdir()) == []
    assert server.get("/runs", filter="service = larkspur-support")["items"] == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_stopping_it_leaves_nothing_behind(tmp_path, stop):
    with serving(tmp_path) as running:
        running.process.send_signal(stop)
        assert running.process.wait(30) == 0
        assert not running.client.is_ready()
    assert list(tmp_path.iterdir()) == []


def test_with_exit_and_a_folder_the_runs_can_be_served_again(tmp_path):
    command = [*COMMAND, "--exit", "--port", str(free_port()), "--data-dir", tmp_path / "data"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    with RunningServer(tmp_path) as again:
        assert again.search("A-1042")[0] in done.stdout

    repeated = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert repeated.returncode == 1
    assert "is not empty" in repeated.stderr


def test_it_takes_another_port_when_the_usual_one_is_taken(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        taken = other_program.getsockname()[1]
        monkeypatch.setattr(demo_server, "USUAL_PORT", taken)
        with demo_server.launch(tmp_path / "data", None, tmp_path / "log") as started:
            started.wait_until_ready()
            assert not started.client.url.endswith(f":{taken}")

        named = subprocess.run([*COMMAND, "--port", str(taken)], capture_output=True, text=True, timeout=60)
    assert named.returncode == 1
    assert f"Port {taken} is not free" in named.stderr
