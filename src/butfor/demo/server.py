"""A server of the demo's own, in a child process."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from butfor.client import ButforError, Client

HOST = "127.0.0.1"
USUAL_PORT = 4318
START_SECONDS = 90
STOP_SECONDS = 15


@dataclass(frozen=True)
class DemoServer:
    client: Client
    process: subprocess.Popen[bytes]
    log: Path

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.client.is_ready():
                return
            time.sleep(0.05)
        raise self._failure("did not start")

    def serve(self) -> None:
        if self.process.wait():
            raise self._failure("stopped")

    def _failure(self, what: str) -> ButforError:
        last_lines = self.log.read_text(errors="replace").splitlines()[-5:]
        return ButforError(f"The demo's server {what}. {' '.join(last_lines).removeprefix('Error: ')}")


@contextmanager
def launch(data_dir: Path, port: int | None, log: Path) -> Iterator[DemoServer]:
    """Start a server, without waiting for it. It takes none of the user's BUTFOR_ settings."""
    chosen = _free_port(port or USUAL_PORT) or (None if port else _free_port(0))
    if chosen is None:
        raise ButforError(f"Port {port} is not free. Choose another, or leave --port out.")
    command = [sys.executable, "-P", "-m", "butfor", "serve", "--data-dir", str(data_dir)]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(chosen), "--grpc-port", "0"],
            env={name: value for name, value in os.environ.items() if not name.upper().startswith("BUTFOR_")},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        with Client(f"http://{HOST}:{chosen}", key="") as client:
            yield DemoServer(client, process, log)
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        finally:
            process.kill()


def _free_port(wanted: int) -> int | None:
    # Some systems let a bind to loopback succeed beside a server that listens on every address.
    with socket.socket() as caller:
        if wanted and caller.connect_ex((HOST, wanted)) == 0:
            return None
    with suppress(OSError), socket.create_server((HOST, wanted)) as listener:
        return int(listener.getsockname()[1])
    return None
