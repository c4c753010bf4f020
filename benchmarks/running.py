"""Servers for the benchmarks: starting one, watching what it uses, and never leaving it behind."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from load import Load

SENDERS = 16
ROUND_SPANS = 100_000

_STOP_SECONDS = 30
# Its input closes however the benchmark ends, even by SIGKILL.
_UNDERTAKER = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


@dataclass
class LocalProcess:
    pid: int

    def memory_mib(self, field: str = "VmRSS") -> float:
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines()
        )
        return int(status[field].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class ScrapedProcess:
    """A Butfor process on any machine."""

    http: httpx.Client

    def _metric(self, name: str) -> float:
        lines = self.http.get("/metrics").raise_for_status().text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))

    def memory_mib(self) -> float:
        return self._metric("process_resident_memory_bytes") / 2**20

    def cpu_seconds(self) -> float:
        return self._metric("process_cpu_seconds_total")


@dataclass
class Running(LocalProcess):
    http: httpx.Client
    folder: Path
    ready_seconds: float


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def _await_answer(process: subprocess.Popen[bytes], http: httpx.Client, path: str, log: Path) -> None:
    while process.poll() is None:
        with suppress(httpx.TransportError):
            http.get(path)
            return
        time.sleep(0.05)
    sys.exit(f"{log.read_text()[-2000:]}\nThe server did not start.")


@contextmanager
def started(command: list[str], health: str, environment: dict[str, str]) -> Iterator[Running]:
    """In an empty working folder, and with none of the caller's settings for Butfor."""
    port = free_port()
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BUTFOR_")}
    with tempfile.TemporaryDirectory() as folder, http, (log := Path(folder, "log")).open("w") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", port],
            cwd=folder,
            env=inherited | environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with (
            process,
            subprocess.Popen(
                [sys.executable, "-c", _UNDERTAKER, str(process.pid)],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ),
        ):
            _await_answer(process, http, health, log)
            yield Running(process.pid, http, Path(folder), time.perf_counter() - began)
            process.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)


def send(server: Running, load: Load, senders: int, headers: dict[str, str]) -> float:
    """Seconds until every request is acknowledged."""
    headers = headers | {"Content-Type": "application/x-protobuf"}

    def post(body: bytes) -> None:
        while (reply := server.http.post("/v1/traces", content=body, headers=headers)).status_code == 503:
            time.sleep(1)
        reply.raise_for_status()

    began = time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(post, load.requests))
    return time.perf_counter() - began


def milliseconds(server: Running, paths: Iterable[str]) -> list[float]:
    replies = (server.http.get(f"/api/v1{path}").raise_for_status() for path in paths)
    return [1000 * reply.elapsed.total_seconds() for reply in replies]
