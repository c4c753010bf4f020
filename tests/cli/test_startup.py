import socket
import subprocess
import sys

from typer.testing import CliRunner

from butfor.cli import app, groups


def test_the_command_loads_nothing_slow_before_it_runs():
    code = "import sys, butfor.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "butfor.cli.serve" in loaded
    assert not loaded & {"butfor.server", "butfor.client", "httpx", "opentelemetry", "rich.console"}


def test_a_call_builds_only_its_own_command():
    groups._built.cache_clear()
    assert "--project" in CliRunner().invoke(app, ["datasets", "list", "--help"]).stdout
    assert groups._built.cache_info().currsize == 1


def test_serve_on_a_taken_port_names_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        port = str(other_program.getsockname()[1])
        options = ["--data-dir", tmp_path, "--port", port, "--grpc-port", "0"]
        command = [sys.executable, "-m", "butfor", "serve", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 3
    assert port in done.stderr
    assert "Traceback" not in done.stderr
