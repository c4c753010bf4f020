"""How long a dashboard of 30 days takes, and whether it counts all that was sent. Linux only.

python benchmarks/metrics.py [--spans 1000000]
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import median

from load import BATCH_SPANS, Load
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from running import free_port, send, started

REQUESTS = 15
DAYS = 30
SPANS_A_RUN = 10
MODELS = ("gpt-4o", "gpt-4o-mini", "claude-sonnet-4-5")
CHARTS = {
    "Runs": [{"metric": "runs", "split": "workflow"}],
    "Error rate": [{"metric": "error_rate"}],
    "Run latency": [{"metric": "run_latency", "percentile": p} for p in (50, 95, 99)],
    "Model latency": [{"metric": "model_latency", "split": "model"}],
    "Time to first token": [{"metric": "time_to_first_token", "percentile": p} for p in (50, 95)],
    "Tokens": [{"metric": name} for name in ("input_tokens", "cached_tokens", "output_tokens")],
    "Cost by model": [{"metric": "cost", "split": "model"}],
    "Cost by user": [{"metric": "cost", "split": "user"}],
    "Tool failures": [{"metric": "tool_failures", "split": "tool"}],
    "Tool retries": [{"metric": "tool_retries"}],
    "Denials and escalations": [{"metric": "denials"}, {"metric": "escalations"}],
    "Final states": [{"metric": "final_states", "split": "final_state"}],
}


def steps(chance: random.Random, made: Counter[str]) -> Iterator[dict[str, str | int | float]]:
    yield {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": f"workflow-{chance.randrange(6)}",
        "user.id": f"user-{chance.randrange(20_000)}",
    }
    for place in range(1, SPANS_A_RUN):
        if place % 2:
            made["input_tokens"] += (tokens := chance.randint(200, 4000))
            yield {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": chance.choice(MODELS),
                "gen_ai.usage.input_tokens": tokens,
                "gen_ai.usage.output_tokens": chance.randint(10, 500),
                "gen_ai.response.time_to_first_chunk": chance.uniform(0.1, 0.9),
            }
        else:
            made["tool_calls"] += 1
            yield {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": f"get_{chance.randrange(20)}"}


def run(chance: random.Random, start_ns: int, made: Counter[str]) -> Iterator[Span]:
    trace_id, root_id = chance.randbytes(16), chance.randbytes(8)
    for place, attributes in enumerate(steps(chance, made)):
        ids = {"span_id": chance.randbytes(8), "parent_span_id": root_id} if place else {"span_id": root_id}
        span = Span(trace_id=trace_id, name="step", start_time_unix_nano=start_ns + place * 10**9, **ids)
        span.end_time_unix_nano = span.start_time_unix_nano + int(chance.lognormvariate(20, 0.5))
        span.status.code = Status.STATUS_CODE_ERROR if chance.random() < 0.02 else Status.STATUS_CODE_UNSET
        for key, value in attributes.items():
            field = {str: "string_value", int: "int_value", float: "double_value"}[type(value)]
            span.attributes.add(key=key, value={field: value})
        yield span


def make_load(runs: int) -> tuple[Load, Counter[str]]:
    chance, load, made = random.Random(0), Load(), Counter(runs=runs)
    whole_ns = (DAYS * 86_400 - 7200) * 10**9
    first_ns = time.time_ns() - whole_ns - 60 * 10**9
    waiting = (span for n in range(runs) for span in run(chance, first_ns + n * whole_ns // runs, made))
    while batch := list(itertools.islice(waiting, BATCH_SPANS)):
        request = ExportTraceServiceRequest()
        request.resource_spans.add().scope_spans.add(spans=batch)
        load.requests.append(request.SerializeToString())
    return load, made


def measure(spans: int) -> None:
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", free_port()]
    load, made = make_load(spans // SPANS_A_RUN)
    since = (datetime.now(UTC) - timedelta(days=DAYS)).isoformat()
    with started(command, "/healthz", {}) as server:

        def ask(questions: list[dict]) -> list[dict]:
            body = {"questions": [question | {"since": since} for question in questions]}
            return server.http.post("/api/v1/metrics/query", json=body).raise_for_status().json()["answers"]

        send(server, load, 2, {})
        while server.http.get("/api/v1/incidents").json()["lag_seconds"]:
            time.sleep(5)
        counted = {answer["metric"]: answer["total"] for answer in ask([{"metric": name} for name in made])}
        if counted != made:
            sys.exit(f"{dict(made)} were sent, but the metrics count {counted}")
        print(f"{spans:,} spans in {made['runs']:,} runs over {DAYS} days, all counted")
        everything = [question for questions in CHARTS.values() for question in questions]
        for name, questions in {f"All {len(CHARTS)} charts at once": everything, **CHARTS}.items():
            cpu_before, times = server.cpu_seconds(), []
            for _ in range(REQUESTS):
                began = time.perf_counter()
                ask(questions)
                times.append((time.perf_counter() - began) * 1000)
            cpu_ms = (server.cpu_seconds() - cpu_before) * 1000 / REQUESTS
            print(f"  {name}: {median(times):,.0f} ms, {cpu_ms:,.0f} ms of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    measure(parser.parse_args().spans)
