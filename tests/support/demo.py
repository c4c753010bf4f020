"""A real `butfor demo` process."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from butfor import Client
from support.server import free_port


def heed_signals():
    """A test run in the background, or under nohup, would pass on that these are ignored."""
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, signal.SIG_DFL)


@contextmanager
def running_demo(scratch, until="Serving at", flags=(), **settings):
    port = free_port()
    with (
        subprocess.Popen(
            [sys.executable, "-m", "butfor", "demo", "--port", str(port), *flags],
            env=os.environ | {"TMPDIR": str(scratch), "COLUMNS": "200"} | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=heed_signals,
        ) as process,
        Client(f"http://127.0.0.1:{port}", key="") as client,
    ):
        try:
            output = ""
            while not re.search(until, output) and (line := process.stdout.readline()):
                output += line
            assert process.poll() is None, output
            yield SimpleNamespace(process=process, output=output, client=client, scratch=scratch)
        finally:
            process.terminate()
