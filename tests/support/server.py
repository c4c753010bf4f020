"""A real `butfor serve` process on a free loopback port."""

import os
import socket
import ssl
import time

import httpx

from support.forked import ForkedCommand
from support.spans import trace_request

ON_A_CLUSTER = os.environ.get("BUTFOR_TEST_SETUP") == "cluster"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("BUTFOR_")}


class RunningServer:
    """With BUTFOR_TEST_SETUP=cluster, making one gives a `support.cluster.RunningCluster`."""

    def __new__(cls, *_, **__):
        if cls is RunningServer and ON_A_CLUSTER:
            from support.cluster import RunningCluster

            return super().__new__(RunningCluster)
        return super().__new__(cls)

    def __init__(self, folder, **settings):
        self.data_dir = folder / "data"
        self.log = folder / "server.log"
        self.port, self.grpc_port = free_port(), free_port()
        certificate = settings.get("tls_cert")
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        trusted = ssl.create_default_context(cafile=certificate) if certificate else False
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=trusted)
        self.hashes_quickly = False
        self.settings = {f"BUTFOR_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self):
        return self.launch().wait_until_up()

    def launch(self):
        ports = ["--port", str(self.port), "--grpc-port", str(self.grpc_port)]
        arguments = ["serve", "--data-dir", str(self.data_dir), *ports]
        self.process = ForkedCommand(arguments, _environment() | self.settings, self.log, self.hashes_quickly)
        return self

    def wait_until_up(self):
        deadline = time.monotonic() + 90
        while self.process.is_alive() and time.monotonic() < deadline:
            try:
                self.http.get("/healthz")
                return self
            except httpx.TransportError:
                time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def send(self, *spans):
        """Export `support.spans.TestSpan`s as OTLP/JSON."""
        assert self.http.post("/v1/traces", json=trace_request(spans)).raise_for_status().json() == {}

    def get(self, path, **params):
        return self.http.get(f"/api/v1{path}", params=params).raise_for_status().json()

    def put(self, path, body):
        return self.http.put(f"/api/v1{path}", json=body).raise_for_status()

    def search(self, text):
        return [run["trace_id"] for run in self.get("/search", q=text)["items"]]

    def settle(self):
        """Wait until the background explanation has taken in all that was sent."""
        deadline = time.monotonic() + 120
        while self.get("/incidents")["lag_seconds"]:
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.4)  # each question takes from the jobs that it waits for


def refusal_to_start(folder, **settings):
    """What `butfor serve` says when these settings keep it from starting."""
    settings = {"data_dir": folder / "data", "port": free_port(), "grpc_port": 0} | settings
    environment = _environment() | {f"BUTFOR_{name.upper()}": str(value) for name, value in settings.items()}
    (log := folder / "refusal.log").write_text("")
    status = ForkedCommand(["serve"], environment, log).wait(90)
    said = log.read_text()
    assert (status, "Traceback" in said or "stack=" in said) == (3, False), said
    return said
