"""Speed and memory of `butfor export`, for a tenth of the runs and for all of them. Linux only.

python benchmarks/export.py [--spans 250000]
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

from load import make_load
from running import ROUND_SPANS, SENDERS, Running, send, started

FILES = {"spans": ("jsonl", "parquet", "otlp.jsonl"), "runs": ("csv",)}


def measure(server: Running, subject: str, ending: str, condition: str, rows: int) -> None:
    path = server.folder / f"{subject}.{ending}"
    arguments = ["export", subject, condition, "--output", str(path), "--url", str(server.http.base_url)]
    began, cpu_before, before = time.perf_counter(), server.cpu_seconds(), server.memory_mib()
    command = subprocess.Popen([sys.executable, "-m", "butfor", *arguments], stderr=subprocess.DEVNULL)
    server_peak = command_peak = 0.0
    while command.poll() is None:
        server_peak = max(server_peak, server.memory_mib())
        with suppress(KeyError):  # it has just ended
            command_peak = replace(server, pid=command.pid).memory_mib("VmHWM")
        time.sleep(0.05)
    seconds, cpu_seconds = time.perf_counter() - began, server.cpu_seconds() - cpu_before
    if ending == "jsonl":
        with path.open("rb") as file:
            if (written := sum(1 for _ in file)) != rows:
                sys.exit(f"{rows} {subject} were sent, but {written} were exported")
    size = path.stat().st_size / 2**20
    print(f"{rows:,} {subject} as {ending}: {size:,.0f} MiB, {rows / seconds:,.0f} a second")
    print(f"  server: {cpu_seconds:.1f} s of CPU, from {before:.0f} to at most {server_peak:.0f} MiB")
    print(f"  command: at most {command_peak:.0f} MiB", flush=True)
    path.unlink()


def wait_until_idle(server: Running) -> None:
    before = -1.0
    while server.cpu_seconds() - before > 0.3:
        before = server.cpu_seconds()
        time.sleep(6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=250_000)
    wanted = parser.parse_args().spans
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", "0"]
    with started(command, "/healthz", {"BUTFOR_SETTLE_SECONDS": "86400"}) as server:
        for seed, done in enumerate(range(0, wanted, ROUND_SPANS)):
            send(server, make_load(min(ROUND_SPANS, wanted - done), seed), SENDERS, {})
        wait_until_idle(server)
        spans_a_run = server.http.get("/api/v1/runs").json()["items"][0]["spans"]
        for subject, endings in FILES.items():
            for ending in endings:
                for condition in ("trace ~ 00", ""):
                    runs = server.http.get("/api/v1/runs/overview", params={"filter": condition}).json()[
                        "runs"
                    ]
                    measure(
                        server, subject, ending, condition, runs * (spans_a_run if subject == "spans" else 1)
                    )


if __name__ == "__main__":
    main()
