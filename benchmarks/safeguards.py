"""What sign-in, encryption and the ledger cost ingest. Linux only.

python benchmarks/safeguards.py [--spans 100000] [--rounds 3]
"""

import argparse
import secrets
import statistics
import sys
import time
from collections import defaultdict

from load import Load, make_load
from running import SENDERS, free_port, send, started


def measure(load: Load, is_guarded: bool) -> tuple[float, float]:
    """Spans a second, and the seconds that the ledger then needs to catch up."""
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", free_port()]
    admin_key = secrets.token_hex(32)
    guards = {"BUTFOR_ADMIN_KEY": admin_key, "BUTFOR_ENCRYPTION_KEY": secrets.token_hex(32)}
    with started(command, "/healthz", guards if is_guarded else {}) as server:
        signed = {}
        if is_guarded:
            server.http.headers["Authorization"] = f"Bearer {admin_key}"
            made = server.http.post("/api/v1/projects/default/keys", json={"role": "ingest"})
            signed["Authorization"] = f"Bearer {made.raise_for_status().json()['key']}"
        seconds = send(server, load, SENDERS, signed)
        sent_at = time.perf_counter()
        while server.http.get("/api/v1/ledger").json()["unsealed"]:
            time.sleep(0.5)
        return load.spans / seconds, time.perf_counter() - sent_at


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    stock, with_actions = make_load(options.spans, 0), make_load(options.spans, 0, with_actions=True)
    cases = {
        "open, nothing to seal": (stock, False),
        "sign-in and encryption, nothing to seal": (stock, True),
        "open, with evidence": (with_actions, False),
        "sign-in and encryption, with evidence": (with_actions, True),
    }
    results = defaultdict(list)
    for _ in range(options.rounds):
        for name, case in cases.items():
            results[name].append(measure(*case))
    medians = {
        name: [statistics.median(part) for part in zip(*found, strict=True)]
        for name, found in results.items()
    }
    plain_rate = next(iter(medians.values()))[0]
    for name, (rate, behind) in medians.items():
        print(f"{name}: {rate:,.0f} spans a second ({rate / plain_rate:.0%}); sealed {behind:.1f} s later")
