import socket
import subprocess
import sys
from pathlib import Path

from typer.main import get_command

from butfor.cli import app

DOCS = Path(__file__).parents[2] / "docs"


def test_the_command_loads_nothing_slow_before_it_runs():
    code = "import sys, butfor.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "butfor.cli.serve" in loaded
    assert not loaded & {"butfor.server", "butfor.client", "httpx", "opentelemetry", "rich.console"}


def test_serve_on_a_taken_port_names_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        port = str(other_program.getsockname()[1])
        options = ["--data-dir", tmp_path, "--port", port, "--grpc-port", "0"]
        command = [sys.executable, "-m", "butfor", "serve", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert port in done.stderr
    assert "Traceback" not in done.stderr


def test_every_command_and_flag_is_in_the_reference():
    def names(command, path):
        yield path
        yield from (flag for option in command.params for flag in option.opts if flag.startswith("--"))
        for name, subcommand in getattr(command, "commands", {}).items():
            yield from names(subcommand, f"{path} {name}")

    reference = "".join(page.read_text() for page in DOCS.glob("cli*.md"))
    assert [name for name in names(get_command(app), "butfor") if name not in reference] == []
