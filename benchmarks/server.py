"""How fast and how lean Butfor is, with MLflow beside it. docs/performance.md has the method. Linux only.

python benchmarks/server.py --mlflow PATH-TO-THE-MLFLOW-PROGRAM
python benchmarks/server.py --data-dir kept --spans 10000000 ingest reads
python benchmarks/server.py --url https://butfor.example.com ingest lag     (the key is BUTFOR_KEY)
"""

import argparse
import itertools
import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx
from load import BATCH_SPANS, make_load
from running import LocalProcess, Running, ScrapedProcess, free_port, started
from senders import Shared, over_http, sending
from stages import STAGES, Bench, Figure, tell

PEER_SPANS = 20 * BATCH_SPANS
PEER_SENDERS = 4
IDLE_SECONDS = 10


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add, known = parser.add_argument, ["start", *STAGES]
    add("stages", nargs="*", metavar="STAGE", help=f"any of {', '.join(known)}; default: all")
    add("--spans", type=int, default=1_000_000, help="for the stage ingest; default: 1000000")
    add("--mlflow", type=Path, metavar="PATH", help="the mlflow program, in an environment of its own")
    add("--data-dir", type=Path, metavar="DIR", help="keep the data here, and add to what it holds")
    add("--seconds", type=float, default=30, help="of pages and overload; lag takes four times that")
    add("--patience", type=float, default=math.inf, metavar="SECONDS", help="the longest wait for jobs")
    add("--rate", type=float, help="spans a second at full ingest, where the stage ingest is left out")
    add = parser.add_argument_group(
        "a server or cluster that is running; use a project of its own"
    ).add_argument
    add("--url", help="where its API is")
    add("--ingest", action="append", metavar="URL", help="where spans go, if elsewhere; repeat it")
    add("--grpc", metavar="HOST:PORT", help="its gRPC port, if that is without TLS")
    add("--watch", action="append", metavar="URL", help="a process to report on; default: those above")
    add("--pid", action="append", type=int, default=[], help="a local process to report on, such as a store")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(known):
        parser.error(f"there is no stage {min(unknown)}")
    if options.spans < 1 or options.seconds < 5:
        parser.error("--spans must be 1 or more, and --seconds 5 or more")
    if options.data_dir if options.url else options.ingest or options.grpc or options.watch:
        parser.error("--ingest, --grpc and --watch go with --url, and --data-dir does not")
    options.stages = options.stages or known
    return options


def measure_mlflow(program: Path) -> tuple[float, float]:
    """Its rate, and the seconds until it is ready. Like Butfor, it stores before it answers."""
    command = [str(program), "server", "--backend-store-uri", "sqlite:///mlflow.db", "--workers", "1"]
    environment = {
        "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
        "DO_NOT_TRACK": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    load = make_load(PEER_SPANS, seed=0)
    with started(command, "/health", environment) as server:
        url, headers = str(server.http.base_url), {"x-mlflow-experiment-id": "0"}
        connections = [over_http(url, headers) for _ in range(PEER_SENDERS)]
        with sending(list(zip(connections, itertools.repeat(Shared(load.requests))))) as progress:
            pass
    return load.spans / progress.acknowledged[-1], server.ready_seconds


def start(server: Running) -> Iterator[Figure]:
    yield Figure("Ready after", server.ready_seconds, "s", at_most=3)
    time.sleep(5)
    before = server.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    yield Figure("Idle, memory", server.memory_mib(), "MiB", at_most=400)
    yield Figure("Idle, CPU", 100 * (server.cpu_seconds() - before) / IDLE_SECONDS, "% of a core")


def measure(options: argparse.Namespace, stack: ExitStack) -> Iterator[Figure]:
    peer_rate = None
    if options.mlflow:  # first, while no background work of Butfor's can slow it
        peer_rate, ready_seconds = measure_mlflow(options.mlflow.absolute())
        yield Figure("MLflow is ready after", ready_seconds, "s")
        yield Figure("MLflow's ingest", peer_rate, "spans/s")
    processes: dict[str, LocalProcess | ScrapedProcess] = {}
    if options.url:
        key = os.environ.get("BUTFOR_KEY")
        headers = {"authorization": f"Bearer {key}"} if key else {}
        api = httpx.Client(base_url=options.url, headers=headers, timeout=300, trust_env=False)
        ingest_urls, grpc_address = options.ingest or [options.url], options.grpc
        metrics_key = os.environ.get("BUTFOR_METRICS_KEY")
        scraping = {"authorization": f"Bearer {metrics_key}"} if metrics_key else headers
        for url in options.watch or [options.url, *ingest_urls]:
            processes[url] = ScrapedProcess(
                httpx.Client(base_url=url, headers=scraping, timeout=60, trust_env=False)
            )
    else:
        folder, grpc_port = str(options.data_dir.absolute() if options.data_dir else "data"), free_port()
        command = [sys.executable, "-m", "butfor", "serve", "--data-dir", folder, "--grpc-port", grpc_port]
        processes["the server"] = server = stack.enter_context(started(command, "/healthz", {}))
        api, headers = server.http, {}
        ingest_urls, grpc_address = [str(api.base_url)], f"127.0.0.1:{grpc_port}"
        if "start" in options.stages:
            yield from start(server)
    for pid in options.pid:
        processes[f"{Path(f'/proc/{pid}/comm').read_text().strip()} {pid}"] = LocalProcess(pid)
    bench = Bench(
        api,
        ingest_urls,
        grpc_address,
        headers,
        processes,
        spans=options.spans,
        seconds=options.seconds,
        patience_seconds=options.patience,
        peer_rate=peer_rate,
        rate=options.rate,
    )
    for name, stage in STAGES.items():
        if name in options.stages:
            yield from stage(bench)
    bench.memory_mib()
    for name, process in processes.items():
        peak = process.memory_mib("VmHWM") if isinstance(process, Running) else bench.peaks_mib[name]
        yield Figure(
            f"Most memory, {name}", peak, "MiB", at_most=None if type(process) is LocalProcess else 1536
        )


def _number(value: float) -> str:
    return f"{value:,.1f}" if abs(value) < 30 and value % 1 else f"{value:,.0f}"


def _miss(figure: Figure) -> float:
    over = figure.value - figure.at_most if figure.at_most is not None else 0
    return max(over, (figure.at_least or -math.inf) - figure.value, 0)


def _cells(figure: Figure) -> tuple[str, ...]:
    bounds = ("≤", figure.at_most), ("≥", figure.at_least)
    target = "".join(f"{sign} {_number(bound)}" for sign, bound in bounds if bound is not None)
    verdict = f"missed by {_number(_miss(figure))}" if _miss(figure) else "met" if target else ""
    return figure.name, f"{_number(figure.value)} {figure.unit}", target, verdict


def print_table(figures: list[Figure]) -> None:
    rows = [("", "Measured", "Target", ""), *map(_cells, figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip())


def main() -> int:
    options, figures = parse_options(), []
    try:
        with ExitStack() as stack:
            for figure in measure(options, stack):
                figures.append(figure)
                tell(": ".join(_cells(figure)[:2]))
    except httpx.HTTPError as error:
        sys.exit(f"{error.request.url} failed: {str(error).splitlines()[0]}")
    finally:
        if figures:
            print_table(figures)
    return 1 if any(map(_miss, figures)) else 0


if __name__ == "__main__":
    sys.exit(main())
