"""How many runs a second a rule on history scores, and what an idle rule costs. Linux only.

python benchmarks/scoring.py [--spans 20000]
"""

import argparse
import sys
import time

from load import make_load
from running import Running, free_port, send, started

from butfor import Client

CHECKS = {
    "tools": {"type": "allowed_tools", "forbidden": ["issue_refund"]},
    "errors": {"type": "no_error"},
    "order": {"type": "argument", "tool": "*", "path": "order", "pattern": "^[A-Z]"},
}
IDLE_SECONDS = 20


def idle_share(server: Running) -> float:
    time.sleep(10)  # for the stores to finish merging
    before = server.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (server.cpu_seconds() - before) / IDLE_SECONDS


def measure(spans: int) -> None:
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", free_port()]
    with started(command, "/healthz", {}) as server, Client(str(server.http.base_url), key="") as client:
        send(server, load := make_load(spans, seed=0), 4, {})
        while server.http.get("/api/v1/incidents").json()["lag_seconds"]:
            time.sleep(2)
        print(f"Idle with no rule: {idle_share(server):.1%} of a core")
        for name, spec in CHECKS.items():
            client.evaluators.save(name, spec)

        began, cpu_before = time.perf_counter(), server.cpu_seconds()
        rule = client.rules.wait(client.rules.create(list(CHECKS), history=True)["id"], timeout=3600)
        seconds, cpu_seconds = time.perf_counter() - began, server.cpu_seconds() - cpu_before
        runs, progress = len(load.traces_by_order), rule["progress"]
        if (given := progress["passed"] + progress["failed"]) != runs * len(CHECKS):
            sys.exit(f"{runs} runs were sent, but {given} verdicts were given: {progress}")
        print(f"{runs:,} runs of {load.spans / runs:.0f} spans, {len(CHECKS)} checks each:")
        print(f"  {runs / seconds:,.0f} runs a second; {runs / cpu_seconds:,.0f} a second of its CPU")

        client.rules.create(list(CHECKS))
        print(f"Idle with a live rule: {idle_share(server):.1%} of a core")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=20_000)
    measure(parser.parse_args().spans)
