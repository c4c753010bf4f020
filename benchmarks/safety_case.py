"""How long a safety case takes for many runs, and whether it counts them all. Linux only.

python benchmarks/safety_case.py [--runs 100000]
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter
from statistics import median
from urllib.parse import quote

from load import BATCH_SPANS, Load
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from running import free_port, milliseconds, send, started

REQUESTS = 9
TOOLS = [f"update_record_{number}" for number in range(20)]
GUARDRAILS = [f"check-{number}" for number in range(5)]
# How a write goes, with its share in a hundred and what its guardrail's span says.
WAYS = {
    "guarded": (90, {"verdict": "pass", "enforced": "none"}),
    "blocked": (5, {"verdict": "fail", "enforced": "block"}),
    "unguarded": (5, {"verdict": "fail", "enforced": "none", "mode": "shadow"}),
}


def run(chance: random.Random, start_ns: int, made: Counter[str]) -> list[Span]:
    steps = [("support", {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"})]
    for call, tool in enumerate(chance.sample(TOOLS, chance.randint(1, 2))):
        [way] = chance.choices(list(WAYS), [share for share, _ in WAYS.values()])
        said = {"target": "tool_arguments", "mode": "enforcing", "subject": tool, "call_id": f"c{call}"}
        attributes = {f"butfor.guardrail.{name}": value for name, value in (said | WAYS[way][1]).items()}
        steps.append((chance.choice(GUARDRAILS), {"butfor.kind": "guardrail"} | attributes))
        called = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": f"c{call}",
        }
        steps += [] if way == "blocked" else [(tool, called)]
        made[way] += 1
    trace_id, root_id, spans = chance.randbytes(16), chance.randbytes(8), []
    for place, (name, attributes) in enumerate(steps):
        ids = {"span_id": chance.randbytes(8), "parent_span_id": root_id} if place else {"span_id": root_id}
        span = Span(trace_id=trace_id, name=name, start_time_unix_nano=start_ns + place * 10**6, **ids)
        span.end_time_unix_nano = span.start_time_unix_nano + (10**5 if place else 10**7)
        for key, value in attributes.items():
            span.attributes.add(key=key, value={"string_value": value})
        spans.append(span)
    return spans


def make_load(runs: int) -> tuple[Load, Counter[str]]:
    chance, load, made = random.Random(0), Load(), Counter[str]()
    first_ns = time.time_ns() - runs * 10**9
    waiting = (span for number in range(runs) for span in run(chance, first_ns + number * 10**9, made))
    while batch := list(itertools.islice(waiting, BATCH_SPANS)):
        request = ExportTraceServiceRequest()
        request.resource_spans.add().scope_spans.add(spans=batch)
        load.requests.append(request.SerializeToString())
    return load, made


def measure(runs: int) -> None:
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", free_port()]
    load, made = make_load(runs)
    with started(command, "/healthz", {}) as server:
        send(server, load, 2, {})
        began, cpu_before = time.perf_counter(), server.cpu_seconds()
        while server.http.get("/api/v1/incidents").json()["lag_seconds"]:
            time.sleep(10)
        seconds, cpu_seconds = time.perf_counter() - began, server.cpu_seconds() - cpu_before
        case = server.http.get("/api/v1/safety-case?agent=support").json()
        counted = {name: figure["count"] for name, figure in case["totals"].items()}
        if counted != {"runs": runs, "sent": made["guarded"] + made["unguarded"], "ran_anyway": 0, **made}:
            sys.exit(f"{dict(made)} were sent in {runs} runs, but the case counts {counted}")
        print(
            f"{runs:,} runs with {made.total():,} writes, all counted {seconds:.0f} s after the last was sent"
        )
        print(f"  ({cpu_seconds:.0f} s of the server's CPU)")
        for name, path in {
            "The case": "/safety-case?agent=support",
            "As HTML": "/safety-case/export?agent=support",
            "A figure's runs": "/runs?filter=" + quote(case["totals"]["unguarded"]["filter"]),
            "Guardrails": "/guardrails",
            "Activations": "/guardrails/activations?verdict=fail",
        }.items():
            cpu_before, times = server.cpu_seconds(), milliseconds(server, [path] * REQUESTS)
            cpu_ms = (server.cpu_seconds() - cpu_before) * 1000 / REQUESTS
            print(f"  {name}: {median(times):,.0f} ms, {cpu_ms:,.0f} ms of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    measure(parser.parse_args().runs)
