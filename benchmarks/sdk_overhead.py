"""What one span costs the thread that makes it: Butfor's SDK beside bare OpenTelemetry, Langfuse and MLflow.

    python benchmarks/sdk_overhead.py

Each contender has a process of its own and exports to a sink on loopback. They take turns, a round each.
The figure is the calling thread's CPU time in the best round, which other load on the machine disturbs
least. The two peers take part if they are installed. The exit status is 1 if Butfor is over its limit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from typing import Any

LIMIT = 1.5
SPANS_IN_A_ROUND = 500  # well within every contender's queue, so that none gains by dropping spans
CASES = ("empty block", "decorated call")

Contender = tuple[Callable[[str], Any], Callable[[Any], Any], Callable[[], object]]


def lookup_order(order: str, customer: str) -> dict[str, object]:
    return {"order": order, "customer": customer, "total": "12.50", "items": ["lamp", "bulb"]}


def opentelemetry(url: str) -> Contender:
    """Its decorator records no arguments and no result."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    tracer = provider.get_tracer("benchmark")
    return tracer.start_as_current_span, tracer.start_as_current_span("lookup_order"), provider.force_flush


def butfor(url: str, purpose: str = "", joins: bool = False) -> Contender:
    from opentelemetry.sdk.trace import TracerProvider

    import butfor

    provider = TracerProvider() if joins else None
    butfor.init(url=url, content_purpose=purpose, spool_dir="spool", tracer_provider=provider)
    return butfor.step, butfor.tool, butfor.flush


def langfuse(url: str) -> Contender:
    from langfuse import Langfuse, observe

    client = Langfuse(public_key="pk-lf-benchmark", secret_key="sk-lf-benchmark", base_url=url)
    return lambda name: client.start_as_current_observation(name=name), observe, client.flush


def mlflow(url: str) -> Contender:
    os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = f"{url}/v1/traces"
    os.environ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] = "http/protobuf"
    os.environ["MLFLOW_TRACKING_URI"] = url
    import mlflow

    return mlflow.start_span, mlflow.trace, lambda: time.sleep(0.1)


CONTENDERS: dict[str, tuple[str, Callable[[str], Contender]]] = {
    "OpenTelemetry": ("opentelemetry", opentelemetry),
    "Butfor": ("butfor", butfor),
    "Butfor, content on": ("butfor", lambda url: butfor(url, "benchmark")),
    "Butfor, joined": ("butfor", lambda url: butfor(url, joins=True)),
    "Langfuse": ("langfuse", langfuse),
    "MLflow": ("mlflow", mlflow),
}


def contend(name: str, url: str) -> None:
    """Answer each case that is named on standard input with the nanoseconds that one span took."""
    block, decorate, flush = CONTENDERS[name][1](url)
    decorated = decorate(lookup_order)
    for case in sys.stdin:
        with block("request"):
            began = time.thread_time_ns()
            if case.strip() == "empty block":
                for _ in range(SPANS_IN_A_ROUND):
                    with block("work"):
                        pass
            else:
                for _ in range(SPANS_IN_A_ROUND):
                    decorated("A-1042", customer="u-17")
            spent = time.thread_time_ns() - began
        flush()
        print(spent / SPANS_IN_A_ROUND, flush=True)


class Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def measure(url: str, folder: str, rounds: int) -> dict[str, dict[str, float]]:
    foreign = ("BUTFOR_", "OTEL_", "LANGFUSE_", "MLFLOW_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    environment |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "NO_PROXY": "127.0.0.1"}
    processes = {
        name: subprocess.Popen(
            [sys.executable, __file__, "--contender", name, url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            cwd=folder,
            env=environment,
        )
        for name, (module, _) in CONTENDERS.items()
        if find_spec(module)
    }
    best = {name: dict.fromkeys(CASES, float("inf")) for name in processes}
    for _ in range(rounds):
        for case in CASES:
            for name, process in processes.items():
                assert process.stdin and process.stdout
                process.stdin.write(case + "\n")
                best[name][case] = min(best[name][case], float(process.stdout.readline()))
    for process in processes.values():
        process.communicate()
    return best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--contender", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contender:
        contend(*options.contender)
        return 0
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        best = measure(f"http://127.0.0.1:{sink.server_port}", folder, options.rounds)
        sink.shutdown()
    bare = best["OpenTelemetry"]
    print(f"{'':20}" + "".join(f"{case:>22}" for case in CASES))
    for name, costs in best.items():
        cells = (f"{costs[case] / 1000:.1f} µs  {costs[case] / bare[case]:5.2f}x" for case in CASES)
        print(f"{name:20}" + "".join(f"{cell:>22}" for cell in cells))
    ours = [costs for name, costs in best.items() if name.startswith("Butfor")]
    return int(any(costs[case] > LIMIT * bare[case] for costs in ours for case in CASES))


if __name__ == "__main__":
    sys.exit(main())
