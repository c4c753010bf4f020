"""What a backup costs a server under ingest, and how long a restore takes. Linux only.

python benchmarks/backup.py [--spans 100000] [--encrypted]
"""

import argparse
import os
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from load import make_load
from prometheus_client.parser import text_string_to_metric_families
from running import SENDERS, free_port, send, started

from butfor import Client


def resident_mib(http: httpx.Client) -> float:
    families = text_string_to_metric_families(http.get("/metrics").text)
    return (
        next(one for one in families if one.name == "process_resident_memory_bytes").samples[0].value / 2**20
    )


def export_seconds(http: httpx.Client) -> float:
    span = {"traceId": secrets.token_hex(16), "spanId": secrets.token_hex(8), "name": "probe"}
    began = time.perf_counter()
    http.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).raise_for_status()
    return time.perf_counter() - began


def measure(spans: int, settings: dict[str, str], folder: Path) -> None:
    butfor, backup = [sys.executable, "-m", "butfor"], folder / "backup.tar"
    command = [*butfor, "serve", "--data-dir", "data", "--grpc-port", free_port()]
    with started(command, "/healthz", settings | {"BUTFOR_SETTLE_SECONDS": "3600"}) as server:
        send(server, make_load(spans, 0, with_actions=True), SENDERS, {})
        usual, memory, waits = max(export_seconds(server.http) for _ in range(50)), [], []
        before, began = resident_mib(server.http), time.perf_counter()
        with Client(str(server.http.base_url), key="") as client, ThreadPoolExecutor() as pool:
            taking = pool.submit(client.backups.take, backup)
            while not taking.done():
                waits.append(export_seconds(server.http))
                memory.append(resident_mib(server.http))
        print(f"Backup: {taking.result()['bytes'] / 2**20:,.0f} MiB in {time.perf_counter() - began:.1f} s")
        print(f"Slowest export: {max(waits) * 1000:,.0f} ms during it, {usual * 1000:,.0f} ms before")
        print(f"Memory: {max(memory):,.0f} MiB at most during it, {before:,.0f} MiB before")
    began = time.perf_counter()
    restore = [*butfor, "restore", backup, "--data-dir", folder / "restored"]
    subprocess.run(restore, env=os.environ | settings, check=True, capture_output=True)
    print(f"Restore: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=100_000)
    parser.add_argument("--encrypted", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        key = {"BUTFOR_ENCRYPTION_KEY": secrets.token_hex(32)} if options.encrypted else {}
        measure(options.spans, key, Path(scratch))
