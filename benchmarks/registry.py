"""How long the registry takes for many runs, and whether it finds just what changed. Linux only.

python benchmarks/registry.py [--runs 100000]
"""

import argparse
import itertools
import json
import random
import sys
import time
from collections.abc import Iterator
from statistics import median
from urllib.parse import quote

from load import BATCH_SPANS, Load
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from running import Running, free_port, milliseconds, send, started

TOOLS = [f"read_record_{number}" for number in range(10)]
# In the second release, the first tool needs one more argument.
REQUIRED = {"1.0": ["id"], "1.1": ["id", "reason"]}
RULES = "Check each order first, and keep to the refund policy.\n" * 10


def definitions(release: str) -> str:
    properties = {"id": {"type": "string"}, "reason": {"type": "string"}}
    return json.dumps(
        [
            {
                "type": "function",
                "name": name,
                "description": "Read one record.",
                "parameters": {"type": "object", "properties": properties, "required": required},
            }
            for name, required in zip(TOOLS, [REQUIRED[release], *[["id"]] * 9], strict=True)
        ]
    )


def run(chance: random.Random, start_ns: int, offered: str) -> Iterator[Span]:
    """No two runs have the same system prompt, which is the registry's most costly case."""
    prompt = f"You serve customer {chance.randbytes(6).hex()} today.\n{RULES}"
    steps = [
        {"operation.name": "invoke_agent", "agent.name": "support"},
        {
            "operation.name": "chat",
            "request.model": "gpt-4o-mini",
            "system_instructions": json.dumps([{"type": "text", "content": prompt}]),
            "tool.definitions": offered,
        },
        {"operation.name": "execute_tool", "tool.name": chance.choice(TOOLS)},
    ]
    trace_id, root_id = chance.randbytes(16), chance.randbytes(8)
    for place, step in enumerate(steps):
        ids = {"span_id": chance.randbytes(8), "parent_span_id": root_id} if place else {"span_id": root_id}
        span = Span(trace_id=trace_id, name=step["operation.name"], **ids)
        span.start_time_unix_nano = start_ns + place * 10**6
        span.end_time_unix_nano = span.start_time_unix_nano + (10**5 if place else 10**7)
        for key, value in step.items():
            span.attributes.add(key=f"gen_ai.{key}", value={"string_value": value})
        yield span


def make_load(runs: int) -> Load:
    chance, load = random.Random(0), Load()
    starts = itertools.count(time.time_ns() - runs * 10**9, 10**9)
    for release in REQUIRED:
        offered = definitions(release)
        waiting = (span for _ in range(runs // 2) for span in run(chance, next(starts), offered))
        while batch := list(itertools.islice(waiting, BATCH_SPANS)):
            request = ExportTraceServiceRequest()
            sent = request.resource_spans.add()
            sent.resource.attributes.add(key="service.version", value={"string_value": release})
            sent.scope_spans.add(spans=batch)
            load.requests.append(request.SerializeToString())
    return load


def report(server: Running, runs: int) -> None:
    draft = server.http.get("/api/v1/manifests/draft?agent=support&release=1.0").json()
    server.http.post("/api/v1/manifests", json=draft | {"release": "1.1"}).raise_for_status()
    compared = server.http.get("/api/v1/agent/comparison?name=support").json()
    drift = server.http.get("/api/v1/manifests/drift?agent=support&release=1.1").json()["drift"]
    changes, drifted = (
        [(one["name"], one[what]) for one in found]
        for found, what in ((compared["changes"], "details"), (drift, "runs"))
    )
    if (changes, drifted) != ([(TOOLS[0], ["`reason` became required"])], [(TOOLS[0], runs // 2)]):
        sys.exit(f"One schema changed in {runs // 2} runs, but the registry has {changes} and {drifted}")
    for name, path in {
        "The agents": "/agents",
        "A release": "/agent?name=support",
        "A comparison": "/agent/comparison?name=support",
        "Drift": "/manifests/drift?agent=support&release=1.1",
        "A version's runs": "/runs?filter=" + quote(drift[0]["filter"]),
    }.items():
        print(f"  {name}: {median(milliseconds(server, [path] * 5)):,.0f} ms")


def measure(runs: int) -> None:
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", free_port()]
    load = make_load(runs)
    with started(command, "/healthz", {}) as server:
        send(server, load, 2, {})
        began = time.perf_counter()
        while server.http.get("/api/v1/agents").json()["lag_seconds"]:
            time.sleep(10)
        print(f"{runs:,} runs, all registered {time.perf_counter() - began:.0f} s after the last was sent")
        report(server, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    measure(parser.parse_args().runs)
