"""What `server.py` measures. Each stage gives figures, and leaves its spans in the server."""

import gzip
import itertools
import logging
import math
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from statistics import median
from typing import Any

import httpx
from load import BATCH_SPANS, ORDER, Traffic, make_load, words
from running import SENDERS, LocalProcess, ScrapedProcess
from senders import Connection, Sending, Shared, over_grpc, over_http, sending

DAYS = 30
MILLION = 1_000_000
READS = 25
TOO_MANY_SENDERS = 10 * SENDERS
STOCK_EXPORTERS = 8
READ_TARGETS_MS = {
    "A trace": 30,
    "A search for an order": 40,
    "The run list": 50,
    "A search for a word": 200,
    "An explanation": 150,
    "A dashboard of 30 days": 300,
}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None


@dataclass
class Bench:
    api: httpx.Client
    ingest_urls: list[str]
    grpc_address: str | None
    headers: dict[str, str]
    processes: dict[str, LocalProcess | ScrapedProcess]
    spans: int
    seconds: float  # of each stage that holds a load
    patience_seconds: float
    peer_rate: float | None
    rate: float | None  # in spans a second, once `ingest` has found it
    peaks_mib: dict[str, float] = field(default_factory=dict)

    @cached_property
    def traffic(self) -> Traffic:
        return Traffic()

    def get(self, path: str, **parameters: Any) -> Any:
        return self.api.get(f"/api/v1{path}", params=parameters).raise_for_status().json()

    def connections(self, count: int, **headers: str) -> list[Connection]:
        urls = itertools.islice(itertools.cycle(self.ingest_urls), count)
        return [over_http(url, self.headers | headers) for url in urls]

    def sending(self, requests: Iterable[bytes], senders: int = SENDERS) -> Any:
        return sending(list(zip(self.connections(senders), itertools.repeat(Shared(requests)))))

    def live_requests(self) -> Iterator[bytes]:
        return self.traffic.requests(time.time_ns() - 600 * 10**9, 10**9 / (self.rate or 10_000))

    def lag_seconds(self) -> float:
        """Explaining comes after listing, so it trails the furthest."""
        return float(self.get("/incidents", limit=1)["lag_seconds"])

    def catch_up(self) -> None:
        deadline = time.monotonic() + self.patience_seconds
        while (lag := self.lag_seconds()) and time.monotonic() < deadline:
            tell(f"waiting for the background work, which is {lag:,.0f} s behind")
            time.sleep(min(max(lag / 20, 2), 15))

    def memory_mib(self) -> float:
        """Of the largest process. Each look counts towards the peaks."""
        now = {name: process.memory_mib() for name, process in self.processes.items()}
        self.peaks_mib |= {name: max(mib, self.peaks_mib.get(name, 0)) for name, mib in now.items()}
        return max(now.values())

    @contextmanager
    def timing_processors(self) -> Iterator[dict[str, float]]:
        seconds = {name: -process.cpu_seconds() for name, process in self.processes.items()}
        yield seconds
        for name, process in self.processes.items():
            seconds[name] += process.cpu_seconds()


def tell(news: str) -> None:
    print(f"  {news}", file=sys.stderr, flush=True)


def _per_span(when: str, seconds: dict[str, float], spans: int) -> Iterator[Figure]:
    return (Figure(f"CPU a span {when}, {name}", used / spans * 1e6, "µs") for name, used in seconds.items())


def _watch(bench: Bench, progress: Sending, seconds: float, look: Callable[[], float]) -> list[float]:
    """Looks once a second, and then stops the senders."""
    seen = []
    while not progress.stop.wait(1) and time.perf_counter() - progress.began < seconds:
        bench.memory_mib()
        seen.append(look())
    progress.stop.set()
    return seen


def _rate(progress: Sending, since: float = 0, until: float = math.inf) -> float:
    until = min(until, progress.acknowledged[-1])
    return sum(since < at <= until for at in progress.acknowledged) * BATCH_SPANS / (until - since)


def ingest(bench: Bench) -> Iterator[Figure]:
    """Without a pause, so that the merges are paid for. The runs are dated over the last 30 days."""
    count = math.ceil(bench.spans / BATCH_SPANS)
    spans, period_ns = count * BATCH_SPANS, (DAYS * 86_400 - 7200) * 10**9
    requests = bench.traffic.requests(time.time_ns() - period_ns - 3600 * 10**9, period_ns / spans)
    before = bench.get("/stats")["spans"]
    with bench.timing_processors() as used, bench.sending(itertools.islice(requests, count)) as progress:
        for look in itertools.count(1):
            if len(progress.acknowledged) == count or progress.stop.wait(0.25):
                break
            if look % 4 == 0:
                bench.memory_mib()
            if look % 120 == 0:
                tell(f"{len(progress.acknowledged) * BATCH_SPANS:,} spans so far")
    if (stored := bench.get("/stats")["spans"] - before) != spans:
        sys.exit(f"{spans:,} spans were acknowledged, but {stored:,} more can be read.")
    bench.rate = _rate(progress)
    rates = {f"Ingest of {spans:,} spans of {bench.traffic.span_bytes:,.0f} bytes": bench.rate}
    if spans > 1.5 * MILLION:
        rates["Ingest of the last million"] = _rate(progress, progress.acknowledged[-MILLION // BATCH_SPANS])
    for name, rate in rates.items():
        yield Figure(name, rate, "spans/s")
        if bench.peer_rate:
            yield Figure("  against MLflow", rate / bench.peer_rate, "times", at_least=15)
    yield from _per_span("at full ingest", used, spans)
    with bench.timing_processors() as used:
        began = time.perf_counter()
        bench.catch_up()
    if not bench.lag_seconds():
        yield Figure("The background work has caught up after", time.perf_counter() - began, "s")
        yield from _per_span("to catch up", used, spans)


def _questions(bench: Bench) -> dict[str, list[Callable[[], object]]]:
    """About runs from all over the 30 days. No two are the same but those for the run list."""
    now, runs = datetime.now(UTC), {}
    for _ in range(READS):
        until = now - timedelta(days=random.uniform(0, DAYS - 1))
        runs |= {
            run["trace_id"]: run for run in bench.get("/runs", until=until.isoformat(), limit=1)["items"]
        }
    if not runs:
        sys.exit("There are no runs to read. Run the stage ingest first.")
    orders = {found[0]: id for id, run in runs.items() if (found := ORDER.search(str(run)))}
    vocabulary = words()
    rare_to_common = [vocabulary[int(len(vocabulary) ** random.random())] for _ in range(READS)]
    charts = bench.get("/dashboards/overview")["charts"]

    def find(order: str) -> None:
        if orders[order] not in [run["trace_id"] for run in bench.get("/search", q=order)["items"]]:
            sys.exit(f"A search for {order} does not find its run.")

    def draw(minutes: int) -> None:
        since = now - timedelta(days=DAYS, minutes=minutes)
        bench.api.post(
            "/api/v1/drawings", json={"charts": charts, "since": since.isoformat()}
        ).raise_for_status()

    asked = (
        [partial(bench.get, f"/traces/{trace_id}") for trace_id in runs],
        [partial(find, order) for order in orders],
        [partial(bench.get, "/runs")] * READS,
        [partial(bench.get, "/search", q=word) for word in rare_to_common],
        [partial(bench.get, f"/traces/{trace_id}/explanation") for trace_id in runs],
        [partial(draw, minutes) for minutes in range(READS)],
    )
    return dict(zip(READ_TARGETS_MS, asked, strict=True))


def _milliseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return (time.perf_counter() - began) * 1000


def reads(bench: Bench) -> Iterator[Figure]:
    bench.catch_up()
    spans = bench.get("/stats")["spans"]
    yield Figure("Spans stored, for the reads below", spans)
    if lag := bench.lag_seconds():
        yield Figure("  while the background work trails by", lag, "s")
    for name, calls in _questions(bench).items():
        target: int | None = READ_TARGETS_MS[name]
        if spans > 2 * MILLION:
            target = None if "dashboard" in name else 2 * READ_TARGETS_MS[name]
        yield Figure(name, median(map(_milliseconds, calls)), "ms", at_most=target)


def disk(bench: Bench) -> Iterator[Figure]:
    bench.catch_up()
    used, before = bench.get("/status")["disk"]["used_bytes"], math.inf
    while abs(before - used) > used / 100:
        time.sleep(15)  # parts that have been merged are deleted by then
        used, before = bench.get("/status")["disk"]["used_bytes"], used
    yield Figure("Disk a span", used / bench.get("/stats")["spans"], "bytes", at_most=900)


def _small_request_ms(bench: Bench) -> float:
    requests = [make_load(1, random.getrandbits(30)).requests[0] for _ in range(READS)]
    times = []
    with bench.connections(1)[0] as post:
        for body in requests:
            time.sleep(0.1)
            began = time.perf_counter()
            while not post(body):
                time.sleep(1)
            times.append((time.perf_counter() - began) * 1000)
    return median(times)


def small(bench: Bench) -> Iterator[Figure]:
    bench.catch_up()
    yield Figure("A request of one run is acknowledged in", _small_request_ms(bench), "ms", at_most=50)


def _paced(requests: Iterable[bytes], spans_a_second: float) -> Iterator[bytes]:
    began = time.perf_counter()
    for number, body in enumerate(requests):
        time.sleep(max(began + number * BATCH_SPANS / spans_a_second - time.perf_counter(), 0))
        yield body


def lag(bench: Bench) -> Iterator[Figure]:
    if not bench.rate:
        sys.exit("The stage lag needs the stage ingest, or --rate.")
    bench.catch_up()
    requests = _paced(bench.live_requests(), bench.rate / 3)
    with bench.timing_processors() as used, bench.sending(requests) as progress:
        lags = _watch(bench, progress, 4 * bench.seconds, bench.lag_seconds)
    half = len(lags) // 2
    yield Figure(f"A third of the rate for {4 * bench.seconds:.0f} s", _rate(progress), "spans/s")
    yield Figure("  the longest lag in its first half", max(lags[:half]), "s")
    yield Figure("  and in its second", max(lags[half:]), "s", at_most=30)
    yield from _per_span("at that rate", used, len(progress.acknowledged) * BATCH_SPANS)


def pages(bench: Bench) -> Iterator[Figure]:
    """One reader asks all kinds of question in turn, without a pause."""
    questions = _questions(bench)
    times: dict[str, list[float]] = {name: [] for name in questions}
    with bench.sending(bench.live_requests()) as progress:
        time.sleep(2)
        for calls in zip(*questions.values(), strict=False):
            for name, call in zip(questions, calls, strict=True):
                times[name].append(_milliseconds(call))
            bench.memory_mib()
            if time.perf_counter() - progress.began > bench.seconds:
                break
        rate = _rate(progress)
        small_ms = _small_request_ms(bench)
        progress.stop.set()
    yield Figure("Full ingest beside a reader", rate, "spans/s")
    for name, taken in times.items():
        yield Figure(f"  {name.lower()}", median(taken), "ms", at_most=1000)
    yield Figure("  the slowest of them all", max(map(max, times.values())), "ms")
    yield Figure("  a request of one run", small_ms, "ms")


def overload(bench: Bench) -> Iterator[Figure]:
    """A fifth of the senders use gRPC, and a fifth gzip. Those repeat themselves, which spares their CPU."""
    plain, fifth = Shared(bench.live_requests()), TOO_MANY_SENDERS // 5
    zipped = [gzip.compress(body, 1) for body in itertools.islice(plain, fifth)]
    connections = bench.connections(TOO_MANY_SENDERS - fifth)
    if bench.grpc_address:
        connections[:fifth] = [over_grpc(bench.grpc_address, bench.headers) for _ in range(fifth)]
    gzipping = bench.connections(fifth, **{"Content-Encoding": "gzip"})
    senders = [
        *zip(connections, itertools.repeat(plain)),
        *zip(gzipping, map(itertools.repeat, zipped), strict=True),
    ]
    with bench.timing_processors() as used, sending(senders) as progress:
        memory = _watch(bench, progress, bench.seconds, bench.memory_mib)
    half = len(memory) // 2
    yield Figure(f"Ingest from {TOO_MANY_SENDERS} senders", _rate(progress, until=bench.seconds), "spans/s")
    yield Figure("  told to retry", len(progress.refused), "times", at_least=1)
    yield Figure("  most memory in the first half", max(memory[:half]), "MiB")
    yield Figure("  and in the second", max(memory[half:]), "MiB", at_most=round(1.15 * max(memory[:half])))
    yield from _per_span("under overload", used, len(progress.acknowledged) * BATCH_SPANS)


def _stock_exports(bench: Bench) -> list[Callable[[], Any]]:
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
    from opentelemetry.sdk.trace import TracerProvider

    logging.getLogger("opentelemetry").setLevel(logging.ERROR)
    tracer, text, exports = TracerProvider().get_tracer("burst"), " ".join(words()[:300]), []
    for number, url in zip(range(STOCK_EXPORTERS), itertools.cycle(bench.ingest_urls)):
        spans = [tracer.start_span("step", attributes={"input.value": text}) for _ in range(BATCH_SPANS)]
        for span in spans:
            span.end()
        if number % 2 and bench.grpc_address:
            exporter = GrpcExporter(bench.grpc_address, insecure=True, headers=bench.headers)
        else:
            exporter = HttpExporter(f"{url}/v1/traces", headers=bench.headers)
        exports.append(partial(exporter.export, spans))
    return exports


def burst(bench: Bench) -> Iterator[Figure]:
    """Each of too many senders has one batch, and OpenTelemetry's own exporters come last."""
    exports, others = _stock_exports(bench), TOO_MANY_SENDERS - STOCK_EXPORTERS
    requests = list(itertools.islice(bench.live_requests(), others))
    before = bench.get("/stats")["spans"]
    with bench.sending(requests, others), ThreadPoolExecutor(len(exports)) as pool:
        list(pool.map(lambda export: export(), exports))
    bench.memory_mib()
    sent = TOO_MANY_SENDERS * BATCH_SPANS
    lost = sent - (bench.get("/stats")["spans"] - before)
    yield Figure(f"Lost by stock exporters in a burst of {sent:,}", lost, "spans", at_most=0)


STAGES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    stage.__name__: stage for stage in (ingest, disk, reads, small, lag, pages, burst, overload)
}
