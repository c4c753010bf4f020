"""The ClickHouse servers that the operator has listed, each reached over HTTP."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from clickhouse_connect.driver.binding import format_str, str_query_value
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError
from clickhouse_connect.driver.httpclient import HttpClient
from clickhouse_connect.driver.httputil import get_pool_manager
from urllib3.exceptions import SSLError

from butfor.server.store.engine import SESSION_SETTINGS, Parameters
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError

_CONNECT_SECONDS = 5
_JOINING_SECONDS = 0.5
_SILENCE_SECONDS = SESSION_SETTINGS["max_execution_time"] + 10
_CONNECTIONS_KEPT = 32
_PORTS = {"http": 8123, "https": 8443}
_PLACEHOLDER = re.compile(r"\{(\w+):([^{}]+)\}")

_SETTINGS: Parameters = SESSION_SETTINGS | {
    # Whole answers or none, whatever the user's profile says.
    "skip_unavailable_shards": 0,
    "timeout_overflow_mode": "throw",
    "read_overflow_mode": "throw",
    "result_overflow_mode": "throw",
    "use_query_cache": 0,
    "distributed_foreground_insert": 1,
    "deduplicate_insert": "disable",
    # A subquery or a join sees the rows of all shards, as it would on one machine.
    "distributed_product_mode": "global",
    # A query about certain traces goes only to their shards.
    "optimize_skip_unused_shards": 1,
    "optimize_skip_unused_shards_rewrite_in": 0,
    "optimize_distributed_group_by_sharding_key": 0,
    "parallel_distributed_insert_select": 0,
    # A query can name a person, and no erasure reaches the servers' logs.
    "log_queries": 0,
    "log_queries_cut_to_length": 16,
}


def bound(sql: str, parameters: Parameters) -> str:
    """With its values as literals, as shards get them anyway. A parameter may have only 128 KiB."""

    def literal(placeholder: re.Match[str]) -> str:
        name, sql_type = placeholder.groups()
        if name not in parameters:
            return placeholder[0]
        text = str_query_value(parameters[name])
        if sql_type.startswith("Array"):  # as one string, which spares an ALTER most of its parsing
            text = format_str(text)
        return text if sql_type == "String" else f"CAST({text}, '{sql_type}')"

    return _PLACEHOLDER.sub(literal, sql)


class Node:
    """For any number of threads."""

    def __init__(self, url: str) -> None:
        try:
            self._url = urlsplit(url.strip())
            self._port = self._url.port or _PORTS[self._url.scheme]
            is_valid = self._url.scheme in _PORTS and bool(self._url.hostname) and not self._url.query
        except (ValueError, KeyError):
            is_valid = False
        if not is_valid:
            raise UnusableFolderError(
                "Each address in BUTFOR_CLICKHOUSE_URL must look like http://user:password@host:8123/name. "
                "Percent-encode any of / ? # , in the password."
            )
        self.name = f"{self._url.hostname}:{self._port}"
        self.database = self._url.path.strip("/") or "butfor"
        self.is_silent = False  # when it was last asked
        self._pool = get_pool_manager(maxsize=_CONNECTIONS_KEPT, retries=False)  # with no proxy or redirect
        self._pinging = threading.Lock()
        self._connecting = threading.Lock()
        self._connected: HttpClient | None = None

    def _connect(self) -> HttpClient:
        client = HttpClient(
            self._url.scheme,
            self._url.hostname or "",
            self._port,
            unquote(self._url.username or "default"),
            unquote(self._url.password or ""),
            database=None,
            compress=False,
            query_retries=0,
            connect_timeout=_CONNECT_SECONDS,
            send_receive_timeout=_SILENCE_SECONDS,
            pool_mgr=self._pool,
            autogenerate_session_id=False,
        )
        client.http_retries = False
        return client

    @contextmanager
    def _client(self) -> Iterator[HttpClient]:
        try:
            with self._connecting:
                client = self._connected = self._connected or self._connect()
            yield client
        except ClickHouseError as error:
            # The server's own message may quote stored values, so no reply and no log holds it.
            name = getattr(error, "name", None)
            if isinstance(error.__cause__, SSLError):
                name = str(error.__cause__)
            elif isinstance(error, OperationalError) and not name:
                self.is_silent = True
                raise self.silence() from error
            raise self.failure(name or "that is not the HTTP port of ClickHouse") from error

    def failure(self, why: str) -> StoreUnavailableError:
        return StoreUnavailableError(f"The span store failed at {self.name}: {why}")

    def silence(self) -> StoreUnavailableError:
        return StoreUnavailableError(f"The span store failed: {self.name} does not answer")

    @property
    def version(self) -> str:
        with self._client() as client:
            return str(client.server_version)

    def answers(self) -> bool:
        """Within seconds, even if it has stopped with its connections open. One thread at a time waits."""
        if self._pinging.acquire(timeout=_JOINING_SECONDS):
            try:
                with self._client() as client:
                    self.is_silent = not client.ping(_CONNECT_SECONDS)
            finally:
                self._pinging.release()
        return not self.is_silent

    def require_awake(self) -> None:
        """Costs nothing unless it was silent before."""
        if self.is_silent and not self.answers():
            raise self.silence()

    def rows(self, sql: str, settings: Parameters | None = None) -> Sequence[Sequence[Any]]:
        with self._client() as client:
            return client.query(sql, settings={**_SETTINGS, **(settings or {})}).result_rows

    def command(self, sql: str, settings: Parameters | None = None, data: bytes | None = None) -> Any:
        """It is sent once. The client's `raw_insert` would send it again when the connection breaks."""
        whole = {**_SETTINGS, "wait_end_of_query": 1, **(settings or {})}
        with self._client() as client:
            return client.command(sql, data=data, settings=whole)

    def close(self) -> None:
        self._pool.clear()


def listed_nodes(urls: str) -> list[Node]:
    nodes = [Node(url) for url in urls.split(",") if url.strip()]
    names = {node.database for node in nodes}
    if len(names) != 1 or not re.fullmatch(r"[A-Za-z_]\w*", min(names), re.ASCII):
        raise UnusableFolderError(
            "The addresses in BUTFOR_CLICKHOUSE_URL must all name one database, of letters, digits and _."
        )
    return nodes
