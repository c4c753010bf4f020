"""Butfor processes over two ClickHouse nodes, PostgreSQL and an S3 server, behind a load balancer."""

import asyncio
import atexit
import itertools
import ssl
import threading
from contextlib import ExitStack, suppress
from functools import cache

import httpx

from support.clickhouse import ClickHouseNodes
from support.postgres import Postgres
from support.s3 import S3Server
from support.server import RunningServer


class Services:
    def __init__(self, stack):
        self.postgres, self.s3, self.clickhouse = Postgres(), S3Server(), ClickHouseNodes()
        for service in self.s3, self.postgres, self.clickhouse:  # the first takes longest to be ready
            stack.enter_context(service)

    def new_stores(self):
        """The settings of an empty installation."""
        records = {"postgres_url": self.postgres.new_database()}
        return records | self.clickhouse.new_database() | self.s3.new_prefix()


@cache
def services():
    """Shared by all clusters of this process. Whoever kills one of them starts it again."""
    stack = ExitStack()
    atexit.register(stack.close)
    return Services(stack)


class Balancer:
    """Gives each connection to the next port that takes it."""

    def __init__(self, routes):
        self._loop = asyncio.new_event_loop()
        self._listeners = [
            self._loop.run_until_complete(asyncio.start_server(self._handler(targets), "127.0.0.1", port))
            for port, targets in routes.items()
        ]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _handler(self, targets):
        turns = itertools.count()

        async def pipe(reader, writer):
            with suppress(OSError):
                while chunk := await reader.read(2**18):
                    writer.write(chunk)
                    await writer.drain()
            writer.close()

        async def handle(reader, writer):
            first = next(turns) % len(targets)
            for port in targets[first:] + targets[:first]:
                with suppress(OSError):
                    from_target, to_target = await asyncio.open_connection("127.0.0.1", port)
                    await asyncio.gather(pipe(reader, to_target), pipe(from_target, writer))
                    return
            writer.close()

        return handle

    def close(self):
        for listener in self._listeners:
            self._loop.call_soon_threadsafe(listener.close)


class Member(RunningServer):
    """One process, which can be asked and killed by itself."""


class RunningCluster(RunningServer):
    """Its `http` asks the `members` in turn. There is one for each of the `roles`."""

    def __init__(self, folder, roles=("ingest,web,worker",) * 2, **settings):
        self.services = services()
        self.stores = self.services.new_stores()
        super().__init__(folder, **self.stores | settings)
        certificate = settings.get("tls_cert")
        trusted = ssl.create_default_context(cafile=certificate) if certificate else False
        no_reuse = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(
            base_url=self.url, timeout=60, trust_env=False, verify=trusted, limits=no_reuse
        )
        self.members = [Member(folder, roles=one, **self.stores | settings) for one in roles]
        self._balancer = Balancer(
            {
                self.port: [member.port for member in self.members],
                self.grpc_port: [member.grpc_port for member in self.members],
            }
        )

    def start(self):
        for member in self.members:
            member.settings = self.settings | {"BUTFOR_ROLES": member.settings["BUTFOR_ROLES"]}
            member.hashes_quickly = self.hashes_quickly
            member.launch()
        for member in self.members:
            member.wait_until_up()
        return self

    def kill(self):
        for member in self.members:
            member.kill()

    def __exit__(self, *_):
        super().__exit__()
        self._balancer.close()
        self.services.clickhouse.drop_database(self.stores)
