"""Butfor's outage is not the application's."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from butfor import Client

APP = Path(__file__).with_name("prompted_app.py")


@contextmanager
def application(url, folder):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BUTFOR_")}
    environment["BUTFOR_SPOOL_DIR"] = str(folder)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, APP, url], env=environment, **pipes) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        try:
            yield ask
        finally:
            process.kill()


def until(found):
    deadline = time.monotonic() + 60
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def test_an_application_keeps_running_on_its_cached_prompt_with_the_server_stopped(own_server, tmp_path):
    with Client(own_server.url, key="") as client, application(own_server.url, tmp_path / "app") as ask:
        for text in ("Greet {{who}} warmly.", "Greet {{who}} briefly."):
            client.prompts.save("greeting", text=text)
        client.prompts.label("greeting", "production", 1)
        assert ask("greeting Ada") == "1 server GREET ADA WARMLY."
        (run,) = until(lambda: list(client.runs("artifact.prompt.greeting = 1")))
        assert run["keys"] == {"who": "Ada"}
        client.prompts.label("greeting", "production", 2)
        until(lambda: ask("greeting Bo") == "2 server GREET BO BRIEFLY.")

        own_server.kill()
        assert ask("greeting Cy").endswith(" GREET CY BRIEFLY.")
        until(lambda: ask("greeting Cy") == "2 stale GREET CY BRIEFLY.")

    with application(own_server.url, tmp_path / "app") as ask:
        assert ask("greeting Di") == "2 stale GREET DI BRIEFLY."
        assert ask("never-fetched Di") == "None fallback SAY HELLO TO DI."
