"""Many exporters at once, which take as little as they can of the cores that they share with a server."""

import http.client
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import grpc

_EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_TIMEOUT_SECONDS = 120

Post = Callable[[bytes], bool]  # False where the server asks for the request again
Connection = AbstractContextManager[Post]


@contextmanager
def over_http(url: str, headers: Mapping[str, str]) -> Iterator[Post]:
    address, headers = urlsplit(url), {"Content-Type": "application/x-protobuf", **headers}
    connect = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection

    def post(body: bytes) -> bool:
        connection.request("POST", f"{address.path.rstrip('/')}/v1/traces", body, headers)
        reply = connection.getresponse()
        told = reply.read()
        if reply.status != 200 and not (reply.status == 503 and reply.getheader("Retry-After")):
            raise RuntimeError(f"An export got {reply.status}: {told[:300]!r}")
        return reply.status == 200

    with closing(connect(address.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
        yield post


@contextmanager
def over_grpc(address: str, headers: Mapping[str, str]) -> Iterator[Post]:
    def post(body: bytes) -> bool:
        try:
            channel.unary_unary(_EXPORT)(body, _TIMEOUT_SECONDS, tuple(headers.items()))
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            return False
        return True

    own_connection = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(address, own_connection) as channel:
        yield post


class Shared(Iterator[bytes]):
    """Requests that several senders take from."""

    def __init__(self, requests: Iterable[bytes]) -> None:
        self._requests, self._lock = iter(requests), threading.Lock()

    def __next__(self) -> bytes:
        with self._lock:
            return next(self._requests)


@dataclass
class Sending:
    stop: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=time.perf_counter)
    acknowledged: list[float] = field(default_factory=list)  # seconds since it began, for each request
    refused: list[float] = field(default_factory=list)

    def _work(self, connection: Connection, requests: Iterable[bytes]) -> None:
        try:
            with connection as post:
                for body in requests:
                    self._deliver(post, body)
                    if self.stop.is_set():
                        return
        except Exception:
            self.stop.set()
            raise

    def _deliver(self, post: Post, body: bytes) -> None:
        while not post(body):
            self.refused.append(time.perf_counter() - self.began)
            if self.stop.wait(1):
                return
        self.acknowledged.append(time.perf_counter() - self.began)


@contextmanager
def sending(senders: Sequence[tuple[Connection, Iterable[bytes]]]) -> Iterator[Sending]:
    """It ends when the requests have run out, or `stop` is set."""
    with ThreadPoolExecutor(len(senders)) as pool:
        progress = Sending()
        try:
            work = [pool.submit(progress._work, *sender) for sender in senders]
            yield progress
            for one in work:
                one.result()
        finally:
            progress.stop.set()
